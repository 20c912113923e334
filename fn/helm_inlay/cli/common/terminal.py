"""This module fits text to the terminal's width, colours it, and escapes what is unprintable."""

from __future__ import annotations

import json
import os
import shutil
import sys
import textwrap
from unicodedata import east_asian_width

from helm_inlay.model.data import Map

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_NARROWEST = 30


class Terminal:
    """A terminal prints to stdout. In a pipe it uses no colour, and wraps and cuts nothing."""

    def __init__(self) -> None:
        is_terminal = sys.stdout.isatty()
        self.width = (
            max(shutil.get_terminal_size().columns, _NARROWEST) if is_terminal else sys.maxsize
        )
        self._colours = (
            is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        )

    def paint(self, text: str, colour: str) -> str:
        has_colour = self._colours and colour and text
        return f"\x1b[{_CODES[colour]}m{text}\x1b[0m" if has_colour else text

    def fits(self, text: str, indent: int = 0) -> bool:
        return indent + width_of(printable(text)) <= self.width

    def wrapped(self, text: str, indent: int, hanging: int, most: int | None = None) -> list[str]:
        """Wrap the text to the terminal's width, and cut it after `most` lines."""
        text = printable(text)
        if self.fits(text, indent):
            return [" " * indent + text]
        lines = textwrap.wrap(
            _pad_wide_characters(text),
            self.width - (not text.isascii()),  # A wide character may end the line.
            initial_indent=" " * indent,
            subsequent_indent=" " * hanging,
            break_on_hyphens=False,
            max_lines=most,
            placeholder=" ...",
        )
        return [line.replace("\0", "") for line in lines]

    def line(
        self, text: str, indent: int = 0, colour: str = "", *, most: int | None = None
    ) -> None:
        """Print with a hanging indent."""
        for line in self.wrapped(text, indent, indent + 2, most):
            print(self.paint(line, colour))

    def line_with_aside(
        self, text: str, colour: str, aside: str, indent: int = 2, *, most: int | None = None
    ) -> None:
        """Print a text with a dim `aside` beside it or, if there is no room, below it."""
        text, aside = printable(text), printable(aside)
        if aside and self.fits(f"{text}  {aside}", indent):
            print(f"{' ' * indent}{self.paint(text, colour)}  {self.paint(aside, 'dim')}")
            return
        self.line(text, indent, colour, most=most)
        for line in self.wrapped(aside, indent + 4, indent + 4) if aside else ():
            print(self.paint(line, "dim"))


def printable(text: str) -> str:
    """Escape control characters, and those that the output's encoding cannot hold."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding
    return text if text.isascii() else text.encode(encoding, "backslashreplace").decode(encoding)


def width_of(text: str) -> int:
    return len(_pad_wide_characters(text))


def padded(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))


def _pad_wide_characters(text: str) -> str:
    """Add a NUL after each character that takes two columns, so that `len` gives the width."""
    if text.isascii():
        return text
    return "".join(char + "\0" * (east_asian_width(char) in "WF") for char in text)


def cut_around_difference(old: str, new: str, length: int) -> tuple[str, str]:
    """Cut two texts to `length`, in such a way that their first difference is still shown."""
    differences = (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    alike = next(differences, min(len(old), len(new)))
    start = max(alike - length // 3, 0) if max(len(old), len(new)) > length else 0

    def cut(text: str) -> str:
        end = start + length
        return "..." * bool(start) + text[start:end] + "..." * (len(text) > end)

    return cut(old), cut(new)


def print_json(content: Map) -> None:
    print(json.dumps(content, indent=2, ensure_ascii=sys.stdout.encoding.lower() != "utf-8"))
