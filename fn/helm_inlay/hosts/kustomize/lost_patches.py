"""Catch an overlay's patch of a ConfigMap that a base's run has consumed.

kustomize lets a patch with a `target` match nothing, so the chart would silently lack its values.
"""

from __future__ import annotations

import os

from helm_inlay.engine.specs.targets import Selection
from helm_inlay.hosts.kustomize.kustomizations import kustomization_of, recent_patch_targets
from helm_inlay.krm.package import Package
from helm_inlay.model.errors import InlayError

_FIELDS = ("kind", "name", "namespace", "labelSelector", "annotationSelector")


def refuse_lost_patches(package: Package) -> None:
    here = os.getcwd()  # not the host's directory: the wrapper of `build` has patches too
    for target in recent_patch_targets(here, kustomization_of(here)):
        kind, name, namespace, labels, annotations = (str(target.get(f) or "") for f in _FIELDS)
        if kind not in ("", "ConfigMap") or not (name or labels or annotations):
            continue
        candidates = package.of_kind(kind, "") if kind else package.remaining()
        found = list(filter(Selection(name, namespace, labels, annotations).holds, candidates))
        if found and all(item.record and item.kind == "ConfigMap" for item in found):
            raise InlayError(
                f"a patch is aimed at {found[0].label}, which an earlier run has inlined and "
                "dropped",
                remedy="add a layer instead, or run the function only after the patch",
            )
