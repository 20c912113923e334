"""Find the texts of a build's inputs that are secret, so that no message repeats them."""

from __future__ import annotations

import re
from collections.abc import Iterator

import yaml

from helm_inlay.yamlio.nodes import YamlNode, compose

_HINT = r"(?i)secret|data"
_DATA_POINTER = r"/(data|stringData)(/.*)?"
# A line of a key in PEM may end in `=` too, and so look like a name without a value.
_ASSIGNMENT = r"\s*[\w.-]+=(?!=*\s*$)"


def secrets_in_yaml(text: str) -> Iterator[str]:
    """Find the values of Secrets, of patches that may be for one, and of secret literals.

    Patches and plugin configs that are written inline are searched too.
    """
    if not re.search(_HINT, text):
        return
    try:
        roots = list(compose(text))
    except yaml.YAMLError:  # Nothing tells which part of the text is secret.
        yield from [text] if re.search("(?i)secret|stringData", text) else []
        return
    for node in (node for root in roots for node in root.walk()):
        if node.is_map:
            yield from _secrets_in_map(node)
        elif ":" in node.text and node not in roots:
            yield from secrets_in_yaml(node.text)


def values_in_env(text: str) -> Iterator[str]:
    """Give the value of each `NAME=value` line, and the whole of any other line."""
    return (re.sub(f"^{_ASSIGNMENT}", "", line) for line in text.splitlines())


def _secrets_in_map(node: YamlNode) -> Iterator[str]:
    fields = {key.casefold(): value.target for key, (_, value) in node.by_key().items()}
    kind = fields["kind"].text if "kind" in fields else ""
    holders = [fields.get("stringdata")]
    if kind != "ConfigMap":  # A patch with a target may give any kind, or none.
        holders.append(fields.get("data"))
    if "op" in fields and "path" in fields and re.fullmatch(_DATA_POINTER, fields["path"].text):
        holders.append(fields.get("value"))
    for holder in filter(None, holders):
        for value in holder.children[1::2] if holder.is_map else [holder]:
            yield from _texts(value)
    generators = fields["secretgenerator"].children if "secretgenerator" in fields else []
    for generator in [node] if kind == "SecretGenerator" else generators:
        if literals := generator.find(("literals",))[0]:
            yield from (value for text in _texts(literals) for value in values_in_env(text))


def _texts(node: YamlNode) -> Iterator[str]:
    """Give every text in a node. Keys count too, as YAML reads the password `{abc}` as a map."""
    yield node.target.text
    for child in node.target.children:
        yield from _texts(child)
