"""These functions write Markdown for a pull request, in which no user's text acts as markup."""

from __future__ import annotations

import re
from collections.abc import Iterable

from helm_inlay.cli.common.terminal import printable

COMMENT_BYTES = 60_000  # GitHub refuses a comment of over 65,536 characters.
_LONGEST_CELL = 400


def code(text: str) -> str:
    """Write a code span that no character of the text can end."""
    text = _short(text)
    fence = _fence_for(text)
    return text and (f"{fence} {text} {fence}" if "`" in text else f"`{text}`")


def code_block(lines: Iterable[str], language: str) -> str:
    """Write a fenced block that no line can end."""
    text = "".join(f"{_short(line)}\n" for line in lines)
    fence = _fence_for(text) + "``"
    return f"{fence}{language}\n{text}{fence}\n"


def _short(text: str) -> str:
    return printable(text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "...")


def _fence_for(text: str) -> str:
    return "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)


def table_row(*cells: str) -> str:
    """Write a row. Each `|` is escaped, because it would end its cell even in a code span."""
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def titled_list(title: str, lines: list[str], room: int, command: str) -> str:
    """Write as many lines as fit in `room` bytes under a title, or nothing if there are none."""
    items = join_within((f"- {code(line)}\n" for line in lines), len(lines), room, command)
    return f"{title}\n\n{items}\n" if lines else ""


def size_of(text: str) -> int:
    return len(text.encode())


def join_within(parts: Iterable[str], total: int, room: int, command: str = "diff") -> str:
    """Join as many of the `total` parts as fit in `room` bytes, and say how many are left out."""
    taken: list[str] = []
    for part in parts:
        if (room := room - size_of(part)) < 100:
            return (
                "".join(taken)
                + f"\n... and {total - len(taken):,} more; `helm-inlay {command}` shows all.\n"
            )
        taken.append(part)
    return "".join(taken)
