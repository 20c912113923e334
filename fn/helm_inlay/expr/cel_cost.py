"""A trivial CEL expression is so cheap that it can run in our own process, without limits.

Asking the worker takes ten times as long as a usual expression. So `vars.name + '-db'` is trivial
if the variables are small, while two nested loops never are. Any doubt means that it is not.
"""

from __future__ import annotations

import marshal
from functools import lru_cache

from helm_inlay.expr.cel_protocol import VARIABLES
from helm_inlay.expr.cel_syntax import MACROS, tokens
from helm_inlay.model.data import Map

_LONGEST_TEXT = 200
_LARGEST_INPUT = 1000  # The input's bytes count once for each mention of a variable.

# The results of these functions are about as large as their arguments, or smaller.
_LINEAR = frozenset(
    "bool bytes charAt contains decode double dyn endsWith has hasValue in int lowerAscii or "  # noqa: SIM905
    "orValue size split startsWith string substring trim type uint upperAscii value".split()
)
# One of these can square the input's size, to a million bytes. A second could square that again.
_GROWING = frozenset((*MACROS, "encode", "join", "replace", "toJson", "toYaml"))


def is_trivial(text: str, variables: Map) -> bool:
    mentions = _variable_mentions(text)
    # Version 2 of the format writes a repeated object out each time, and so gives the full size.
    return mentions is not None and mentions * len(marshal.dumps(variables, 2)) <= _LARGEST_INPUT


@lru_cache(maxsize=4096)
def _variable_mentions(text: str) -> int | None:
    """Count how often a variable is named. Return None if even a small input may be costly."""
    if len(text) > _LONGEST_TEXT:
        return None
    words = ["", "", *(token[0] for token in tokens(text))]
    growing = 0
    for receiver, name, after in zip(words, words[2:], words[3:], strict=False):
        if after != "(" or not (name[0].isalnum() or name[0] in "_`") or name in _LINEAR:
            continue
        if name in _GROWING:
            growing += 1
        elif name != "format" or not _is_plain_format(receiver):
            return None
    return sum(word in VARIABLES for word in words) if growing <= 1 else None


def _is_plain_format(word: str) -> bool:
    """Say whether a format is a literal with no precision, which could ask for endless digits."""
    return word.endswith(("'", '"')) and "%." not in word and "\\" not in word
