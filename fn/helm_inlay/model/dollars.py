"""These types mark the strings that Flux's post-build substitution would change.

Substitution works on YAML text. With `PORT=80`, `port: ${PORT}` gives a number and `port:
"${PORT}"` a string, although both parse to the same string before. So a string's type here tells
how it was written:

- a plain `str` was a field of a manifest, as everything inline is;
- an `AsWritten` stood in a text, such as a values file, with its own quoting;
- a `Verbatim` must reach the chart unchanged.
"""

from __future__ import annotations

import json
import re

from helm_inlay.model.data import Data, KeyPath, leaves, map_strings, strings, to_json
from helm_inlay.model.errors import InlayError

SUBSTITUTE = "kustomize.toolkit.fluxcd.io/substitute"
MIXED = (
    "one value holds both a ${VAR} for Flux and a $ that Flux must not touch; put them in "
    f"separate values, or annotate the release with `{SUBSTITUTE}: disabled`"
)
_PACKED = "$marked:"


class Verbatim(str):
    """A verbatim string has a `$` that Flux must not substitute."""

    __slots__ = ()


class AsWritten(str):
    """This string remembers how it was written in a text that Flux substitutes in.

    `style` is the YAML scalar's first character, or empty if it is plain. `source` is its whole
    text, with any quotes.
    """

    style: str
    source: str

    def __new__(cls, value: str, style: str = "|", source: str = "") -> AsWritten:
        self = super().__new__(cls, value)
        self.style = style
        self.source = source
        return self


def is_substitutable(text: str) -> bool:
    """Tell whether substitution would change the text."""
    return "${" in text or "$$" in text


def has_placeholder(text: str) -> bool:
    """Tell whether the text takes in a variable's value, and so is unknown until Flux runs."""
    return "${" in text and not isinstance(text, Verbatim) and "${" in _unescaped(text)


def is_balanced(text: str) -> bool:
    """Tell whether each placeholder closes on the line where it opens."""
    return not re.search(r"\$\{[^}\n]*(\n|$)", _unescaped(text))


def _unescaped(text: str) -> str:
    """Blank out each `$` that cannot start a placeholder."""
    return text.replace("$$", " ").replace("${{", " ")


def breaks_substitution(text: str) -> bool:
    return "${{" in text.replace("$$", " ")


def may_become_map(value: Data) -> bool:
    """Tell whether the value is an unquoted placeholder, which could be filled with a map."""
    return (
        isinstance(value, str)
        and value.startswith("${")
        and value.endswith("}")
        and has_placeholder(value)
        and not (isinstance(value, AsWritten) and value.style)
    )


def as_text(text: str) -> str:
    """Mark a text that stays one string, whatever is substituted into it."""
    return AsWritten(text) if type(text) is str and is_substitutable(text) else text


def verbatim(data: Data) -> Data:
    return map_strings(data, lambda text: Verbatim(text) if is_substitutable(text) else text)


def shielded(data: Data) -> Data:
    """Make verbatim each string with a `${{`, on which Flux's substitution would fail."""
    return map_strings(data, lambda text: Verbatim(text) if breaks_substitution(text) else text)


def mixed_leaf(data: Data) -> KeyPath | None:
    """Find the path of a string or a list that needs substitution and would also break it."""
    for path, leaf in leaves(data):
        texts = list(strings([*path, leaf]))
        if any(map(breaks_substitution, texts)) and any(map(has_placeholder, texts)):
            return path
    return None


def any_verbatim(data: Data) -> bool:
    return any(isinstance(text, Verbatim) for text in strings(data))


def any_substituted(data: Data) -> bool:
    return any(is_substitutable(text) and not isinstance(text, Verbatim) for text in strings(data))


def derive(result: Data, ingredients: list[str], *, from_literal: bool) -> Data:
    """Give each computed string the meaning of the strings that it was made from.

    `from_literal` says that some input, such as a live object, is never substituted.
    """
    sensitive = {text: text for text in ingredients if is_substitutable(text)}
    marks = {type(text) for text in sensitive.values()}

    def mark(text: str) -> str:
        if not is_substitutable(text):
            return text
        if text in sensitive:
            return sensitive[text]
        if Verbatim in marks and len(marks) > 1:
            raise InlayError(MIXED, public=True)
        if Verbatim in marks or (from_literal and not marks):
            return Verbatim(text)
        quoted = any(isinstance(part, AsWritten) and part.style for part in sensitive.values())
        return AsWritten(text) if quoted else text

    return map_strings(result, mark)


def pack(data: Data) -> Data:
    """Encode the marks as plain strings for a record. `unpack` gets them back."""

    def encode(text: str) -> str:
        if isinstance(text, AsWritten):
            return _PACKED + to_json([text, text.style, text.source])
        if isinstance(text, Verbatim):
            return _PACKED + to_json([text])
        return _PACKED + to_json(text) if text.startswith(_PACKED) else text

    return map_strings(data, encode) if "$" in to_json(data) else data


def unpack(data: Data) -> Data:
    def decode(text: str) -> str:
        if not text.startswith(_PACKED):
            return text
        parts = json.loads(text[len(_PACKED) :])
        if isinstance(parts, str):
            return parts
        return AsWritten(*parts) if len(parts) > 1 else Verbatim(parts[0])

    return map_strings(data, decode) if _PACKED in to_json(data) else data
