"""A target cluster is what a run knows of the cluster that its path is built for."""

from __future__ import annotations

from collections.abc import Callable, Hashable


class TargetCluster:
    """A target cluster has a name, and the variables of the Kustomization that applies the path.

    `path` is the cluster's directory, from the repository's root, and `name` is its last part.
    `kube_config` is the `namespace/name` of the `kubeConfig` that sends the objects to a remote
    cluster, if there is one. `is_substituted` says that Flux is certain to substitute in the path.

    `variables` has each variable that is set. Its value is None if it is not known, or is in doubt.
    `fill` substitutes in a text as Flux does, and also returns whether all of it was known. What is
    not known stays as written, and a variable that is set nowhere is known only by its default.
    """

    def __init__(
        self,
        path: str,
        kube_config: str,
        variables: dict[str, str | None],
        fill: Callable[[str], tuple[str, bool]],
        *,
        is_substituted: bool,
        outside: str = "",
    ) -> None:
        self.name = path.rpartition("/")[2]
        self.path = path
        self.kube_config = kube_config
        self.variables = variables
        self.fill = fill
        self.is_substituted = is_substituted
        # This names an object that only the cluster has, and that may set any variable.
        self.outside = outside

    @property
    def key(self) -> Hashable:
        """A run cannot tell two clusters with equal keys apart."""
        variables = frozenset(self.variables.items())
        return self.path, self.kube_config, variables, self.is_substituted, self.outside
