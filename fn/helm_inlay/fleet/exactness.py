"""Whether a path's rendered objects would be exactly those that Flux builds from its files."""

from __future__ import annotations

from helm_inlay.fleet.applied import Applied
from helm_inlay.hosts.kustomize import steps as kinds
from helm_inlay.model.data import to_json

_AFTER_THE_NAMESPACE = ("replacements", "patchesJson6902", "transformers", "vars")


def why_not_exact(applied: Applied) -> str:
    recipe = applied.recipe
    if reason := applied.doubt or recipe.unseen:
        return reason
    if applied.errors:
        return "this kustomize refuses a field that Flux skips"
    if recipe.needs_function:
        return ""
    listing, fields = recipe.tree.top.listing, recipe.fields or {}
    if "buildMetadata" in fields or {*kinds.listed(listing, "buildMetadata")} - {
        "originAnnotations"
    }:
        return "its buildMetadata records how Flux itself builds it"
    if "targetNamespace" in fields and any(map(listing.get, _AFTER_THE_NAMESPACE)):
        items = applied.built().items
        again = items and recipe.builds.driver.objects(
            items, {"namespace": fields["targetNamespace"]}
        )
        if sorted(to_json(item.data) for item in again) != sorted(
            to_json(item.data) for item in items
        ):
            return "its path overrides the targetNamespace, which Flux would then apply again"
    return ""
