"""These functions name and compare Flux sources, to tell which of them are this repository."""

from __future__ import annotations

import re
from typing import NamedTuple

from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, Map, get

BOOTSTRAP = "flux-system"
KINDS = ("GitRepository", "OCIRepository", "Bucket")
_REF_FIELDS = {
    "GitRepository": ("commit", "name", "tag", "semver", "branch"),
    "OCIRepository": ("digest", "semver", "tag"),
}
_REF_PREFIXES = {"tag": "refs/tags/", "branch": "refs/heads/"}


class ObjectKey(NamedTuple):
    """An object key identifies an object within one cluster."""

    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


BOOTSTRAP_SOURCE = ObjectKey("GitRepository", BOOTSTRAP, BOOTSTRAP)


def key_of(ref: Data, user: Item) -> ObjectKey:
    """Resolve a reference such as a `sourceRef`. The namespace defaults to that of `user`."""
    kind, namespace, name = (str(get(ref, (field,)) or "") for field in ObjectKey._fields)
    return ObjectKey(kind, namespace or user.namespace, name)


def is_named(key: ObjectKey, names: list[str]) -> bool:
    """Whether the user has named this source, as NAME, NAMESPACE/NAME or KIND/NAMESPACE/NAME."""
    return key.kind in KINDS and any("/".join(key[start:]) in names for start in range(3))


def is_bootstrap(key: ObjectKey) -> bool:
    return key.kind in KINDS and key.namespace == key.name == BOOTSTRAP


def address_of(kind: str, spec: Map) -> tuple[str, ...]:
    """Return a value that is equal for sources that serve the same revision of one repository."""
    if kind == "Bucket":
        return kind, str(spec.get("endpoint")), str(spec.get("bucketName"))
    return kind, repository_of(spec.get("url")), *_revision_of(kind, spec)


def repository_of(url: Data) -> str:
    """Return the host and path, which the SSH and HTTPS addresses of a repository share."""
    bare = re.sub(r"^(\w+://)?([^@/]+@)?|(\.git)?/*$", "", str(url or "").lower())
    return bare.replace(":22/", "/").replace(":", "/")


def _revision_of(kind: str, spec: Map) -> tuple[str, str]:
    """Return the field of `ref` that takes precedence in Flux, and its value."""
    for field in _REF_FIELDS[kind]:
        if value := get(spec, ("ref", field)):
            prefix = _REF_PREFIXES.get(field) if kind == "GitRepository" else None
            return ("name", f"{prefix}{value}") if prefix else (field, str(value))
    return ("name", "refs/heads/master") if kind == "GitRepository" else ("tag", "latest")
