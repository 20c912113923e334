"""Commands write their progress and their notes to stderr with these functions."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from helm_inlay.fleet.paths.builds import Progress

_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def progress_line(doing: str = "Rendering") -> Iterator[Progress]:
    """Yield a callback that shows progress on one line of a terminal, which is then cleared."""

    def show(text: str) -> None:
        if sys.stderr.isatty():
            sys.stderr.write(_CLEAR_LINE + text[: shutil.get_terminal_size().columns - 1])
            sys.stderr.flush()

    is_open = True
    try:
        yield (
            lambda done, total, place: show(f"{doing} {done}/{total} {place}") if is_open else None
        )
    finally:
        is_open = False
        show("")


def say(lines: Iterable[str]) -> None:
    """Print each distinct line to stderr, after all that has been printed to stdout."""
    sys.stdout.flush()
    sys.stderr.writelines(f"helm-inlay: {line}\n" for line in dict.fromkeys(lines))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
