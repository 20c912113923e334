"""This conceals the parts of an object or of values that may be compared, but never shown."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from helm_inlay.krm.item import DATA_FIELDS
from helm_inlay.model.data import Data, KeyPath, Map, get, leaves, same, to_json
from helm_inlay.model.trace import Row, Variable
from helm_inlay.sources.http.network import without_credentials
from helm_inlay.sources.source import has_ciphertext

HIDDEN = "(hidden)"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# A text may hold a Secret, or a patch within a patch, whose target we do not work out.
_SECRET_IN_TEXT = r"""kind["']?\s*:\s*["']?Secret\b|\bpatch["']?\s*:|/patch\b"""
_CONTENT_IN_TEXT = r"""\b(data|stringData)["']?\s*:|/(data|stringData)\b"""
_PASSWORD_IN_URL = r"https?://[^/\s]*@|://[^/\s]*:[^/\s]*@"


class Concealed:
    """This stands for a value that is secret or encrypted. It can only be compared.

    `shown` is what may be printed in its place.
    """

    def __init__(self, value: Data, shown: str = HIDDEN) -> None:
        self._value = value
        self.shown = shown

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Concealed) and same(self._value, other._value)

    def __hash__(self) -> int:
        return 0

    def secrets(self) -> Iterator[str]:
        """Yield the texts that must not be shown, so that a message can be searched for them."""
        if self.shown != HIDDEN:
            for login in re.findall(r"://([^/\s]*)@", self._value):
                yield login.partition(":")[2] or login
            return
        for _, leaf in leaves({"": self._value}):
            if isinstance(leaf, list):
                yield from (text for item in leaf for text in Concealed(item).secrets())
            elif leaf not in (None, {}):
                yield leaf if isinstance(leaf, str) else to_json(leaf)


def conceal(data: Data) -> Data:
    """Conceal ciphertext and each Secret's content, also in a template or a patch of one."""
    if isinstance(data, str):
        holds_secret = re.search(_SECRET_IN_TEXT, data) and re.search(_CONTENT_IN_TEXT, data)
        if holds_secret or has_ciphertext(data):
            return Concealed(data)
        has_password = re.search(_PASSWORD_IN_URL, data)
        return Concealed(data, without_credentials(data)) if has_password else data
    if isinstance(data, list):
        return list(map(conceal, data))
    if not isinstance(data, dict):
        return data
    return {
        key: _whole(key, value) if _is_secret_field(data, key, value) else conceal(value)
        for key, value in data.items()
    }


class _ValuesByPath:
    """This does what `conceal` does, for values that are given one by one with their paths.

    Several may have one path, as when one overrides another. A map that is a Secret in any of them
    counts as one.
    """

    def __init__(self, values: Iterable[tuple[KeyPath, Data]]) -> None:
        self._maps: dict[KeyPath, Map] = {}
        for path, value in values:
            for depth in reversed(range(len(path))):
                parent, key = self._maps.setdefault(path[:depth], {}), str(path[depth])
                if parent.get(key) != "Secret":
                    parent[key] = self._maps.get(path[: depth + 1], value)

    def conceal(self, path: KeyPath, value: Data) -> Data:
        is_secret = any(
            _is_secret_field(self._maps[path[:depth]], key, value) for depth, key in enumerate(path)
        )
        return Concealed(value) if is_secret else conceal(value)


def conceal_values(values: dict[KeyPath, Data]) -> dict[KeyPath, Data]:
    """Conceal a release's values, given by their paths. Charts often take whole Secrets."""
    by_path = _ValuesByPath(values.items())
    return {path: by_path.conceal(path, value) for path, value in values.items()}


def conceal_rows(rows: list[Row]) -> list[Row]:
    """Conceal all of a release's values, those that they override, and the variables in them."""
    earlier = [(old.path, old.value) for row in rows for old in row.overrode]
    by_path = _ValuesByPath([*earlier, *((row.path, row.value) for row in rows)])

    def with_values_concealed(row: Row) -> Row:
        overrode = (
            old._replace(value=by_path.conceal(old.path, old.value)) for old in row.overrode
        )
        return row._replace(value=by_path.conceal(row.path, row.value), overrode=tuple(overrode))

    def with_variables_concealed(row: Row) -> Row:
        variables = (conceal_variable(v) if v.name in names else v for v in row.variables)
        return row._replace(variables=tuple(variables))

    rows = list(map(with_values_concealed, rows))
    names = {
        variable.name for row in rows if has_concealed(row.value) for variable in row.variables
    }
    return list(map(with_variables_concealed, rows))


def conceal_variable(variable: Variable) -> Variable:
    """Put `HIDDEN` for what is known of a variable that goes into a value with a concealed part."""
    return variable._replace(value=variable.value and HIDDEN, draft=variable.draft and HIDDEN)


def concealed_parts(data: Data, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Concealed]]:
    if isinstance(data, Concealed):
        yield path, data
    elif isinstance(data, dict | list):
        for step, inner in data.items() if isinstance(data, dict) else enumerate(data):
            yield from concealed_parts(inner, (*path, step))


def has_concealed(data: Data) -> bool:
    return any(concealed_parts(data))


def printable(data: Data) -> Data:
    """Return the data with `HIDDEN` for each concealed part."""
    if isinstance(data, dict):
        return {key: printable(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(printable, data))
    return data.shown if isinstance(data, Concealed) else data


def _whole(field: str, content: Data) -> Data:
    """Conceal a field. The keys of a Secret's content may be shown."""
    if field in DATA_FIELDS and isinstance(content, dict):
        return {key: Concealed(value) for key, value in content.items()}
    return Concealed(content)


def _is_secret_field(parent: Map, key: str | int, value: Data) -> bool:
    if key in DATA_FIELDS:
        return parent.get("kind") == "Secret"
    return key == _LAST_APPLIED or (key == "patch" and _may_patch_a_secret(parent, value))


def _may_patch_a_secret(entry: Map, patch: Data) -> bool:
    """A target's kind is a regular expression, and a target without one takes any kind."""
    kind = str(get(entry, ("target", "kind")) or "")
    is_other_kind = kind.isalnum() and kind != "Secret"
    may_be_aimed = "target" in entry and not is_other_kind
    return may_be_aimed and bool(re.search(_CONTENT_IN_TEXT, str(patch)))
