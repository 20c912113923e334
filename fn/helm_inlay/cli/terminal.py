"""Colour and line width for what people read."""

from __future__ import annotations

import json
import os
import shutil
import sys
import textwrap
from unicodedata import east_asian_width

from helm_inlay.model.data import Data, Map
from helm_inlay.yamlio.dump import flow

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_NARROWEST = 30
_WIDEST_CELL = 48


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
        if width_of(lines[0]) > self.width:
            lines = textwrap.wrap(
                _two_for_wide(text),
                self.width - (not text.isascii()),
                initial_indent=" " * indent,
                subsequent_indent=" " * (indent + 4),
                break_on_hyphens=False,
                max_lines=most,
                placeholder=" ...",
            )
        print(*(self.paint(line.replace("\0", ""), colour) for line in lines), sep="\n")

    def pair(self, text: str, colour: str, aside: str, indent: int = 2) -> None:
        """A text, and a dim one beside it or, if there is no room, below it."""
        text, aside = printable(text), printable(aside)
        if aside and indent + width_of(text + aside) + 2 <= self.width:
            print(f"{' ' * indent}{self.paint(text, colour)}  {self.paint(aside, 'dim')}")
            return
        self.line(text, indent, colour)
        if aside:
            self.line(aside, indent + 4, "dim")

    def table(self, titles: list[str], rows: list[list[str]], colours: list[str]) -> None:
        """The last column wraps. Where the others do not fit, each row becomes a few lines."""
        rows = [list(map(printable, row)) for row in rows]
        widths = [
            max(
                n
                for cell in (title, *(row[i] for row in rows))
                if (n := width_of(cell)) <= _WIDEST_CELL * (1 + (i > 1))
            )
            for i, title in enumerate(titles[:-1])
        ]
        start = sum(widths) + 2 * len(widths)
        is_narrow = (
            start
            + min(
                max((width_of(row[-1]) for row in rows), default=0), 2 * _WIDEST_CELL // len(titles)
            )
            > self.width
        )
        for row in rows if is_narrow or not rows else [titles, *rows]:
            cells = [
                cell + " " * (width - width_of(cell))
                for cell, width in zip(row, widths, strict=False)
            ]
            room = self.width - width_of("  ".join(cells)) - 2
            if (
                is_narrow
                or room < min(width_of(row[-1]), 16)
                or (" " not in row[-1] and room < width_of(row[-1]))
            ):
                self.pair(row[0], "bold", row[1], indent=0)
                for cell, colour in zip(row[2:], colours[2:], strict=False):
                    self.line(cell, 4, colour)
                continue
            first, *rest = textwrap.wrap(row[-1], room, break_on_hyphens=False) or [""]
            painted = (
                self.paint(cell, "dim" if row is titles else colour)
                for cell, colour in zip([*cells, first], colours, strict=False)
            )
            print("  ".join(painted))
            for line in rest:
                print(" " * (self.width - room) + self.paint(line, colours[len(row) - 1]))


def printable(text: str) -> str:
    """Without control characters, and in what the output's encoding can hold."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding
    return text if text.isascii() else text.encode(encoding, "backslashreplace").decode(encoding)


def width_of(text: str) -> int:
    return len(_two_for_wide(text))


def _two_for_wide(text: str) -> str:
    """With a NUL, which no printable text has, after each character that takes two columns."""
    if text.isascii():
        return text
    return "".join(char + "\0" * (east_asian_width(char) in "WF") for char in text)


def shown(value: Data, *, unread: bool = False) -> str:
    """A value on one line."""
    return "(not read)" if unread else printable(flow(value))


def print_json(content: Map) -> None:
    print(json.dumps(content, indent=2, ensure_ascii=sys.stdout.encoding.lower() != "utf-8"))
