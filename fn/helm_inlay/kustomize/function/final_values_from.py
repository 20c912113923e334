"""This module predicts a release's `valuesFrom` as it will be after the later patches."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from helm_inlay.engine.stack.builder import StackBuilder
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.function.unseen_objects import UnseenObjects
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.step_effects import REFERENCES, STANDING, StepEffect, StepEffects
from helm_inlay.kustomize.model.steps import Step
from helm_inlay.model.data import MISSING, Data, Map, get
from helm_inlay.model.spec import DATA_KINDS, RELEASE_GROUP

_MOST_LISTS = 64


class FinalValuesFrom:
    """This class knows the lists that one release's `valuesFrom` may end as, and what they name."""

    def __init__(
        self, builder: StackBuilder, effects: StepEffects, unseen_objects: UnseenObjects
    ) -> None:
        self.builder = builder
        self.release = builder.release.item
        self.effects = effects
        self.unseen_objects = unseen_objects
        self.written = [reference.ref for reference in builder.references]

    @cached_property
    def named(self) -> list[tuple[Map, Item | None]]:
        """This pairs each entry so far with its object, including entries made from layers."""
        of_layers = [(e.ref.fields, e.item) for e in self.builder.results if e.ref]
        return [(each.ref, each.item) for each in self.builder.references] + of_layers

    @cached_property
    def edits(self) -> list[StepEffect]:
        """These are the effects of later steps on the release's `valuesFrom`."""
        return [t for t in self.effects.of_release(self.release) if t.what == REFERENCES]

    @cached_property
    def possible_lists(self) -> list[list[Map]] | None:
        """These are all the lists that the patches may leave, or None if that is not known."""
        if self.edits and len(self.written) != len(self.builder.release.field("valuesFrom")):
            return None  # An entry with `valuesExpr` has become a layer, so no patch will find it.
        found = []
        for steps in self.effects.step_lists:
            lists: list[list[Map]] = [self.written]
            for edit in (edit for step in steps for edit in self.edits if edit.step is step):
                edited = [_edited(entries, edit) for entries in lists]
                if None in edited or len(lists) > _MOST_LISTS:
                    return None
                skipped = [] if self._surely_applies(edit.step) else lists
                lists = [*skipped, *(entries for entries in edited if entries is not None)]
            found += lists
        return found

    def added(self) -> Iterator[tuple[Step, Map]]:
        """Yield each entry that a patch adds, with that patch."""
        for edit in self.edits:
            entries = edit.value if isinstance(edit.value, list) else [edit.value]
            yield from ((edit.step, entry) for entry in entries if _is_reference(entry))

    def is_config_map_of_the_build(self, ref: Map) -> bool | None:
        """Say whether the build supplies this entry's ConfigMap, or None if that is not known.

        Layers of priority 0 go after the last entry for which this is true.
        """
        if ref["kind"] != "ConfigMap":
            return False
        item = self.builder.host.referent(ref, self.release)
        effects = self.effects.of_object("ConfigMap", "", item.names if item else [ref["name"]])
        if item:
            return None if any(t.what == STANDING for t in effects) else not item.may_be_filled
        if self.unseen_objects.unknown_source or self.effects.may_rename:
            return None
        answers: set[bool | None] = set()
        for namespace in self.namespaces:
            declared = self.unseen_objects.declared("ConfigMap", ref["name"], namespace)
            answers |= {each.is_as_in_git or None for each in declared} or {False}
        return answers.pop() if len(answers) == 1 else None

    @cached_property
    def namespaces(self) -> set[str]:
        """These are the namespaces in which the release ends."""
        return {kinds.namespace_after(self.release.namespace, f) for f in self.effects.step_lists}

    def _surely_applies(self, step: Step) -> bool:
        sure = {"kind": "HelmRelease", "group": RELEASE_GROUP, "name": self.release.names[0]}
        return step.target is not None and step.target.items() <= sure.items()


def _edited(entries: list[Map], edit: StepEffect) -> list[Map] | None:
    """Return the list after one edit, or None if we cannot follow that edit."""
    value = edit.value
    if edit.path == () and isinstance(value, list) and all(map(_is_reference, value)):
        return value
    if edit.path == ("-",) and _is_reference(value):
        return [*entries, value]
    if value is MISSING and _only_removes(edit.step):
        if edit.path == ():
            return []
        if len(edit.path) == 1 and (index := str(edit.path[0])).isdecimal():
            return entries[: int(index)] + entries[int(index) + 1 :]
    return None


def _only_removes(step: Step) -> bool:
    """Say whether the patch is a JSON patch that has no operation but add, replace and remove."""
    return bool(step.documents) and all(
        isinstance(document, list)
        and all(get(operation, ("op",)) in ("add", "replace", "remove") for operation in document)
        for document in step.documents
    )


def _is_reference(entry: Data) -> bool:
    is_named = isinstance(get(entry, ("name",)), str) and get(entry, ("kind",)) in DATA_KINDS
    return is_named and "valuesExpr" not in entry
