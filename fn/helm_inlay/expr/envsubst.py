"""This substitutes variables in a text as Flux does after a build.

The syntax looks like the shell's, but differs: `$VAR` is plain text, and `:+` and `:?` give a
default like `:=`. Flux counts bytes, so the operators here do too.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from helm_inlay.expr.envsubst_glob import trim
from helm_inlay.expr.envsubst_syntax import Expression, SubstitutionError, parse

Lookup = Callable[[str], str | None]

_DEFAULTS = ("=", ":=", ":-", ":+", ":?")
_INT64 = range(-(2**63), 2**63)


class _UnknownError(Exception):
    """The result depends on a variable whose value is not known."""


class _BackwardsError(Exception):
    """A substring ends before it starts, at which Flux crashes."""


def substitute(text: str, lookup: Lookup) -> str:
    """Return `text` as Flux leaves it. An expression that needs an unknown value stays as written.

    `lookup` gives a variable's value: "" if it is unset, and None if it is not known.
    """
    text = text.partition("\0")[0]  # Flux takes a NUL for the end.
    if "$" not in text:
        return text
    out: list[bytes] = []
    cut: Expression | None = None
    for part in parse(text):
        if isinstance(part, str):
            out.append(_bytes(part))
            continue
        try:
            _try_substrings(part.arguments, lookup)
            out.append(_evaluate(part, lookup))
        except _UnknownError:
            out.append(_bytes(text[part.start : part.end]))
        except _BackwardsError:
            reason = "a substring's length is negative"
            raise SubstitutionError(reason, text, part.start, "give a length from 0 up") from None
        if cut is None and _bytes(out[-1].decode(errors="replace")) != out[-1]:
            cut = part
    try:
        return b"".join(out).decode()
    except UnicodeDecodeError:
        reason, remedy = "the result has half a character", "count offsets and lengths in bytes"
        raise SubstitutionError(reason, text, cut.start if cut else 0, remedy) from None


def fill_known(
    text: str, variables: dict[str, str | None], *, may_have_more: bool
) -> tuple[str, bool]:
    """Substitute the known variables, and return whether there were no others."""
    unknown = set()

    def lookup(name: str) -> str | None:
        value = variables.get(name)
        if name not in variables and not may_have_more:
            lacks_a_default = re.search(rf"\$\{{#?{re.escape(name)}\b(?!=|:[-=+?])", text)
            value = None if lacks_a_default else ""
        if value is None:
            unknown.add(name)
        return value

    return substitute(text, lookup), not unknown


def names_in(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"\$\{#?(\w+)", text.replace("$$", ""))))


def without_default(text: str) -> Iterator[Expression]:
    """Yield each expression, nested ones too, whose variable strict substitution requires."""

    def required(parts: Iterable[Expression | str]) -> Iterator[Expression]:
        for part in parts:
            if isinstance(part, Expression):
                yield from required(part.arguments)
                if part.operator not in _DEFAULTS:
                    yield part

    with suppress(SubstitutionError):  # `substitute` reports it.
        yield from required(parse(text))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _evaluate(part: Expression | str, lookup: Lookup) -> bytes:
    """Arguments are evaluated only if the result uses them."""
    if isinstance(part, str):
        return _bytes(part)
    operator, arguments = part.operator, part.arguments
    text = lookup(part.name)
    if text is None:
        _values(arguments, lookup)  # The result may use these too.
        raise _UnknownError
    value = _bytes(text)
    if operator in _DEFAULTS:
        return value or b"".join(_values(arguments, lookup))
    if not arguments:
        return b"%d" % len(value) if operator == "#" else _bytes(_change_case(text, operator))
    if operator[0] == "/":
        pattern = _evaluate(arguments[0], lookup)
        return _replace(value, operator, pattern, lambda: _values(arguments[1:], lookup))
    if operator == ":":
        return _substring(value, _values(arguments, lookup))
    return value and trim(value, operator, _evaluate(arguments[0], lookup))


def _try_substrings(arguments: list[Expression | str], lookup: Lookup) -> None:
    """Flux evaluates unused arguments too, so a negative length in one of them still fails."""
    for part in arguments:
        if isinstance(part, Expression):
            _try_substrings(part.arguments, lookup)
            if part.operator == ":" and not all(str(n).isdigit() for n in part.arguments[1:]):
                with suppress(_UnknownError):
                    _evaluate(part, lookup)


def _values(arguments: list[Expression | str], lookup: Lookup) -> list[bytes]:
    """Evaluate each argument. All are looked up, even after one that is unknown."""
    values = []
    for argument in arguments:
        with suppress(_UnknownError):
            values.append(_evaluate(argument, lookup))
    if len(values) < len(arguments):
        raise _UnknownError
    return values


def _change_case(text: str, operator: str) -> str:
    if operator not in (",", ",,", "^", "^^"):
        return text
    count = len(text) if len(operator) == 2 else 1
    return "".join(map(_upper if operator[0] == "^" else _lower, text[:count])) + text[count:]


def _upper(char: str) -> str:
    """Go maps one character to one, where Python makes `SS` of `ß`."""
    return next((other for other in (char.upper(), char.title()) if len(other) == 1), char)


def _lower(char: str) -> str:
    return char.lower()[0]


def _substring(value: bytes, arguments: list[bytes]) -> bytes:
    numbers = [re.fullmatch(rb"([-+]?)0*([0-9]{1,19})", argument) for argument in arguments]
    bounds = [int(number[1] + number[2]) for number in numbers if number]
    if len(bounds) < len(arguments) or not all(bound in _INT64 for bound in bounds):
        return value
    start = bounds[0] if bounds[0] >= 0 else max(len(value) + bounds[0], 0)
    if len(bounds) == 1:
        return value[start:]
    end = start + bounds[1]
    if end < min(start, len(value)) or end not in _INT64:
        raise _BackwardsError
    return value[start:end]


def _replace(value: bytes, operator: str, old: bytes, new: Callable[[], list[bytes]]) -> bytes:
    """The pattern is plain text. Without a replacement, `/#` and `/%` do nothing."""
    if operator == "/#":
        words = new() if value.startswith(old) else []
        return words[0] + value.removeprefix(old) if words else value
    if operator == "/%":
        words = new() if value.endswith(old) else []
        return value.removesuffix(old) + words[0] if words else value
    if old not in value:
        return value
    word = b"".join(new())
    if operator == "//" and not old:
        return word + b"".join(_bytes(char) + word for char in value.decode(errors="replace"))
    return value.replace(old, word, 1 if operator == "/" else -1)
