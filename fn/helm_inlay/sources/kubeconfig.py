"""Which cluster a live read goes to. The current context is never used: it is too easily wrong."""

from __future__ import annotations

import os
from functools import cache

from helm_inlay.model.data import get
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.sources.files import read_text
from helm_inlay.yamlio.load import load_one

VARIABLE = "HELM_INLAY_CONTEXT"
IN_CLUSTER = "in-cluster"


def paths() -> str:
    return os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")


@cache
def contexts() -> dict[str, str]:
    """Each context's default namespace. A locked build must not load the client for this."""
    found: dict[str, str] = {}
    for path in filter(os.path.isfile, paths().split(os.pathsep)):
        try:
            listed = get(load_one(read_text(path, path), path), ("contexts",))
        except AbsentError:
            continue
        for entry in listed if isinstance(listed, list) else []:
            namespace = get(entry, ("context", "namespace"))
            found.setdefault(
                str(get(entry, ("name",))), namespace if isinstance(namespace, str) else ""
            )
    return found


def choose_context(named: str, locked: set[str]) -> str:
    """`named` is the spec's context, and `locked` are those that the lock has reads for."""
    from_environment = os.environ.get(VARIABLE, "")
    if named and from_environment and named != from_environment:
        raise InlayError(
            f"spec.context is {named!r} but {VARIABLE} is {from_environment!r}",
            remedy="unset one",
            public=True,
        )
    if named or from_environment:
        return named or from_environment
    known = set(contexts()) or locked
    if len(known) == 1:
        return next(iter(known))
    if not contexts() and "KUBERNETES_SERVICE_HOST" in os.environ:
        return IN_CLUSTER
    if known:
        problem = (
            f"there are several contexts ({', '.join(sorted(known))}); "
            f"name one in spec.context or {VARIABLE}"
        )
    else:
        problem = (
            "a live read needs a cluster, but there is no kubeconfig context and this is not a "
            "pod; set KUBECONFIG, or run `helm-inlay lock` where the cluster can be reached"
        )
    raise InlayError(problem, public=True)
