"""These checks tell whether a value would mean the same in `spec.values` as in its source."""

from __future__ import annotations

import re
from collections.abc import Sequence

from helm_inlay.engine.plan.quotes import with_same_effect
from helm_inlay.model.data import Data, to_json
from helm_inlay.model.dollars import (
    SUBSTITUTE,
    AsWritten,
    Verbatim,
    has_placeholder,
    is_substitutable,
)
from helm_inlay.model.target_cluster import TargetCluster
from helm_inlay.yamlio.scalars import style_of

# Flux writes a manifest out before it substitutes, and breaks a line at a space past this column.
_FOLD_COLUMN = 80
# kustomize turns objects into JSON and reads that as YAML, which these do not survive.
# Flux also writes lines that start with a tab as a block that it cannot read back.
_FRAGILE = "[\x7f-\x9f\u2028\u2029\ufffe\uffff]|^\t.*\n"
_LONGEST_KEY = 1000

_QUOTING = "inline, its ${VAR} would be quoted differently; write it bare, or in spec.values"
_FOLDING = (
    "inline, Flux would fold the line around its ${VAR}; shorten it, or write it in spec.values"
)
_KEYS = "a ${VAR} in a key may collide with the keys beside it; write the map in spec.values"
_VERBATIM = f"its $ must not be substituted; annotate the release with `{SUBSTITUTE}: disabled`"
_DISABLED = f"its source is substituted and the release is not; give both the same `{SUBSTITUTE}`"
_MANGLED = (
    "kustomize would mangle it (a control character, a << key or a very long key); remove that"
)


def may_be_blocked(json: str) -> bool:
    """Test a whole entry quickly. If this is false, all of the entry can go inline."""
    return (
        is_substitutable(json)
        or '"<<":' in json
        or "\x7f" in json
        or '"\\t' in json
        or (not json.isascii() and bool(re.search(_FRAGILE, json)))
        or (len(json) > _LONGEST_KEY and _has_long_key(json))
    )


def _has_long_key(json: str) -> bool:
    pieces = json.split('":')
    return max(map(len, pieces)) > _LONGEST_KEY // 6 and any(
        len(piece) - piece.rfind('{"') > _LONGEST_KEY
        and len(piece) - piece.rfind(',"') > _LONGEST_KEY
        for piece in pieces[:-1]
    )


def requoted(value: Data, clusters: Sequence[TargetCluster]) -> Data:
    """Respell each string whose quotes kustomize would change. Keys stay as they are."""
    if isinstance(value, list):
        return [requoted(item, clusters) for item in value]
    if isinstance(value, dict):
        return {key: requoted(item, clusters) for key, item in value.items()}
    if isinstance(value, AsWritten) and _string_blocker(value, 0, True) == _QUOTING:
        text = with_same_effect(value, clusters)
        return value if text is None else AsWritten(text, "", text)
    return value


def blocker(value: Data, indent: int, column: int, *, substituted: bool) -> str:
    """Say why a value cannot go inline, or return nothing if it can.

    `indent` and `column` are where Flux would write the value, which decides whether it folds it.
    """
    if isinstance(value, str):
        return _string_blocker(value, column, substituted)
    if isinstance(value, list):
        found = (
            blocker(item, indent + 2 * isinstance(item, list), indent + 2, substituted=substituted)
            for item in value
        )
    elif isinstance(value, dict):
        if len(value) > 1 and any(
            isinstance(key, AsWritten) and has_placeholder(key) for key in value
        ):
            return _KEYS
        found = (
            key_blocker(key, substituted=substituted)
            or blocker(item, indent + 2, indent + len(key) + 6, substituted=substituted)
            for key, item in value.items()
        )
    else:
        return ""
    return next(filter(None, found), "")


def key_blocker(key: str, *, substituted: bool) -> str:
    if key == "<<" or (len(key) > _LONGEST_KEY // 6 and len(to_json(key)) > _LONGEST_KEY):
        return _MANGLED
    return _string_blocker(key, 0, substituted)


def _string_blocker(text: str, column: int, substituted: bool) -> str:
    if not text.isprintable() and re.search(_FRAGILE, text):
        return _MANGLED
    if not is_substitutable(text):
        return ""
    if isinstance(text, Verbatim):
        return _VERBATIM if substituted else ""
    if not substituted:
        return _DISABLED
    if not isinstance(text, AsWritten) or not has_placeholder(text):
        return ""
    style = style_of(text)
    if style == "|":
        header = text.source.partition("\n")[0]
        return (
            "" if text.style == "|" and ("+" not in header or text.endswith("\n\n")) else _QUOTING
        )
    if text.source != {"": text, "'": "'" + text.replace("'", "''") + "'"}.get(style):
        return _QUOTING
    return _FOLDING if column + text.source.rfind(" ") > _FOLD_COLUMN and " " in text else ""
