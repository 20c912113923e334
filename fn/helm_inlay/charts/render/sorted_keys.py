"""This makes a template's `keys` give a map's keys in one order.

Helm gives them in a random order, but so often in the same one that two renders do not show it. A
later render would then look like the effect of a value. So in the copy that Helm gets,
`{{ range keys $ports }}` becomes `{{ range keys $ports | sortAlpha }}`.
"""

from __future__ import annotations

import re

from helm_inlay.charts.render.actions import ACTION, STRING

_KEYS = re.compile(r"(?<![\w.$])keys\b")
_SORT = " | sortAlpha"


def with_sorted_keys(template: bytes) -> bytes:
    if b"keys" not in template:
        return template
    # Latin-1 keeps every byte as it is.
    return ACTION.sub(_sorted_in, template.decode("latin-1")).encode("latin-1")


def _sorted_in(action: re.Match[str]) -> str:
    if not (text := action[1]):
        return action[0]
    code = re.sub(r"\s-$", "", re.sub(STRING, lambda string: "_" * len(string[0]), text))
    ends = (_end_of_command(code, call.end()) for call in _KEYS.finditer(code))
    for end in sorted(ends, reverse=True):
        if not code[end:].startswith(_SORT.lstrip()):
            text = text[:end] + _SORT + text[end:]
    return "{{" + text


def _end_of_command(code: str, start: int) -> int:
    depth = 0
    for position, character in enumerate(code[start:], start):
        if character in "|)" and not depth:
            return position
        depth += (character == "(") - (character == ")")
    return len(code)
