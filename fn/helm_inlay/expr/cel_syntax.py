"""This module works out from a CEL expression's text what it reads and where it ends.

A chain is a path of fields that starts at a variable. `vars.db.host + data['port']` has the chains
`vars.db.host` and `data.port`, so only those parts of the variables need to be read.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from helm_inlay.expr.cel_protocol import VARIABLES
from helm_inlay.model.data import KeyPath
from helm_inlay.model.errors import AbsentError, InlayError

_QUOTES = ("'" * 3, '"' * 3, "'", '"')
_RAW_STRING = "|".join(f"{quote}.*?{quote}" for quote in _QUOTES)
_STRING = "|".join(rf"{quote}(?:\\.|[^\\])*?{quote}" for quote in _QUOTES)
_TOKEN = (
    rf"(?s)\s+|//[^\n]*|(?P<string>(?:[rR][bB]?|[bB][rR])(?:{_RAW_STRING})|[bB]?(?:{_STRING}))"
    r"|(?P<word>\w+|`[^`]*`)|(?P<mark>.)"
)
MACROS = ("map", "filter", "all", "exists", "exists_one")
_KEYWORDS = ("in", "true", "false", "null")


class EvaluationError(InlayError):
    """An expression failed for a reason that we cannot name without quoting data."""


class MissingKeyError(AbsentError):
    """An expression selected a `key` that its map does not have."""

    key = ""


def tokens(text: str, start: int = 0) -> Iterator[re.Match[str]]:
    return (match for match in re.compile(_TOKEN).finditer(text, start) if match.lastgroup)


@lru_cache(maxsize=4096)
def plain_chain(text: str) -> KeyPath | None:
    """Return the chain if the expression only selects fields, as `release.metadata.name` does."""
    steps = text.strip().split(".")
    simple = text.isascii() and all(s.isidentifier() and s not in _KEYWORDS for s in steps)
    return tuple(steps) if simple and steps[0] in VARIABLES else None


@lru_cache(maxsize=4096)
def chains(text: str) -> tuple[KeyPath, ...]:
    """Return chains that together cover everything that the expression can read."""
    if chain := plain_chain(text):
        return (chain,)
    words = [token[0] for token in tokens(text)] + [""] * 4
    found: dict[KeyPath, None] = {}
    for index, word in enumerate(words):
        before = [
            w for w in words[max(index - 2, 0) : index] if w != "?" or words[index - 2] != "."
        ]
        is_field = before[-1:] == ["."] and (index > 1 and _ends_value(words, index - 1))
        if word in VARIABLES and not is_field:
            found[(word, *_steps(words, index + 1))] = None
    return tuple(found)


def _ends_value(words: list[str], dot: int) -> bool:
    """Say whether a value stands before the dot. In `.vars` none does: that is a variable."""
    previous = words[dot - 2] if words[dot] == "?" else words[dot - 1]
    return previous != "in" and (previous[-1:].isalnum() or previous[-1:] in "_)]}'\"`")


def _steps(words: list[str], index: int) -> Iterator[str]:
    """Yield the field names and literal keys that are selected from `index` on."""
    while words[index] in (".", "["):
        at = index + 1 + (words[index + 1] == "?")
        word, after = words[at], words[at + 1]
        if words[index] == "." and word.isidentifier() and after != "(":
            yield word
            index = at + 1
        elif (
            words[index] == "[" and after == "]" and re.fullmatch(r"""'[^'\\]*'|"[^"\\]*\"""", word)
        ):
            yield word[1:-1]
            index = at + 2
        else:
            return


def end_of_expression(text: str, start: int) -> int:
    """Return the index of the `}}` that closes a `${{`, or -1."""
    close = text.find("}}", start)
    if close >= 0 and plain_chain(text[start:close]):
        return close
    depth = 0
    for token in tokens(text, start):
        if depth <= 0 and text.startswith("}}", token.start()):
            return token.start()
        depth += (token[0] == "{") - (token[0] == "}")
    return -1


@lru_cache(maxsize=4096)
def with_ordered_walks(text: str) -> str:
    """Rewrite the expression so that each macro walks a map in key order.

    The library's order differs from run to run. So in `m.map(k, k)`, `m` is replaced by an
    expression that gives its sorted keys if it is a map, and `m` itself if it is a list.
    """
    found = list(tokens(text))
    words = [token[0] for token in found] + ["", ""]
    insertions: list[tuple[int, str]] = []
    starts = [0]  # For each open bracket, this has the start of the value being read.
    for index, token in enumerate(found):
        word = token[0]
        if word == "." and words[index + 1] in MACROS and words[index + 2] == "(":
            insertions.append((starts[-1], "cel.bind(_walk, dyn("))
            insertions.append(
                (token.start(), "), type(_walk) == map ? _sortedKeys(_walk) : _walk)")
            )
        elif word in ("(", "[", "{"):
            starts.append(token.end())
        elif word in (")", "]", "}") and len(starts) > 1:
            starts.pop()
        elif word == "in" or (
            token.lastgroup == "mark" and word != "." and (word, words[index - 1]) != ("?", ".")
        ):
            starts[-1] = token.end()
    for position, inserted in sorted(insertions, key=lambda insertion: -insertion[0]):
        text = f"{text[:position]} {inserted}{text[position:]}"
    return text
