"""This module finds a context in the kubeconfig, or makes one from a pod's service account."""

from __future__ import annotations

import os
from dataclasses import dataclass

from helm_inlay.files.confined import read_text
from helm_inlay.model.caches import Caches
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.kube import kubeconfig
from helm_inlay.sources.kube.kubeconfig import Section

_POD_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


@dataclass(frozen=True)
class Context:
    """A context is a cluster, the user who logs in to it, and a default namespace."""

    name: str
    namespace: str
    cluster: Section
    user: Section

    @property
    def server(self) -> str:
        server = self.cluster.text("server").rstrip("/")
        if not server:
            raise self.cluster.error("it has no `server`", "give its URL")
        return server if "://" in server else f"http://{server}"

    @property
    def is_secure(self) -> bool:
        return self.server.lower().startswith("https://")


def find_context(name: str, caches: Caches) -> Context:
    contexts = kubeconfig.entries("context", caches)
    if name not in contexts:
        if name == kubeconfig.IN_CLUSTER:
            return _context_of_pod()
        known = ", ".join(sorted(contexts)) or "none"
        raise InlayError(f"the kubeconfig has no context {name!r} (it has: {known})", public=True)
    entry = contexts[name]
    clusters, users = kubeconfig.entries("cluster", caches), kubeconfig.entries("user", caches)
    cluster, user = entry.text("cluster"), entry.text("user")
    if cluster not in clusters:
        raise entry.error(f"there is no cluster {cluster!r}", "add its file to KUBECONFIG")
    context = Context(
        name,
        entry.text("namespace") or "default",
        clusters[cluster],
        users.get(user) or Section({}, entry.label, entry.file),
    )
    if user and user not in users and context.is_secure:
        raise entry.error(f"there is no user {user!r}", "add its file to KUBECONFIG")
    return context


def _context_of_pod() -> Context:
    host, port = (os.environ.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
    namespace_file = f"{_POD_ACCOUNT}/namespace"
    if not host or not port or not os.path.exists(namespace_file):
        raise InlayError(
            f"the context {kubeconfig.IN_CLUSTER!r} needs a pod with a service account's token",
            remedy="mount one, or set KUBECONFIG",
            public=True,
        )
    cluster = {
        "server": f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        "certificate-authority": f"{_POD_ACCOUNT}/ca.crt",
    }
    label = "the pod's service account"
    return Context(
        kubeconfig.IN_CLUSTER,
        read_text(namespace_file, namespace_file).strip() or "default",
        Section(cluster, label, _POD_ACCOUNT),
        Section({"tokenFile": f"{_POD_ACCOUNT}/token"}, label, _POD_ACCOUNT),
    )
