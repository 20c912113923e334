"""These types say whom a live read is for, and which API server answered it."""

from __future__ import annotations

VARIABLE = "HELM_INLAY_CONTEXT"


class ReadTarget(str):
    """A target is a cluster of the fleet, or else a kubeconfig context. Its text describes it.

    `is_named` says that a spec names the context. `NO_CLUSTER` is the empty target of a read that
    asks no cluster, such as that of a Git source.
    """

    cluster: str
    context: str
    is_named: bool

    def __new__(cls, cluster: str = "", context: str = "", *, is_named: bool = False) -> ReadTarget:
        text = f"the cluster {cluster}" if cluster else context and f"the context {context!r}"
        target = super().__new__(cls, text)
        target.cluster, target.context, target.is_named = cluster, context, is_named
        return target

    @property
    def name(self) -> str:
        return self.cluster or self.context


NO_CLUSTER = ReadTarget()


class Binding:
    """A binding ties a target to the context that reaches it, and to the server that answered.

    `uid` is that of the namespace `kube-system`, or empty if the user may not get it. `server` is a
    digest of the address and the certificate authority in the kubeconfig, which every user has.
    """

    def __init__(self, target: ReadTarget, context: str, server: str, uid: str) -> None:
        self.target = target
        self.context = context
        self.server = server
        self.uid = uid

    def has_server_of(self, other: Binding) -> bool:
        """The UID decides if both have one, because a cluster may have several addresses."""
        return self.uid == other.uid if self.uid and other.uid else self.server == other.server

    def to_data(self) -> dict[str, str | bool]:
        fields: dict[str, str | bool] = {
            "cluster": self.target.cluster,
            "context": self.context,
            "named": self.target.is_named,
            "server": self.server,
            "uid": self.uid,
        }
        return {name: value for name, value in fields.items() if value}
