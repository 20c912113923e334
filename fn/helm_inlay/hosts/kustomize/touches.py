"""How the steps that kustomize has yet to take may change a release's values or their sources.

Every answer errs towards "may": labels and namespaces can still change, so they are not compared.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from helm_inlay.hosts.kustomize import steps as kinds
from helm_inlay.hosts.kustomize.inputs import Node
from helm_inlay.hosts.kustomize.selecting import Subject, field_path, meet, written_paths
from helm_inlay.hosts.kustomize.steps import Step, names_through
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath, get, to_json
from helm_inlay.model.spec import RELEASE_GROUP

# What a step may change. Of a release: a top-level key of `spec.values`, or one of these.
ANY_VALUE, REFERENCES, ADDS_SECRET = "any value", "references", "a Secret at the end"
NAME, TREATMENT, LAYERS, CONTENT = "name", "how Flux treats it", "further layers", "content"

_LISTS = ("valuesFrom", "valuesFiles", "valuesFromResource")
_FLUX_KEYS = r"kustomize\.toolkit\.fluxcd\.io(/|~1)(substitute|ssa|reconcile)|local-config"
_RENAMERS = ("PrefixTransformer", "SuffixTransformer", "PrefixSuffixTransformer", "HashTransformer")
_HARMLESS = (
    "LabelTransformer",
    "AnnotationsTransformer",
    "ReplicaCountTransformer",
    "NamespaceTransformer",
)


class Touch:
    """`key` is the top-level key of `spec.values`, if only one is touched."""

    def __init__(self, step: Step, what: str, key: str | None = None) -> None:
        self.step = step
        self.what = what
        self.key = key


class Touches:
    def __init__(self, futures: list[list[Step]]) -> None:
        self.futures = futures
        self.steps = list(dict.fromkeys(step for future in futures for step in future))
        self._may_rename = any(map(renames, self.steps))

    def of_release(self, release: Item, *, has_containers: bool) -> Iterator[Touch]:
        subject = self._subject("HelmRelease", RELEASE_GROUP, release.names)
        for step in self.steps:
            yield from _of_anything(step)
            if step.kind == kinds.IMAGES and has_containers:
                yield Touch(step, ANY_VALUE)
            elif step.kind == kinds.OURS and get(step.data, ("spec",)) and not step.generates:
                yield Touch(step, LAYERS)
            elif _appends_secrets(step, subject):
                yield Touch(step, ADDS_SECRET)
            else:
                for path in _paths(step, subject):
                    yield from _in_release(step, path)

    def of_object(self, kind: str, group: str, names: list[str]) -> Iterator[Touch]:
        subject = self._subject(kind, group, names)
        for step in self.steps:
            if step.kind == kinds.GENERATOR:
                if step.data["kind"] == kind and step.data.get("name") in subject.names:
                    yield Touch(step, CONTENT)
            elif step.kind == kinds.PATCH and any(subject.patched_by(step)):
                # A patch without a target fails if its object is gone.
                paths = [path for path in _paths(step, subject) if not _is_mere_mark(path)]
                if paths or step.target is None or "$patch" in step.text:
                    yield Touch(step, CONTENT)
            elif any(not _is_mere_mark(path) for path in _paths(step, subject)):
                yield Touch(step, CONTENT)

    def _subject(self, kind: str, group: str, names: list[str]) -> Subject:
        later = [name for future in self.futures for name in names_through(names[-1], future)]
        subject = Subject(kind, group, [*names, *later])
        return _Anyone(kind, group, subject.names) if self._may_rename else subject


def steps_since_a_run(node: Node, config: Item | None) -> list[Step]:
    """The patches and the like between this run and the earlier ones, as far as they are seen."""
    ours = [index for index, step in enumerate(node.steps) if step.kind == kinds.OURS]
    mine = [i for i in ours if config and Item(node.steps[i].data).name == config.name]
    end = mine[-1] if mine else len(node.steps)
    earlier = [index for index in ours if index < end and not node.steps[index].generates]
    steps = node.steps[earlier[-1] + 1 if earlier else 0 : end]
    for base in () if earlier else node.bases:
        steps += steps_since_a_run(base, None)
    return [step for step in steps if step.kind != kinds.FOREIGN]


class _Anyone(Subject):
    """An object that may come to have any name."""

    def is_selected_by(self, target: Data) -> bool:
        return isinstance(target, dict) and super().is_selected_by({**target, "name": ""})

    def patched_by(self, step: Step) -> Iterator[tuple[int, Data]]:
        names = (get(document, ("metadata", "name")) for document in step.documents)
        self.names = [*self.names, *(name for name in names if isinstance(name, str))]
        return super().patched_by(step)


def _paths(step: Step, subject: Subject) -> list[KeyPath]:
    """The fields of this object that a step writes or reads."""
    if step.kind == kinds.PATCH:
        documents = [document for _, document in subject.patched_by(step)]
        named = [("metadata", "name")] if documents and step.data.get("options") else []
        return [*named, *(path for document in documents for path in written_paths(document))]
    if step.kind == kinds.REPLACEMENT:
        source = get(step.data, ("source",))
        read = (
            [field_path(str(source.get("fieldPath") or "kind"))]
            if subject.is_selected_by(source)
            else []
        )
        return [*read, *(path for path, _ in subject.replaced_by(step))]
    if step.kind in (kinds.BUILTIN, kinds.MARKS):
        paths = re.findall(r'"path":"([^"]*)"', to_json(step.data))
        return [tuple(path.split("/")) for path in paths if not path.startswith("metadata/")]
    return []


def _of_anything(step: Step) -> Iterator[Touch]:
    kind = get(step.data, ("kind",))
    if step.kind == kinds.BUILTIN and kind in _RENAMERS:
        yield Touch(step, NAME)
    elif (step.kind == kinds.BUILTIN and kind not in _HARMLESS) or step.kind == kinds.FOREIGN:
        if not step.generates:
            yield Touch(step, REFERENCES)
    elif step.kind in (kinds.MARKS, kinds.BUILTIN) and re.search(_FLUX_KEYS, to_json(step.data)):
        yield Touch(step, TREATMENT)


def _in_release(step: Step, path: KeyPath) -> Iterator[Touch]:
    if any(meet(path, ("spec", field)) for field in _LISTS):
        yield Touch(step, REFERENCES)
    elif meet(path, ("spec", "values")):
        yield Touch(step, ANY_VALUE, str(path[2]) if path[2:] and path[2] != "*" else None)
    elif path[:1] == ("metadata",) and not _is_mere_mark(path):
        yield Touch(step, TREATMENT if path[1:2] in (("labels",), ("annotations",)) else NAME)


def _is_mere_mark(path: KeyPath) -> bool:
    """Whether it sets one label or annotation that means nothing to Flux."""
    is_mark = len(path) > 2 and path[:2] in (("metadata", "labels"), ("metadata", "annotations"))
    return is_mark and not re.search(_FLUX_KEYS, str(path[2]))


def _appends_secrets(step: Step, subject: Subject) -> bool:
    documents = [d for _, d in subject.patched_by(step)] if step.kind == kinds.PATCH else []
    return bool(documents) and all(
        isinstance(document, list)
        and all(
            (get(op, ("op",)), get(op, ("path",)), get(op, ("value", "kind")))
            == ("add", "/spec/valuesFrom/-", "Secret")
            for op in document
        )
        for document in documents
    )


def renames(step: Step, kind: str = "") -> bool:
    """Whether a step other than a prefix or suffix may rename an object, of this kind if given."""

    def is_for(target: Data) -> bool:
        wanted = get(target, ("kind",))
        return not (kind and isinstance(wanted, str) and wanted.isalnum() and wanted != kind)

    if step.kind == kinds.PATCH:
        paths = [path for d in step.documents if isinstance(d, list) for path in written_paths(d)]
        may = step.data.get("options") or any(meet(path, ("metadata", "name")) for path in paths)
        return bool(may) and is_for(step.target)
    if step.kind == kinds.REPLACEMENT:
        return any(
            meet(field_path(str(path)), ("metadata", "name")) and is_for(get(target, ("select",)))
            for target in kinds.listed(step.data, "targets")
            for path in kinds.listed(target, "fieldPaths") or ["metadata.name"]
        )
    return step.kind == kinds.BUILTIN and get(step.data, ("kind",)) in _RENAMERS
