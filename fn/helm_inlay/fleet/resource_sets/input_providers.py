"""These types describe a ResourceSetInputProvider. `clusters/providers.py` fills them in."""

from __future__ import annotations

from typing import NamedTuple

from helm_inlay.model.data import Data, Map

OPERATOR_GROUP = "fluxcd.controlplane.io"
PROVIDER = "ResourceSetInputProvider"


class Values(NamedTuple):
    """These are a provider's `defaultValues`, in which `unknown` variables stay as written."""

    data: Data
    unknown: frozenset[str] = frozenset()


class Provider(NamedTuple):
    """A provider supplies inputs to ResourceSets.

    It is plain data, so that two walks of a cluster can tell whether they found the same ones.
    """

    name: str
    namespace: str
    labels: Map
    shown: Values
    sure: Values  # Here a variable that the cluster may override stays as written.
    problem: str = ""  # This says why Git does not tell what it exports.
    may_be_copied: bool = True  # If so, the rendered tree may write its values into a ResourceSet.
    owner: str = ""  # This is the Kustomization that applies it.
    kube_config: str = ""
