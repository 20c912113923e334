"""What every command that builds has: its options, its builds, and a progress line."""

from __future__ import annotations

import shutil
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from helm_inlay.engine.options import Options
from helm_inlay.fleet.paths.builds import Builds, Progress
from helm_inlay.fleet.paths.read_policy import CautiousPolicy, TrustingPolicy

_CLEAR_LINE = "\r\x1b[K"


def options_of(arguments: Namespace, *, locking: bool = False) -> Options:
    """A command without `--allow-reads` among its options is one that reads what it is told to."""
    is_trusted = getattr(arguments, "allow_reads", True)
    options = Options(
        dict(arguments.var),
        locking=locking,
        allow_exec=arguments.allow_exec,
    )
    policy = TrustingPolicy if is_trusted else CautiousPolicy
    return options.with_reads(policy(options.caches))


@contextmanager
def progress_line(doing: str = "Rendering") -> Iterator[Progress]:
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


@contextmanager
def builds_for(arguments: Namespace, *, locking: bool = False) -> Iterator[Builds]:
    with (
        progress_line() as progress,
        Builds(options_of(arguments, locking=locking), progress) as builds,
    ):
        yield builds


def say(lines: Iterable[str]) -> None:
    sys.stdout.flush()
    sys.stderr.writelines(f"helm-inlay: {line}\n" for line in dict.fromkeys(lines))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
