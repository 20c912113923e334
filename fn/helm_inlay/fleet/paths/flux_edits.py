"""Flux writes a Kustomization's fields into the kustomization.yaml of its path, and so does this.

For example, `targetNamespace` replaces the file's `namespace`, and the entries of `patches` go
after the file's own.
"""

from __future__ import annotations

from helm_inlay.files.paths import is_within, join
from helm_inlay.fleet.paths.ignore_rules import rules_of
from helm_inlay.kustomize.model.inputs import Inputs, KustomizeDir
from helm_inlay.kustomize.model.steps import FIELDS
from helm_inlay.model.data import Data, KeyPath, Map, get
from helm_inlay.model.flux_fields import BUILD, fields_that_mean
from helm_inlay.model.typed_fields import field, items, listed
from helm_inlay.yamlio.scalars import key_text

BUILD_FIELDS = fields_that_mean("Kustomization", BUILD)
# Flux would apply these fields to a rendered path a second time, and after the inlining. So we
# apply them in our build, and the rendered Kustomization loses them.
# `targetNamespace` is applied in the build too, but stays: applying it twice changes nothing.
MOVED = ("patches", "components", "ignoreMissingComponents", "images", "namePrefix", "nameSuffix")
_REPLACED = {"namespace": "targetNamespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix"}
_TARGET = ("group", "version", "kind", "name", "namespace", "labelSelector", "annotationSelector")
_RENAMES = ("namespace", "namePrefix", "nameSuffix")
_IMAGE = ("name", "newName", "newTag", "digest")


def build_fields(spec: Map) -> Map:
    """Return the fields of a Kustomization on which the build of its path depends."""
    fields = {name: spec.get(name) for name in BUILD_FIELDS} | {"ignore": rules_of(spec)}
    return {name: value for name, value in fields.items() if value}


def as_flux_edits(inputs: Inputs, plain: KustomizeDir, fields: Map) -> KustomizeDir:
    """Return the path's own kustomization with the fields added.

    An overlay around the path would not do, as it would apply them in another order than Flux.
    """
    listing = _as_flux_reads(plain.listing)
    if not fields and listing == plain.listing and listing.get("resources"):
        return plain
    node = KustomizeDir(plain.directory, plain.file, listing)
    node.is_edited, node.gaps = True, [gap for gap in plain.gaps if not plain.file]
    node.problems = [] if plain.listing else plain.problems

    def add(name: str, entry: Data, source: KeyPath) -> None:
        listing[name] = [*listed(listing, name), entry]
        node.from_flux[name, len(listing[name]) - 1] = ("spec", *source)

    for name, theirs in _REPLACED.items():
        if value := field(fields, theirs, str):
            listing[name], node.from_flux[name,] = value, ("spec", theirs)
    makes_releases = any(get(step.data, ("spec", "release")) for step in plain.transforming)
    patches = [_patch(patch, aimed=makes_releases) for patch in items(fields, "patches", dict)]
    for index, patch in enumerate(patches):
        add("patches", patch, ("patches", index))
    for index, name in enumerate(items(fields, "components", str)):
        if not fields.get("ignoreMissingComponents") or _may_exist(inputs, plain, name):
            add("components", name, ("components", index))
    images = [_only(image, _IMAGE) for image in items(fields, "images", dict)]
    for index, image in enumerate(images):
        if (own := _same_image(listing, image)) is None:
            add("images", image, ("images", index))
        else:
            listing["images"] = [*listing["images"]]
            listing["images"][own] = _merged(listing["images"][own], image)
            node.from_flux["images", own] = ("spec", "images", index)
    for_any = {
        **{name: listing[name] for name in _RENAMES if (name,) in node.from_flux},
        "patches": [patch for patch in patches if "target" in patch],
        "images": images,
    }
    node.flux_fields = {name: value for name, value in for_any.items() if value}
    return inputs.filled(node)


def why_versions_differ(plain: KustomizeDir, fields: Map) -> str:
    """Say why different versions of Flux would build this path differently, if they would.

    Since kustomize-controller 1.9.4 an `images` entry merges by field. Before, it replaced the
    whole entry.
    """
    listing = _as_flux_reads(plain.listing)
    for image in (_only(image, _IMAGE) for image in items(fields, "images", dict)):
        own = _same_image(listing, image)
        if own is not None and _merged(listing["images"][own], image) != image:
            return (
                f"both it and its path set the image {image.get('name')}, which versions of Flux "
                "combine differently"
            )
        listing["images"] = [*listed(listing, "images"), image]
    if fields.keys() & {"patchesStrategicMerge", "patchesJson6902"}:
        return "it has patches of a form that only old versions of Flux apply"
    return ""


def _may_exist(inputs: Inputs, node: KustomizeDir, name: str) -> bool:
    files, path = inputs.files, join(node.directory, name)
    return files.is_dir(path) or any(is_within(path, gap.path) for gap in files.gaps)


def _as_flux_reads(listing: Map) -> Map:
    """Flux skips a field that it does not know, and takes a number for the text that it needs."""
    known = {name: value for name, value in listing.items() if name in FIELDS}
    for name in known.keys() & {"namespace", "namePrefix", "nameSuffix"}:
        known[name] = _as_text(known[name])
    for name in known.keys() & {"commonLabels", "commonAnnotations"}:
        if isinstance(known[name], dict):
            known[name] = {key: _as_text(value) for key, value in known[name].items()}
    if images := [image for image in listed(known, "images") if isinstance(image, dict)]:
        known["images"] = [{k: _as_text(v) for k, v in image.items()} for image in images]
    return known


def _as_text(value: Data) -> Data:
    return key_text(value) if isinstance(value, int | float) else value


def _patch(patch: Map, *, aimed: bool) -> Map:
    """With `aimed`, a patch of a HelmRelease gets a target if it has none.

    One without a target fails if its release is missing, and a spec may not have made that yet.
    """
    made = {"patch": field(patch, "patch", str)}
    if isinstance(target := patch.get("target"), dict):
        return {**made, "target": _only(target, _TARGET)}
    if aimed:
        from helm_inlay.yamlio.load import Reader

        documents = list(Reader(made["patch"], "a patch").documents())
        if len(documents) == 1 and get(documents[0], ("kind",)) == "HelmRelease":
            name = _only(documents[0].get("metadata") or {}, ("name", "namespace"))
            return {**made, "target": {"kind": "HelmRelease", **name}}
    return made


def _only(entry: Map, names: tuple[str, ...]) -> Map:
    return {name: entry[name] for name in names if entry.get(name)}


def _same_image(listing: Map, image: Map) -> int | None:
    names = [get(own, ("name",)) for own in listed(listing, "images")]
    return names.index(image["name"]) if image.get("name") in names else None


def _merged(own: Map, image: Map) -> Map:
    replaced = ("newTag", "digest") if image.keys() & {"newTag", "digest"} else ()
    return {**{name: value for name, value in own.items() if name not in replaced}, **image}
