"""This does to Helm's output what helm-controller does before it applies a release.

It runs each of `spec.postRenderers` with the real kustomize, and then sets `commonMetadata` and the
labels that name the HelmRelease. helm-controller sets those with kustomize's library, so what that
library refuses fails in every release, even in one without post-renderers.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from helm_inlay.charts.render.install import PostRendering
from helm_inlay.kustomize.build.process import Buildable, Kustomize, KustomizeFailedError
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, get
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import listed
from helm_inlay.views.diff.concealed import conceal
from helm_inlay.yamlio.dump import dump
from helm_inlay.yamlio.load import Reader

HOOK = "helm.sh/hook"
# Helm uses this annotation to carry each object's template through a post-renderer.
_TEMPLATE = "postrenderer.helm.sh/postrender-filename"


class ChartObject(NamedTuple):
    """This is one object of a release. `template` is its file, such as `shop/templates/a.yaml`.

    If one of its maps has a key twice, that is `repeated_key`, and `text` is what Helm printed.
    """

    template: str
    data: Map
    repeated_key: str = ""
    text: str = ""

    @property
    def name(self) -> str:
        return str(_present(get(self.data, ("metadata", "name"))) or "")

    @property
    def label(self) -> str:
        return f"{self.data.get('kind') or 'an object'} {self.name}".strip()

    @property
    def hooks(self) -> list[str]:
        """These are the events on which Helm applies it. An ordinary object has none."""
        events = _present(get(self.data, ("metadata", "annotations", HOOK)))
        return [event.strip().lower() for event in str(events).split(",")] if events else []

    @property
    def is_test(self) -> bool:
        return bool(self.hooks) and all(event.startswith("test") for event in self.hooks)


def _present(value: Data) -> Data:
    return None if value is MISSING else value


class RefusedError(InlayError):
    """helm-controller cannot render the release.

    `template` is the file at fault, if one is. `field` is the path in the HelmRelease of the
    post-renderer that fails, if one does.
    """

    def __init__(self, reason: str, template: str = "", field: KeyPath = ()) -> None:
        super().__init__(reason)
        self.template = template
        self.field = field


def post_rendered(objects: list[ChartObject], steps: PostRendering) -> list[ChartObject]:
    """Post-render one stream of objects. Raises `RefusedError`."""
    objects = [item for each in objects for item in _items_of(each)]
    _check_identities(objects)
    for index, post_renderer in enumerate(steps.post_renderers):
        if objects and isinstance(edits := get(post_renderer, ("kustomize",)), dict):
            objects = _kustomized(objects, edits, ("spec", "postRenderers", index))
    _check_keys(objects)  # A post-renderer may have removed the object that repeats a key.
    labels = steps.labels | steps.origin_labels
    return [
        with_metadata(with_metadata(each, "labels", labels), "annotations", steps.annotations)
        for each in objects
    ]


def with_metadata(one: ChartObject, field: str, added: Map) -> ChartObject:
    """Add labels or annotations to an object."""
    if not added:
        return one
    metadata = one.data["metadata"]
    present = metadata.get(field) or {}
    if not isinstance(present, dict):
        reason = f"{one.template}: metadata.{field} of {one.label} is not a map"
        raise RefusedError(reason, one.template)
    return one._replace(data={**one.data, "metadata": {**metadata, field: present | added}})


def _items_of(one: ChartObject) -> list[ChartObject]:
    if not (str(one.data.get("kind")).endswith("List") and "items" in one.data):
        return [one]
    items = (one._replace(data=item) for item in listed(one.data, "items") if item)
    return [inner for item in items if isinstance(item.data, dict) for inner in _items_of(item)]


def _check_keys(objects: list[ChartObject]) -> None:
    for one in objects:
        if one.repeated_key:
            reason = f"{one.label} has the key {one.repeated_key} twice, which Flux refuses"
            raise RefusedError(f"{one.template}: {reason}", one.template)


def _check_identities(objects: list[ChartObject]) -> None:
    seen: set[tuple[str, ...]] = set()
    for one in objects:
        if not one.data.get("kind") or not one.name:
            missing = "metadata.name" if one.data.get("kind") else "kind"
            reason = f"{one.template}: {one.label} has no {missing}, which Flux refuses"
            raise RefusedError(reason, one.template)
        namespace = one.data["metadata"].get("namespace") or "default"
        identity = str(one.data.get("apiVersion")), one.label, str(namespace)
        if identity in seen:
            reason = f"{one.template}: {one.label} is rendered twice, which Flux refuses"
            raise RefusedError(reason, one.template)
        seen.add(identity)


@dataclass(frozen=True)
class _Kustomization(Buildable):
    """This is the kustomization that helm-controller writes for one post-renderer."""

    objects: list[ChartObject]
    edits: Map

    def write(self, folder: str) -> str:
        content = {
            "resources": ["helm-output.yaml"],
            "sortOptions": {"order": "fifo"},
            "patches": _only(listed(self.edits, "patches"), "patch", "target"),
            "images": _only(listed(self.edits, "images"), "name", "newName", "newTag", "digest"),
        }
        marked = (with_metadata(o, "annotations", {_TEMPLATE: o.template}) for o in self.objects)
        Path(folder).mkdir()
        Path(folder, "kustomization.yaml").write_text(json.dumps(content, ensure_ascii=False))
        texts = (one.text or dump(one.data) for one in marked)
        Path(folder, "helm-output.yaml").write_text("---\n".join(texts))
        return folder


def _only(entries: list[Data], *fields: str) -> list[Map]:
    """Keep the fields that a HelmRelease can hold. Others, such as `path`, would read files."""
    maps = (entry for entry in entries if isinstance(entry, dict))
    return [{field: entry[field] for field in fields if field in entry} for entry in maps]


def _kustomized(objects: list[ChartObject], edits: Map, field: KeyPath) -> list[ChartObject]:
    try:
        with Kustomize() as kustomize:
            output = kustomize.build(_Kustomization(objects, edits))
    except KustomizeFailedError as failure:
        if "already defined" in failure.said:
            _check_keys(objects)
        said = failure.said.replace(f"{failure.folder}/", "").rpartition("Error: ")[2]
        if conceal([edits, said]) != [edits, said]:
            said = "kustomize's message is not shown, as it may quote a Secret or a patch of one"
        reason = f"the post-renderer fails: {' '.join(said.split())}"
        raise RefusedError(reason, field=field) from None
    result = []
    for data in filter(None, Reader(output, "the post-renderer's output").documents()):
        annotations = data["metadata"].get("annotations") or {}
        result.append(ChartObject(annotations.pop(_TEMPLATE, ""), data))
        if not annotations:
            data["metadata"].pop("annotations", None)
    return result
