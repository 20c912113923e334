"""This writes the change of a text of many lines as a small unified diff."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher

from helm_inlay.files.checkout import Checkout
from helm_inlay.model.location import Location

_CONTEXT = 2
_EXACT_UP_TO = 2000  # Beyond this many lines, the best alignment would take too long to find.


def unified_diff(
    texts: tuple[str, str], sources: tuple[Location, Location], checkouts: Sequence[Checkout]
) -> tuple[str, ...]:
    """Return the hunks' lines. Each argument has the old side, and then the new one.

    The numbers are those of the files, if both texts stand there line by line. Otherwise they
    count from the start of the text, and each hunk says so.
    """
    both_end_a_line = all(text.endswith("\n") for text in texts)
    old, new = ((text[:-1] if both_end_a_line else text).split("\n") for text in texts)
    starts = list(map(_first_line, (old, new), sources, checkouts))
    is_in_files = bool(starts) and all(starts)
    old_start, new_start = starts if is_in_files else (1, 1)
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > _EXACT_UP_TO)
    lines = []
    for hunk in matcher.get_grouped_opcodes(_CONTEXT):
        (_, old_from, _, new_from, _), (_, _, old_to, _, new_to) = hunk[0], hunk[-1]
        lines.append(
            f"@@ -{old_start + old_from},{old_to - old_from}"
            f" +{new_start + new_from},{new_to - new_from} @@"
            + ("" if is_in_files else " of the text")
        )
        for tag, start, end, other_start, other_end in hunk:
            if tag == "equal":
                lines += (f" {line}" for line in old[start:end])
            else:
                lines += (f"-{line}" for line in old[start:end])
                lines += (f"+{line}" for line in new[other_start:other_end])
    return tuple(lines)


def _first_line(lines: list[str], source: Location, checkout: Checkout) -> int:
    """Find the line of the file, at `source` or below, at which a text starts. 0 means none."""
    if source.file not in checkout.files:
        return 0
    content = checkout.read(source.file).decode(errors="replace")
    written = [line.strip() for line in content.split("\n")]
    wanted = [line.strip() for line in lines]
    for start in range(max(source.line - 1, 0), len(written) - len(wanted) + 1):
        # A line with a variable reads differently once Flux has filled it in.
        if all(written[n] == line or "${" in written[n] for n, line in enumerate(wanted, start)):
            return start + 1
    return 0
