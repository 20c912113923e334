"""The two files of a rendered path, and the edits that point Flux at paths that have moved."""

from __future__ import annotations

from typing import NamedTuple

from helm_inlay.fleet.applied import Applied
from helm_inlay.fleet.fields import MOVED
from helm_inlay.fleet.objects import MadeObject, Object
from helm_inlay.fleet.output_file import MARK
from helm_inlay.fleet.resource_template import fill
from helm_inlay.hosts.built import as_text
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Map

MANIFESTS = "manifests.yaml"
# With a kustomization, Flux does not also apply the paths that are nested below this one.
_KUSTOMIZATION = (
    "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [{}]\n"
)


class Repoint(NamedTuple):
    """A Kustomization whose fields are now in its path's build. Without `path`, that stays."""

    target: Object
    path: str

    def applied_to(self, spec: Map) -> Map:
        kept = {name: value for name, value in spec.items() if name not in MOVED}
        return {**kept, "path": self.path} if self.path else kept


class Serve(NamedTuple):
    """One more copy for an ArtifactGenerator's artifact."""

    target: Object
    artifact: int
    copy: Map

    def applied_to(self, spec: Map) -> Map:
        artifacts = list(spec["artifacts"])
        one = artifacts[self.artifact]
        artifacts[self.artifact] = {**one, "copy": [*one["copy"], self.copy]}
        return {**spec, "artifacts": artifacts}


Edit = Repoint | Serve


def files_for(manifests: str) -> dict[str, bytes]:
    listing = _KUSTOMIZATION.format(MANIFESTS if manifests else "")
    texts = {"kustomization.yaml": listing, **({MANIFESTS: manifests} if manifests else {})}
    return {name: (MARK + text).encode() for name, text in texts.items()}


class Rendered:
    def __init__(self) -> None:
        self._files: dict[object, dict[str, bytes]] = {}

    def files(self, applied: Applied, edits: list[Edit]) -> dict[str, bytes]:
        key = applied.built(), tuple((edit.target.raw.label, str(edit[1:])) for edit in edits)
        if key not in self._files:
            by_label: dict[str, list[Edit]] = {}
            for edit in edits:
                target = edit.target.maker if isinstance(edit.target, MadeObject) else edit.target
                by_label.setdefault(target.raw.label, []).append(edit)
            kinds = {label.partition(" ")[0] for label in by_label}
            items = [
                _edited(item, by_label[item.label])
                if item.kind in kinds and item.label in by_label
                else item
                for item in applied.built().manifests()
            ]
            self._files[key] = files_for(as_text(items))
        return self._files[key]


def _edited(item: Item, edits: list[Edit]) -> Item:
    spec = item.mapping_at("spec")
    if item.kind != "ResourceSet":
        for edit in edits:
            spec = edit.applied_to(spec)
        return Item({**item.data, "spec": spec})
    # A template becomes the objects that it makes. The operator drops those that it makes twice.
    made = [(edit.target.made, edit) for edit in edits if isinstance(edit.target, MadeObject)]
    resources = []
    for number, template in enumerate(spec["resources"]):
        if not any(one.template == number for one, _ in made):
            resources.append(template)
            continue
        seen = set()
        all_inputs: list[Map] = spec.get("inputs") or [{}]
        for index, inputs in enumerate(all_inputs):
            data = fill(template, inputs)
            for one, edit in made:
                if (one.template, one.input) == (number, index):
                    data = {**data, "spec": edit.applied_to(data["spec"])}
            if Item(data).label not in seen:
                seen.add(Item(data).label)
                resources.append(data)
    return Item({**item.data, "spec": {**spec, "resources": resources}})
