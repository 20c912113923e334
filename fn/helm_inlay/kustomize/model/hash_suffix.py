"""This module hashes and renames a generated object in the same way as kustomize."""

from __future__ import annotations

import hashlib
import json

from helm_inlay.krm.item import INTERNAL, NEEDS_HASH, Item, without_annotations

_LETTERS = str.maketrans("013ae", "ghkmt")
_AS_GO_ESCAPES = str.maketrans({char: f"\\u{ord(char):04x}" for char in "<>&\u2028\u2029"})


def hash_of(item: Item) -> str:
    """Compute the suffix of a ConfigMap or Secret. kustomize hashes an empty name, so we do too."""
    data = item.data
    content = {"kind": item.kind, "name": "", "data": data.get("data", "")}
    if item.kind == "Secret":
        content["type"] = data.get("type", "")
    if isinstance(data.get(more := "stringData" if item.kind == "Secret" else "binaryData"), dict):
        content[more] = data[more]
    text = json.dumps(content, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    digest = hashlib.sha256(text.translate(_AS_GO_ESCAPES).encode()).hexdigest()
    return digest[:10].translate(_LETTERS)


def give_final_name(item: Item, name: str) -> None:
    """Rename the object, and keep kustomize from adding a hash to that name."""
    rename(item, name)
    item.replace(without_annotations(item.data, NEEDS_HASH))


def rename(item: Item, name: str) -> None:
    """Rename the object and note its old name, so that kustomize still updates references to it."""
    history = {
        "previousNames": item.names,
        "previousNamespaces": item.namespaces,
        "previousKinds": [item.kind] * len(item.names),
    }
    item.annotate({INTERNAL + field: ",".join(values) for field, values in history.items()})
    item.replace({**item.data, "metadata": {**item.metadata, "name": name}})
