"""Colour and line width for what people read."""

from __future__ import annotations

import os
import shutil
import sys
import textwrap

from helm_inlay.model.data import Map
from helm_inlay.yamlio.dump import flow

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_NARROWEST = 30


class Terminal:
    """In a pipe there is no colour, and nothing is wrapped or cut short."""

    def __init__(self) -> None:
        is_terminal = sys.stdout.isatty()
        self.width = (
            max(shutil.get_terminal_size().columns, _NARROWEST) if is_terminal else sys.maxsize
        )
        self._colours = (
            is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        )

    def paint(self, text: str, colour: str) -> str:
        return f"\x1b[{_CODES[colour]}m{text}\x1b[0m" if self._colours and colour else text

    def line(
        self, text: str, indent: int = 0, colour: str = "", *, most: int | None = None
    ) -> None:
        """Print with a hanging indent. A terminal gets at `most` that many lines."""
        text = printable(text)
        lines = [" " * indent + text]
        if len(lines[0]) > self.width:
            lines = textwrap.wrap(
                text,
                self.width,
                initial_indent=" " * indent,
                subsequent_indent=" " * (indent + 4),
                break_on_hyphens=False,
                max_lines=most,
                placeholder=" ...",
            )
        print(*(self.paint(line, colour) for line in lines), sep="\n")


def printable(text: str) -> str:
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    )


def shown(row: Map) -> str:
    """A traced value on one line."""
    return "(not read)" if row.get("unread") else flow(row["value"])


def release_id(trace: Map) -> str:
    return f"{trace['namespace']}/{trace['name']}".lstrip("/")
