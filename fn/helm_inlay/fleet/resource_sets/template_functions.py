"""These are the template functions that we can run exactly as flux-operator does.

They come from Go, from slim-sprig and from the operator. A template that uses any other function is
not followed.
"""

from __future__ import annotations

import base64
import hashlib
import json
import math
import operator
import re
import zlib
from collections.abc import Callable

from helm_inlay.model import limits
from helm_inlay.model.data import Data, Map, describe, to_json
from helm_inlay.yamlio.go_marshal import marshal, number_text

_LONGEST_SLUG = 63
_TYPES: dict[str, Callable[[Data], bool]] = {
    "s": lambda value: isinstance(value, str),
    "i": lambda value: type(value) is int,
    "b": lambda value: isinstance(value, bool),
    "m": lambda value: isinstance(value, dict),
    "l": lambda value: isinstance(value, list),
    "a": lambda _: True,
}


class NotFollowedError(Exception):
    """We cannot tell what the operator makes. `reason` may name an input, but never its value."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class Int64(int):
    """Inputs and arithmetic give Go's int64, which a function that wants an int refuses."""


def call(name: str, arguments: list[Data]) -> Data:
    types, function = FUNCTIONS[name]
    if types.endswith("*"):
        types = types[:-2] + types[-2] * (len(arguments) - len(types) + 2)
    if len(types) != len(arguments):
        raise NotFollowedError(f"{name} gets the wrong number of arguments")
    for letter, argument in zip(types, arguments, strict=True):
        if not _TYPES[letter](argument):
            raise NotFollowedError(f"{name} gets {describe(argument)} that it does not take")
    try:
        return function(*arguments)
    except (ValueError, LookupError, ArithmeticError):
        raise NotFollowedError(f"we cannot tell what {name} makes of its arguments") from None


def printed(value: Data) -> str:
    """Print a scalar as Go does."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return to_json(value)
    if not isinstance(value, int | float):
        raise NotFollowedError(f"it prints {describe(value)}")
    return number_text(value)


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _ascii(text: str) -> str:
    """Refuse a text that is not ASCII, as Go and Python differ on its case and white space."""
    _require(re.fullmatch(r"[ -~\t\r\n]*", text))
    return text


def _quote(value: Data) -> str:
    text = printed(value)
    _require(re.sub(r"[\n\t\r]", "", text).isprintable())
    return to_json(text)


def _each(change: Callable[[Data], str]) -> Callable[..., str]:
    return lambda *values: " ".join(change(value) for value in values if value is not None)


def _indent(count: int, text: str) -> str:
    _require(0 <= count * (text.count("\n") + 1) <= limits.FILE_BYTES)
    return " " * count + text.replace("\n", "\n" + " " * count)


def _replace(old: str, new: str, text: str) -> str:
    _require(text.count(old) * len(new) <= limits.FILE_BYTES)
    return text.replace(old, new)


def _join(separator: str, items: list[Data]) -> str:
    _require(len(separator) * len(items) <= limits.FILE_BYTES)
    return separator.join(printed(item) for item in items if item is not None)


def _trunc(count: int, text: str) -> str:
    return (text.encode()[count:] if count < 0 else text.encode()[:count]).decode()


def _slugify(text: str) -> str:
    text = _ascii(text).lower().translate(str.maketrans({"&": "and", "@": "at", '"': "", "'": ""}))
    text = re.sub(r"[^a-z0-9_]+", "-", text).strip("-_")
    if len(text) <= _LONGEST_SLUG:
        return text
    return text[: _LONGEST_SLUG + 1].rpartition("-")[0] or text[:_LONGEST_SLUG]


def _int(value: Data) -> int:
    if isinstance(value, str):
        value = value if re.fullmatch(r"[-+]?[0-9]+", value) else 0
    number = int(value) if isinstance(value, str | int | float) else 0
    _require(abs(number) < 2**63)
    return number


def _arithmetic(combine: Callable[..., int]) -> Callable[..., Int64]:
    return lambda *values: Int64(_int(combine(*map(_int, values))))


def _kind(value: Data) -> type:
    """Go compares only scalars of one kind."""
    _require(isinstance(value, int | float | str))
    return next(kind for kind in (bool, int, float, str) if isinstance(value, kind))


def _equals(one: Data, *others: Data) -> bool:
    _require(all(_kind(one) is _kind(other) for other in others))
    return one in others


def _ordering(compare: Callable[[Data, Data], bool]) -> Callable[[Data, Data], bool]:
    def ordered(one: Data, other: Data) -> bool:
        _require(_kind(one) is _kind(other) is not bool)
        return compare(one, other)

    return ordered


def _has(wanted: Data, items: list[Data]) -> bool:
    _kind(wanted)
    return any(type(item) is type(wanted) and item == wanted for item in items)


def _index(value: Data, key: Data) -> Data:
    if isinstance(value, dict) and isinstance(key, str):
        return value.get(key)
    _require(isinstance(value, list) and _kind(key) is int and key >= 0)
    return value[key]


def _length(value: Data) -> int:
    _require(isinstance(value, str | list | dict))
    return len(value.encode() if isinstance(value, str) else value)


def _dict(*values: Data) -> Map:
    return dict(zip(map(printed, values[::2]), values[1::2], strict=True))


def _printf(form: str, *values: Data) -> str:
    pieces = re.split(r"(?s)(%.?)", form)
    verbs = [n for n in range(1, len(pieces), 2) if pieces[n] != "%%"]
    pieces = ["%" if piece == "%%" else piece for piece in pieces]
    for at, value in zip(verbs, values, strict=True):
        verb, kind = pieces[at], _kind(value)
        _require(verb == "%v" or kind is {"%s": str, "%q": str, "%d": int, "%t": bool}[verb])
        pieces[at] = _quote(value) if verb == "%q" else printed(value)
    return "".join(pieces)


def _to_json(value: Data) -> str:
    def checked(text: str) -> str:
        return number_text(float(text))

    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    json.loads(text, parse_float=checked)
    return re.sub("[<>&\u2028\u2029]", lambda char: f"\\u{ord(char[0]):04x}", text)


def _from_base64(text: str) -> str:
    data = base64.b64decode(text, validate=True)
    _require(base64.b64encode(data).decode() == text)
    return data.decode()


# Each function has the types of its parameters, as letters of `_TYPES`. A star repeats the last.
FUNCTIONS: dict[str, tuple[str, Callable[..., Data]]] = {
    "not": ("a", operator.not_),
    "eq": ("aaa*", _equals),
    "ne": ("aa", lambda one, other: not _equals(one, other)),
    **{name: ("aa", _ordering(getattr(operator, name))) for name in ("lt", "le", "gt", "ge")},
    "len": ("a", _length),
    "index": ("aa", _index),
    "printf": ("sa*", _printf),
    "print": ("ss*", lambda *texts: "".join(texts)),
    "default": ("aa", lambda fallback, value: value or fallback),
    "empty": ("a", operator.not_),
    "coalesce": ("a*", lambda *values: next(filter(None, values), None)),
    "ternary": ("aab", lambda yes, no, condition: yes if condition else no),
    "quote": ("a*", _each(_quote)),
    "squote": ("a*", _each(lambda value: f"'{printed(value)}'")),
    "cat": ("a*", _each(printed)),
    "toString": ("a", printed),
    "lower": ("s", lambda text: _ascii(text).lower()),
    "upper": ("s", lambda text: _ascii(text).upper()),
    "title": ("s", lambda text: re.sub(r"\b[a-z]", lambda char: char[0].upper(), _ascii(text))),
    "trim": ("s", lambda text: _ascii(text).strip()),
    "trimAll": ("ss", lambda chars, text: text.strip(chars)),
    "trimPrefix": ("ss", lambda prefix, text: text.removeprefix(prefix)),
    "trimSuffix": ("ss", lambda suffix, text: text.removesuffix(suffix)),
    "hasPrefix": ("ss", lambda prefix, text: text.startswith(prefix)),
    "hasSuffix": ("ss", lambda suffix, text: text.endswith(suffix)),
    "contains": ("ss", lambda part, text: part in text),
    "replace": ("sss", _replace),
    "trunc": ("is", _trunc),
    "indent": ("is", _indent),
    "nindent": ("is", lambda count, text: "\n" + _indent(count, text)),
    "slugify": ("s", _slugify),
    "splitList": ("ss", lambda separator, text: text.split(separator)),
    "join": ("sl", _join),
    "b64enc": ("s", lambda text: base64.b64encode(text.encode()).decode()),
    "b64dec": ("s", _from_base64),
    "sha1sum": ("s", lambda text: hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()),
    "sha256sum": ("s", lambda text: hashlib.sha256(text.encode()).hexdigest()),
    "adler32sum": ("s", lambda text: str(zlib.adler32(text.encode()))),
    "toYaml": ("a", marshal),
    "mustToYaml": ("a", marshal),
    "toJson": ("a", _to_json),
    "mustToJson": ("a", _to_json),
    "int": ("a", _int),
    "int64": ("a", _arithmetic(int)),
    "add": ("a*", _arithmetic(lambda *numbers: sum(numbers))),
    "add1": ("a", _arithmetic(lambda number: number + 1)),
    "sub": ("aa", _arithmetic(operator.sub)),
    "mul": ("aa*", _arithmetic(lambda *numbers: math.prod(numbers))),
    "max": ("aa*", _arithmetic(lambda *numbers: max(numbers))),
    "min": ("aa*", _arithmetic(lambda *numbers: min(numbers))),
    "list": ("a*", lambda *items: list(items)),
    "first": ("l", lambda items: items[0] if items else None),
    "last": ("l", lambda items: items[-1] if items else None),
    "has": ("al", _has),
    "dict": ("a*", _dict),
    "get": ("ms", lambda data, key: data.get(key, "")),
    "hasKey": ("ms", lambda data, key: key in data),
}
