"""This decides whether Flux would get the same objects from a rendered path as from its source."""

from __future__ import annotations

from collections.abc import Iterable

from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.fleet.paths.ignore_rules import is_ignored
from helm_inlay.fleet.paths.path_build import PathBuild
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.inputs import KustomizeDir
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.model.data import Map, get
from helm_inlay.model.typed_fields import listed
from helm_inlay.sources.source import has_ciphertext


def why_not_exact(kustomization: FluxKustomization) -> str:
    """Say why a path must be left to Flux, wherever it would stand. Empty if it can be rendered."""
    if reason := kustomization.doubt or kustomization.path_build.unseen:
        return reason
    if kustomization.find_build_errors():
        return "this kustomize refuses a field that Flux skips"
    path_build = kustomization.path_build
    answers = path_build.builds.options.caches.table("why a path is not rebuilt alike")
    return answers.answer(path_build, lambda: _why_not_rebuilt_alike(path_build))


def are_same_objects(ones: Iterable[Item], others: Iterable[Item]) -> bool:
    def by_name(items: Iterable[Item]) -> dict[tuple[str, str], Map]:
        return {(item.group, item.label): item.data for item in items}

    return by_name(ones) == by_name(others)


def _why_not_rebuilt_alike(path_build: PathBuild) -> str:
    """Say why Flux, which builds the rendered files again, would get other objects from them."""
    top, fields = path_build.tree.top, path_build.fields or {}
    options = set(map(str, listed(top.listing, "buildMetadata"))) - {"originAnnotations"}
    if ("buildMetadata" in fields or options) and not path_build.needs_function:
        return "its buildMetadata records how Flux itself builds it"
    if file := _read_once_decrypted(path_build.tree):
        return f"Flux decrypts {file} before it builds, and the build reads its content"
    for item in path_build.built().manifests() if path_build.ignore_rules else ():
        if not item.text and is_ignored(item, path_build.ignore_rules):  # We have generated it.
            return f"Flux would not keep {item.label}, which holds values, equal to Git"
    if "targetNamespace" in fields and _may_override_namespace(top):
        items = path_build.built().manifests()
        again = {"namespace": fields["targetNamespace"]}
        if items and not are_same_objects(items, path_build.builds.driver.objects(items, again)):
            return "its path overrides the targetNamespace, which Flux would then apply again"
    return ""


def _may_override_namespace(top: KustomizeDir) -> bool:
    plugins = (step for _, steps in top.plugins.get("transformers", ()) for step in steps)
    return any(step.kind != kinds.OURS for step in plugins) or any(
        map(top.listing.get, ("replacements", "patchesJson6902", "vars"))
    )


def _read_once_decrypted(tree: KustomizeTree) -> str:
    """Name an encrypted file of a secretGenerator whose content the build uses elsewhere.

    A file that only lands in its Secret is no obstacle, as Flux can decrypt it there.
    """
    generators = [step.data for step in tree.steps_of(kinds.GENERATOR)]
    in_secrets, in_config_maps = (
        {file for data in generators if data["kind"] == kind for file in data["files"].values()}
        for kind in ("Secret", "ConfigMap")
    )
    sources = [get(step.data, ("source",)) for step in tree.steps_of(kinds.REPLACEMENT)]
    may_copy = any(node.listing.get("vars") for node in tree.top.nodes) or any(
        str(get(source, ("fieldPath",))).startswith("data")
        for source in sources
        if (get(source, ("kind",)) or "Secret") == "Secret"
    )
    read = in_secrets if may_copy else in_secrets & in_config_maps.union(tree.resources)
    found = (file for file in sorted(read - {""}) if has_ciphertext(tree.inputs.text(file)))
    return next(map(tree.name, found), "")
