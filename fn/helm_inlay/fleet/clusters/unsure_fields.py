"""These functions say why Flux may build a Kustomization with other fields than those we see.

For example, one of its patches has a variable that a Secret of the cluster may override.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from helm_inlay.fleet.clusters.cluster import EntryPoint, path_of
from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject, FluxKustomization
from helm_inlay.fleet.paths.flux_edits import BUILD_FIELDS, build_fields
from helm_inlay.krm.item import Item
from helm_inlay.model.data import get, to_json
from helm_inlay.model.flux_fields import why_not_understood
from helm_inlay.model.typed_fields import listed
from helm_inlay.sources.source import has_ciphertext

_UNSETTLED = "a variable that the repository does not settle"


class Doubt(NamedTuple):
    """A doubt is a reason why Flux's objects may differ from ours. An empty reason means none.

    `kinds` are the kinds of object that it can affect, or None if it can affect any.
    """

    reason: str = ""
    kinds: frozenset[str] | None = None


def why_path_is_unknown(declared: ClusterObject, *, is_there: bool) -> str:
    """Say why a Kustomization's `path` cannot be followed.

    If the cluster may override a variable in it, it is still followed as long as it exists.
    """
    path = path_of(declared.item)
    if has_ciphertext(str(declared.spec.get("path"))):
        return "its path is encrypted"
    is_doubted = not declared.is_sure("spec", "path") or (
        "${" in path and declared.kustomization.may_alter("Kustomization")
    )
    if is_doubted and (declared.shown.is_unknown(path) or not is_there):
        return f"its path has {_UNSETTLED}"
    return ""


def doubt_about(declared: ClusterObject) -> Doubt:
    if declared.kustomization.may_alter("Kustomization"):
        return Doubt(f"{declared.kustomization.label}, which declares it, may change it")
    return _about_fields(declared, ("path", "sourceRef", "ignore", *BUILD_FIELDS))


def doubt_about_source(source: Item) -> Doubt:
    """A source or an ArtifactGenerator with an unknown field may serve other files than we see."""
    if unknown := why_not_understood(source.kind, source.data.get("spec")):
        return Doubt(f"{source.label} has {unknown}")
    return Doubt()


def doubt_about_root(root: FluxKustomization, entry: EntryPoint) -> Doubt:
    """This leaves out `path`, which for a cluster's own Kustomization is known already."""
    if root.declared:
        return _about_fields(root.declared, ("ignore", *BUILD_FIELDS))
    if "${" in to_json(root.path_build.fields):
        return Doubt(f"the patches of its FluxInstance have {_UNSETTLED}")
    return Doubt(entry.doubt)


def _about_fields(declared: ClusterObject, names: tuple[str, ...]) -> Doubt:
    if unknown := why_not_understood("Kustomization", declared.spec):
        return Doubt(f"it has {unknown}")
    if has_ciphertext(to_json(build_fields(declared.spec))):
        return Doubt("its fields are encrypted")
    unsure = [name for name in names if not declared.is_sure("spec", name)]
    if not unsure:
        return Doubt()
    verb = "have" if unsure[0].endswith("s") else "has"
    kinds = _kinds_of_unsure_patches(declared) if unsure == ["patches"] else None
    return Doubt(f"its {unsure[0]} {verb} {_UNSETTLED}", kinds)


def _kinds_of_unsure_patches(declared: ClusterObject) -> frozenset[str] | None:
    sure = declared.sure
    patches = [p for p in listed(sure.item.data.get("spec"), "patches") if sure.is_unknown(p)]
    kinds = [get(patch, ("target", "kind")) for patch in patches]
    if kinds and all(isinstance(kind, str) and re.fullmatch(r"\w+", kind) for kind in kinds):
        return frozenset(map(str, kinds))
    return None
