"""Markdown in which users' text stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable

from helm_inlay.cli.common.terminal import printable

COMMENT_BYTES = 60_000  # GitHub refuses a comment of over 65,536 characters
_LONGEST_CELL = 400


def code(text: str) -> str:
    """A code span that no character of the text can end."""
    text = text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "..."
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return text and (f"{fence} {text} {fence}" if "`" in text else f"`{text}`")


def table_row(*cells: str) -> str:
    """A bar would end its cell, even in a code span."""
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def size_of(text: str) -> int:
    return len(text.encode())


def fitting(parts: Iterable[str], total: int, room: int, command: str = "diff") -> str:
    taken: list[str] = []
    for part in parts:
        if (room := room - size_of(part)) < 100:
            return (
                "".join(taken)
                + f"\n... and {total - len(taken):,} more; `helm-inlay {command}` shows all.\n"
            )
        taken.append(part)
    return "".join(taken)
