"""This module turns the globs of Go's doublestar library into regular expressions.

They add `**` and `{a,b}` to Go's own globs. Choices are spelled out first, so `a/{b,c}/**` becomes
`a/b/**` or `a/c/**`, and then each name is translated by itself.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from helm_inlay.files.go_glob import NEVER, name_regex
from helm_inlay.model.errors import InlayError

_CLASS = r"\[[!^]?+(?:\\.|[^\\\]])+\]"
_TOKEN = rf"(?s){_CLASS}|\\.|."
_MAX_CHOICES = 1000


def path_regex(pattern: str) -> str:
    """The result matches a whole path that is written with a slash after each of its names."""
    tokens = re.findall(_TOKEN, pattern)
    depth = 0
    for token in tokens:
        depth += (token == "{") - (token == "}")
        if depth < 0:
            break
    if depth or "[" in tokens or "\\" in tokens:
        raise InlayError(f"{pattern} is not a valid pattern", remedy="close its brackets")
    choices = []
    for choice in _choices(tokens):
        choices.append(_regex(choice))
        if len(choices) > _MAX_CHOICES:
            raise InlayError(f"{pattern} has too many choices", remedy="write it more simply")
    return f"(?:{'|'.join(choices)})"


def _choices(tokens: list[str]) -> Iterator[list[str]]:
    if "{" not in tokens:
        yield tokens
        return
    start = tokens.index("{")
    options: list[list[str]] = [[]]
    depth = 0
    for end in range(start + 1, len(tokens)):
        token = tokens[end]
        depth += (token == "{") - (token == "}")
        if depth < 0:
            break
        if token == "," and not depth:
            options.append([])
        else:
            options[-1].append(token)
    for option in options:
        yield from _choices([*tokens[:start], *option, *tokens[end + 1 :]])


def _regex(tokens: list[str]) -> str:
    names = [""]
    for token in tokens:
        if token == "/":
            names.append("")
        else:
            names[-1] += _as_go_class(token) if token[0] == "[" else token
    if len(names) > 2 and names[-2:] == ["**", ""]:  # `a/**/` matches only the directory itself.
        names = names[:-2]
    return "".join(
        "(?:[^/]*+/)*" if name == "**" else f"{name_regex(name) or NEVER}/" for name in names
    )


def _as_go_class(token: str) -> str:
    """Rewrite a `[...]` for Go, where `!` does not negate and a lone dash must be escaped."""
    negated = token[1] in "!^"
    members = re.findall(r"(?s)(\\.|.)(?:-(\\.|.))?", token[1 + negated : -1])
    ranges = "".join(f"\\{low[-1]}\\{low[-1]}-\\{(high or low)[-1]}" for low, high in members)
    return f"[{'^' * negated}{ranges}]"
