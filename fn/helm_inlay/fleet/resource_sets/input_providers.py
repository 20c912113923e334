"""A ResourceSetInputProvider of a cluster, as far as Git tells what it exports."""

from __future__ import annotations

from typing import NamedTuple

from helm_inlay.model.data import Data, Map

OPERATOR_GROUP = "fluxcd.controlplane.io"
PROVIDER = "ResourceSetInputProvider"


class Values(NamedTuple):
    """A provider's `defaultValues`, with the variables whose placeholders are still in them."""

    data: Data
    unknown: frozenset[str] = frozenset()


class Provider(NamedTuple):
    """One provider. It is plain data, so that two walks of a cluster can compare theirs."""

    name: str
    namespace: str
    labels: Map
    shown: Values
    sure: Values  # with the placeholder of each variable that something outside may override
    problem: str = ""  # why Git does not tell what it exports
    may_be_copied: bool = True  # whether its values may be written into a set in its stead
    owner: str = ""  # the Kustomization that applies it
    kube_config: str = ""
