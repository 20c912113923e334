"""These rules say what a ConfigMap may make the follower read.

The follower's RBAC is the sum of what all namespaces need. So RBAC alone would let anyone who can
write a ConfigMap read what another namespace follows.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from helm_inlay.model.errors import InlayError

_NAMESPACE = r"\*|[a-z0-9-]+"
_GRANT = rf"({_NAMESPACE})=(?:({_NAMESPACE})/)?([A-Za-z][A-Za-z0-9-]*(?:\.[a-z0-9.-]+)?)"


class Grant(NamedTuple):
    """A grant lets the ConfigMaps of the namespace `reader` follow a `kind` in a `namespace`.

    The kind is written as `Service` or `Certificate.cert-manager.io`. The namespace is empty for a
    cluster-scoped kind. Either namespace may be `*`, for any.
    """

    reader: str
    namespace: str
    kind: str

    @classmethod
    def parse(cls, text: str) -> Grant:
        if not (found := re.fullmatch(_GRANT, text)):
            raise InlayError(
                f"--allow {text!r} is not NAMESPACE=[OTHER/]KIND[.GROUP]",
                remedy="write it as apps=infra/Service, or as apps=Node",
            )
        return cls(*found.groups(""))

    def covers(self, read: Grant) -> bool:
        return (
            self.reader in ("*", read.reader)
            and self.kind == read.kind
            and (
                self.namespace == read.namespace or (self.namespace == "*" and bool(read.namespace))
            )
        )

    def __str__(self) -> str:
        return f"{self.reader}={self.namespace}{'/' * bool(self.namespace)}{self.kind}"


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def qualified(api_version: str, kind: str) -> str:
    return ".".join(filter(None, (kind, group_of(api_version))))


def check_read(read: Grant, plural: str, grants: Iterable[Grant]) -> None:
    """Refuse a read that is not allowed. `plural` is the resource that would be asked for."""
    if plural == "secrets" and "." not in read.kind:
        raise InlayError(
            "the follower reads no Secret", remedy="name it in `valuesFrom`", public=True
        )
    if read.namespace != read.reader and not any(grant.covers(read) for grant in grants):
        place = f"in the namespace {read.namespace}" if read.namespace else "cluster-scoped"
        raise InlayError(
            f"the {read.kind} is {place}, and {read.reader} may follow only its own objects",
            remedy=f"the follower's operator can add `--allow {read}`",
            public=True,
        )
