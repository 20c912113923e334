"""This module says how steps of kustomize may change a release's values or their sources.

For example, a patch that sets `spec.values.image.tag` has the effect `VALUES` at the path
`image.tag`. A generator with `behavior: merge` has the effect `CONTENT` on its ConfigMap.

Every answer errs towards "may". Labels and namespaces can still change, so they are not compared.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile

from helm_inlay.engine.specs.short_forms import SHORT_FORMS
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.patch_targets import Edit, Subject, edits_of, field_path, meet
from helm_inlay.kustomize.model.steps import Step, names_through
from helm_inlay.model.data import MISSING, Data, KeyPath, get, to_json
from helm_inlay.model.spec import RELEASE_GROUP
from helm_inlay.model.typed_fields import listed

# These are the things that a step may change.
VALUES = "spec.values, at the effect's path"
INLINE = "inline values that have the effect's path, or its value as text"
HELD = "the ConfigMap for what stays by reference, if it has the effect's value as text"
REFERENCES = "spec.valuesFrom, at the effect's path"
CONTENT = "what an object holds"
STANDING = "whether an object is in the build, and kept equal to Git"
LAYERS = "the stack, by a later run of the function"
ANYTHING = "anything"

FLUX_KEYS = r"kustomize\.toolkit\.fluxcd\.io(/|~1)(substitute|ssa|reconcile)|local-config"
_MARKS = (("metadata", "labels"), ("metadata", "annotations"))
_RENAMERS = ("PrefixTransformer", "SuffixTransformer", "PrefixSuffixTransformer", "HashTransformer")
HARMLESS_BUILTINS = (
    "LabelTransformer",
    "AnnotationsTransformer",
    "ReplicaCountTransformer",
    "NamespaceTransformer",
)


class StepEffect:
    """An effect is one thing that a step may change. `what` is one of the constants above.

    `value` is `MISSING` unless the step simply sets the path to it, or looks for it as text.
    """

    def __init__(self, step: Step, what: str, path: KeyPath = (), value: Data = MISSING) -> None:
        self.step = step
        self.what = what
        self.path = path
        self.value = value


class StepEffects:
    """This class finds the effects of some steps on a given object.

    `step_lists` has the steps that follow each use of a kustomization.
    """

    def __init__(self, step_lists: list[list[Step]]) -> None:
        self.step_lists = step_lists
        self.steps = list(dict.fromkeys(step for steps in step_lists for step in steps))
        self.may_rename = any(map(renames, self.steps))

    def of_release(self, release: Item) -> Iterator[StepEffect]:
        subject = self._subject("HelmRelease", RELEASE_GROUP, release.names)
        for step in self.steps:
            if _may_change_anything(step):
                yield StepEffect(step, ANYTHING)
            elif step.kind == kinds.IMAGES:
                yield from _of_images(step)
            elif step.kind == kinds.OURS and not step.generates:
                yield StepEffect(step, LAYERS)
            for edit in _edits(step, subject):
                yield from _of_release_field(step, edit)

    def of_object(self, kind: str, group: str, names: list[str]) -> Iterator[StepEffect]:
        subject = self._subject(kind, group, names)
        for step in self.steps:
            if step.kind == kinds.GENERATOR:
                if step.data["kind"] == kind and step.data.get("name") in subject.names:
                    yield StepEffect(step, CONTENT if is_plain_generator(step) else STANDING)
                continue
            edits = [edit for edit in _edits(step, subject) if not _is_mere_mark(edit.path)]
            is_patched = step.kind == kinds.PATCH and any(subject.patched_by(step))
            if (is_patched and "$patch" in step.text) or not all(map(_only_fills, edits)):
                yield StepEffect(step, STANDING)
            # A patch without a `target` fails if we drop its object.
            elif edits or (is_patched and step.target is None):
                yield StepEffect(step, CONTENT)

    def _subject(self, kind: str, group: str, names: list[str]) -> Subject:
        later = [name for steps in self.step_lists for name in names_through(names[-1], steps)]
        return (_AnyName if self.may_rename else Subject)(kind, group, [*names, *later])


class _AnyName(Subject):
    """This subject matches every name, because a later step may rename it."""

    def is_selected_by(self, target: Data) -> bool:
        return isinstance(target, dict) and super().is_selected_by({**target, "name": ""})

    def patched_by(self, step: Step) -> Iterator[tuple[int, Data]]:
        names = (get(document, ("metadata", "name")) for document in step.documents)
        self.names = [*self.names, *(name for name in names if isinstance(name, str))]
        return super().patched_by(step)


def is_plain_generator(step: Step) -> bool:
    """Say whether the generated object has data, and no mark that Flux treats specially."""
    has_data = any(map(step.data.get, ("files", "envs", "literals")))
    return has_data and not re.search(FLUX_KEYS, to_json(step.data.get("options")))


def renames(step: Step, kind: str = "") -> bool:
    """Say whether a step other than a prefix or suffix may rename an object, of `kind` if given."""

    def is_for(target: Data) -> bool:
        wanted = get(target, ("kind",))
        return not (kind and isinstance(wanted, str) and wanted.isalnum() and wanted != kind)

    def is_name(path: KeyPath) -> bool:
        return meet(path, ("metadata", "name"))

    if step.kind == kinds.PATCH:
        operations = (document for document in step.documents if isinstance(document, list))
        writes_name = any(is_name(edit.path) for each in operations for edit in edits_of(each))
        return bool(step.data.get("options") or writes_name) and is_for(step.target)
    if step.kind == kinds.REPLACEMENT:
        return any(
            is_name(field_path(str(path))) and is_for(get(target, ("select",)))
            for target in listed(step.data, "targets")
            for path in listed(target, "fieldPaths") or ["metadata.name"]
        )
    return step.kind == kinds.BUILTIN and get(step.data, ("kind",)) in _RENAMERS


def spec_path(text: Data) -> KeyPath:
    """Split a field spec's path, such as `a/b[]/c`, into its keys."""
    return tuple(step.removesuffix("[]") for step in str(text).split("/"))


def _edits(step: Step, subject: Subject) -> Iterator[Edit]:
    """Yield the fields of this object that a step writes or reads."""
    if step.kind == kinds.PATCH:
        for _, document in subject.patched_by(step):
            yield from edits_of(document)
            if step.data.get("options"):
                yield Edit(("metadata", "name"))
    elif step.kind == kinds.REPLACEMENT:
        if subject.is_selected_by(source := get(step.data, ("source",))):
            yield Edit(field_path(str(source.get("fieldPath") or "kind")), _SOME_TEXT)
        yield from (Edit(path, _SOME_TEXT) for path, _ in subject.replaced_by(step))
    elif step.kind in (kinds.BUILTIN, kinds.MARKS):
        yield from (Edit(path) for path in _own_paths(step) if path[0] != "metadata")


# A replacement leaves some value in its field, of a type that we do not know.
_SOME_TEXT = object()


def _own_paths(step: Step) -> Iterator[KeyPath]:
    """Yield the paths of the field specs in a step's configuration."""
    return map(spec_path, re.findall(r'"path":"([^"]*)"', to_json(step.data)))


def _may_change_anything(step: Step) -> bool:
    if step.generates:
        return False
    if step.kind == kinds.BUILTIN and get(step.data, ("kind",)) not in HARMLESS_BUILTINS:
        return True
    if step.kind in (kinds.MARKS, kinds.BUILTIN):
        return bool(re.search(FLUX_KEYS, to_json(step.data)))
    # We cannot follow a patch that is remote, does not parse, or is a List.
    if step.kind == kinds.PATCH:
        lists = (str(get(document, ("kind",))).endswith("List") for document in step.documents)
        return not step.documents or any(lists)
    return step.kind in (kinds.FOREIGN, kinds.UNREAD)


def _of_images(step: Step) -> Iterator[StepEffect]:
    """Yield the effects of `images`, which finds `containers` and `initContainers` anywhere."""
    yield StepEffect(step, INLINE, value='ontainers":')
    for path in _own_paths(step):
        if path[:2] == ("spec", "values"):
            yield StepEffect(step, INLINE, path[2:])


def _of_release_field(step: Step, edit: Edit) -> Iterator[StepEffect]:
    path = edit.path
    if any(meet(path, ("spec", field)) for field in SHORT_FORMS):
        yield StepEffect(step, ANYTHING)
    elif path[:2] == ("spec", "valuesFrom"):
        yield StepEffect(step, REFERENCES, path[2:], edit.value)
    elif path[:2] == ("spec", "values"):
        known = tuple(takewhile(lambda key: key != "*", path[2:]))
        yield StepEffect(step, VALUES, known, edit.value if known == path[2:] else MISSING)
    elif path[0] == "metadata" and not _is_mere_mark(path):
        yield StepEffect(step, ANYTHING)


def _is_mere_mark(path: KeyPath) -> bool:
    """Say whether the path is that of one label or annotation that means nothing to Flux."""
    return len(path) > 2 and path[:2] in _MARKS and not re.search(FLUX_KEYS, str(path[2]))


def _only_fills(edit: Edit) -> bool:
    """Say whether the object keeps its identity after the edit, and still has data."""
    is_data = edit.path[:1] not in ((), ("metadata",), ("*",))
    return is_data and edit.value is not MISSING and edit.value not in (None, {})
