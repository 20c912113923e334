"""This trims a value for `${VAR#glob}` and `${VAR%glob}`, with the same matching as Flux.

No library matches as Flux does. It tries to cut the value at every byte, even inside a character.
It notices a bad pattern only when the match gets that far. For a suffix it reverses both the value
and the pattern, brackets included.
"""

from __future__ import annotations

import re

# A chunk is any stars, and then all up to the next star that is neither escaped nor in brackets.
_CHUNK = re.compile(rb"(\**)((?:\\.?|\[(?:\\.?|[^\]])*+\]?|[^*])*+)", re.DOTALL)
_INVALID = dict.fromkeys(range(0xDC80, 0xDD00), 0xFFFD)


class _BadPatternError(Exception):
    """The pattern is malformed, in which case Flux leaves the value as it is."""


def trim(value: bytes, operator: str, pattern: bytes) -> bytes:
    if operator[0] == "%":
        return _reverse(trim(_reverse(value), "#" * len(operator), _reverse(pattern)))
    chunks = [(bool(stars), chunk) for stars, chunk in _CHUNK.findall(pattern) if stars or chunk]
    cut = 0
    try:
        for end in range(len(value), 0, -1):  # Flux never tries an empty prefix.
            if _matches(chunks, value[:end]):
                cut = end
                if operator == "##":
                    break
    except _BadPatternError:
        return value
    return value[cut:]


def _reverse(data: bytes) -> bytes:
    return data.decode(errors="surrogateescape").translate(_INVALID)[::-1].encode()


def _matches(chunks: list[tuple[bool, bytes]], name: bytes) -> bool:
    at = 0
    for number, (after_star, chunk) in enumerate(chunks, 1):
        if not chunk:
            return True
        for start in range(at, len(name) + 1 if after_star else at + 1):
            end = _match_chunk(chunk, name, start)
            if end is not None and (end == len(name) or number < len(chunks)):
                at = end
                break
        else:
            return False
    return at == len(name)


def _match_chunk(chunk: bytes, name: bytes, at: int) -> int | None:
    """Match a piece of a pattern without stars at `at`, and return where the match ends."""
    while chunk:
        if at == len(name):
            return None
        head, chunk = chunk[:1], chunk[1:]
        if head in b"?[":
            code, width = _character(name[at : at + 4])
            at += width
            if head == b"[":
                is_member, chunk = _match_class(chunk, code)
                if not is_member:
                    return None
            continue
        if head == b"\\":
            if not chunk:
                raise _BadPatternError
            head, chunk = chunk[:1], chunk[1:]
        if head[0] != name[at]:
            return None
        at += 1
    return at


def _match_class(chunk: bytes, code: int) -> tuple[bool, bytes]:
    is_negated, chunk = chunk.startswith(b"^"), chunk.removeprefix(b"^")
    is_member = False
    while True:
        low, chunk = _class_member(chunk)
        high, chunk = _class_member(chunk[1:]) if chunk.startswith(b"-") else (low, chunk)
        is_member |= low <= code <= high
        if chunk.startswith(b"]"):
            return is_member != is_negated, chunk[1:]


def _class_member(chunk: bytes) -> tuple[int, bytes]:
    rest = chunk.removeprefix(b"\\")
    if not rest or chunk[0] in b"-]":
        raise _BadPatternError
    code, width = _character(rest)
    if (code, width) == (0xFFFD, 1) or len(rest) == width:
        raise _BadPatternError
    return code, rest[width:]


def _character(data: bytes) -> tuple[int, int]:
    """Return the first character's code and its width in bytes. A stray byte is U+FFFD."""
    char = data[:4].decode(errors="surrogateescape")[0]
    return (0xFFFD, 1) if ord(char) in _INVALID else (ord(char), len(char.encode()))
