"""The hash with which kustomize ends a generated name, and renaming as kustomize does it."""

from __future__ import annotations

import hashlib
import json

from helm_inlay.krm.item import INTERNAL, NEEDS_HASH, Item, without_annotations

_LETTERS = str.maketrans("013ae", "ghkmt")
_AS_GO_ESCAPES = str.maketrans({char: f"\\u{ord(char):04x}" for char in "<>&\u2028\u2029"})


def hash_of(item: Item) -> str:
    """Of a ConfigMap or Secret. kustomize means to include the name, and does not."""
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
    """In place of kustomize's hash."""
    rename(item, name)
    item.replace(without_annotations(item.data, NEEDS_HASH))


def rename(item: Item, name: str) -> None:
    """As kustomize does, so that whatever names the object is still put right."""
    history = {
        "previousNames": item.names,
        "previousNamespaces": item.namespaces,
        "previousKinds": [item.kind] * len(item.names),
    }
    item.annotate({INTERNAL + field: ",".join(values) for field, values in history.items()})
    item.replace({**item.data, "metadata": {**item.metadata, "name": name}})
