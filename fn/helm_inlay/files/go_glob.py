"""This module turns the globs of Go's `filepath.Match` into regular expressions."""

from __future__ import annotations

import re

NEVER = "(?!)"
_MEMBER = r"(\\.|[^\\\]-])"
_RANGE = f"{_MEMBER}(?:-{_MEMBER})?"
_TOKEN = rf"(?s)\[\^?+(?:{_RANGE})+\]|\\.|."


def name_regex(pattern: str) -> str | None:
    """Translate a glob for one name of a path. The result is None if the glob is malformed.

    The expression is not anchored, so the caller must add what marks the end of the name.
    """
    chunks = [""]
    for found in re.finditer(_TOKEN, pattern):
        token = found[0]
        if token in ("[", "\\"):
            return None
        if token == "*":
            chunks.append("")
        elif token == "?":
            chunks[-1] += "[^/]"
        elif token[0] == "[":
            chunks[-1] += _class_regex(token[1:-1].removeprefix("^"), negated=token[1] == "^")
        else:
            chunks[-1] += re.escape(token[-1])
    if len(chunks) == 1:
        return chunks[0]
    # The first place where a part between two stars fits is as good as any later one. An atomic
    # group therefore never backtracks, and a glob with many stars stays fast.
    middle = "".join(f"(?>[^/]*?{chunk})" for chunk in chunks[1:-1] if chunk)
    return f"{chunks[0]}{middle}[^/]*{chunks[-1]}"


def _class_regex(members: str, *, negated: bool) -> str:
    ends = [(low[-1], (high or low)[-1]) for low, high in re.findall(f"(?s){_RANGE}", members)]
    ranges = "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in ends if low <= high)
    if negated:
        return f"[^/{ranges}]"
    return f"(?!/)[{ranges}]" if ranges else NEVER
