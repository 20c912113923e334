"""Which of a cluster's Flux sources are this repository."""

from __future__ import annotations

import re
from typing import NamedTuple

from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, Map, get

BOOTSTRAP = "flux-system"
KINDS = ("GitRepository", "OCIRepository", "Bucket")


class Key(NamedTuple):
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


def key_of(ref: Data, user: Item) -> Key:
    """What a reference in this object means."""
    kind, namespace, name = (get(ref, (field,)) for field in Key._fields)
    return Key(
        str(kind),
        namespace if namespace and isinstance(namespace, str) else user.namespace,
        str(name),
    )


def is_named(key: Key, names: list[str]) -> bool:
    """`names` are NAME, NAMESPACE/NAME or KIND/NAMESPACE/NAME."""
    forms = ("/".join(key[start:]) for start in range(3))
    is_bootstrap = key.namespace == key.name == BOOTSTRAP
    return key.kind in KINDS and (is_bootstrap or any(form in names for form in forms))


def address_of(kind: str, spec: Map) -> tuple[str, ...]:
    """Equal for sources that serve the same revision of one repository."""
    if kind == "Bucket":
        return kind, str(spec.get("endpoint")), str(spec.get("bucketName"))
    # The host and path, which SSH and HTTPS addresses of one repository share.
    url = re.sub(r"^(\w+://)?([^@/]+@)?|(\.git)?/*$", "", str(spec.get("url")).lower())
    ref = spec.get("ref")
    chosen = (
        {name: str(value) for name, value in ref.items() if value} if isinstance(ref, dict) else {}
    )
    if kind == "GitRepository":
        for name, prefix in (("tag", "refs/tags/"), ("branch", "refs/heads/")):
            if chosen.keys() == {name}:
                chosen = {"name": prefix + chosen[name]}
    default = {"name": "refs/heads/master"} if kind == "GitRepository" else {"tag": "latest"}
    return (
        kind,
        url.replace(":22/", "/").replace(":", "/"),
        repr(sorted((chosen or default).items())),
    )
