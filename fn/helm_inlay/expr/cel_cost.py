"""Which CEL expressions are so small that they need no limits, and so no worker.

Asking the worker takes ten times as long as a usual expression. When in doubt, the answer is no.
"""

from __future__ import annotations

import marshal
from functools import cache

from helm_inlay.expr.cel_protocol import VARIABLES
from helm_inlay.expr.cel_syntax import MACROS, tokens
from helm_inlay.model.data import Map

_LONGEST_TEXT = 200
_LARGEST_INPUT = 1000  # in bytes, counted once for each time that a variable is named

# The results of these are about as large as their arguments, or smaller.
_LINEAR = frozenset(
    "bool bytes charAt contains decode double dyn endsWith has hasValue in int lowerAscii or "  # noqa: SIM905
    "orValue size split startsWith string substring trim type uint upperAscii value".split()
)
# One of these can square the size, which leaves it under a million. Two could square that.
_GROWING = frozenset((*MACROS, "encode", "join", "replace", "toJson", "toYaml"))


def is_trivial(text: str, variables: Map) -> bool:
    copies = _copies(text)
    # Version 2 writes a repeated object out each time.
    return copies is not None and copies * len(marshal.dumps(variables, 2)) <= _LARGEST_INPUT


@cache
def _copies(text: str) -> int | None:
    """How often the expression names a variable. None if it may be costly on any input."""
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
    """Whether it is a literal without a precision, which could ask for any number of digits."""
    return word.endswith(("'", '"')) and "%." not in word and "\\" not in word
