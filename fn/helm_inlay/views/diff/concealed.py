"""This conceals the parts of an object that `diff` may compare, but must never show."""

from __future__ import annotations

import re

from helm_inlay.krm.item import DATA_FIELDS
from helm_inlay.model.data import Data, KeyPath, get, same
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
    found = {key: conceal(value) for key, value in data.items()}
    if data.get("kind") == "Secret":
        found |= {name: _each(data[name]) for name in DATA_FIELDS if name in data}
    if _LAST_APPLIED in data:
        found[_LAST_APPLIED] = Concealed(data[_LAST_APPLIED])
    if "patch" in data and _may_patch_a_secret(data):
        found["patch"] = Concealed(data["patch"])
    return found


def conceal_values(values: dict[KeyPath, Data]) -> dict[KeyPath, Data]:
    """Conceal a release's values, given by their paths. Charts often take whole Secrets."""
    contents = {
        (*path[:-1], field)
        for path, value in values.items()
        if path[-1:] == ("kind",) and value == "Secret"
        for field in DATA_FIELDS
    }
    return {
        path: Concealed(value) if contents & {path, path[:-1]} else conceal(value)
        for path, value in values.items()
    }


def printable(data: Data) -> Data:
    """Return the data with `HIDDEN` for each concealed part."""
    if isinstance(data, dict):
        return {key: printable(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(printable, data))
    return data.shown if isinstance(data, Concealed) else data


def _each(content: Data) -> Data:
    if isinstance(content, dict):
        return {key: Concealed(value) for key, value in content.items()}
    return Concealed(content)


def _may_patch_a_secret(entry: dict[str, Data]) -> bool:
    """A target's kind is a regular expression, and a target without one takes any kind."""
    kind = str(get(entry, ("target", "kind")) or "")
    is_other_kind = kind.isalnum() and kind != "Secret"
    may_be_aimed = "target" in entry and not is_other_kind
    return may_be_aimed and bool(re.search(_CONTENT_IN_TEXT, str(entry["patch"])))
