"""This chooses the APIs that a chart is told about, when its objects are to be shown.

A chart renders other objects on a cluster that has an API, such as OpenShift's. So it is offered
only those that every cluster has, and those that the user names.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from helm_inlay.charts.render.helm import Capabilities

_BUILT_IN = (
    "apps|autoscaling|batch|policy|(admissionregistration|apiextensions|apiregistration|"
    r"certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|"
    r"rbac\.authorization|scheduling|storage)\.k8s\.io"
)
_STABLE = re.compile(rf"(({_BUILT_IN})/)?v\d+(/(?!PodSecurityPolicy)\w+)?")
_OF_KUBERNETES = re.compile(rf"({_BUILT_IN}|extensions)/")


def with_stable_apis(cluster: Capabilities, asked: Iterable[str]) -> Capabilities:
    """Add the stable, built-in APIs that templates ask about. Helm knows none of them by kind."""
    stable = filter(_STABLE.fullmatch, asked)
    return replace(cluster, api_versions=tuple(sorted({*cluster.api_versions, *stable})))


def add_ons(apis: Iterable[str]) -> list[str]:
    """Return the APIs that are not Kubernetes' own."""
    return sorted(api for api in apis if not (_STABLE.fullmatch(api) or _OF_KUBERNETES.match(api)))
