"""The glob syntax of Go's `filepath.Match`, as a regular expression."""

from __future__ import annotations

import re

NEVER = "(?!)"
_MEMBER = r"(\\.|[^\\\]-])"
_RANGE = f"{_MEMBER}(?:-{_MEMBER})?"
_TOKEN = rf"(?s)\[\^?+(?:{_RANGE})+\]|\\.|."


def name_regex(pattern: str) -> str | None:
    """For one name of a path; what follows must mark the name's end. None if it is malformed."""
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
            chunks[-1] += class_regex(token[1:-1].removeprefix("^"), negated=token[1] == "^")
        else:
            chunks[-1] += re.escape(token[-1])
    if len(chunks) == 1:
        return chunks[0]
    # The first place where a middle part fits is as good as any, so many stars cost no time.
    middle = "".join(f"(?>[^/]*?{chunk})" for chunk in chunks[1:-1] if chunk)
    return f"{chunks[0]}{middle}[^/]*{chunks[-1]}"


def class_regex(members: str, *, negated: bool) -> str:
    ends = [(low[-1], (high or low)[-1]) for low, high in re.findall(f"(?s){_RANGE}", members)]
    ranges = "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in ends if low <= high)
    if negated:
        return f"[^/{ranges}]"
    return f"(?!/)[{ranges}]" if ranges else NEVER
