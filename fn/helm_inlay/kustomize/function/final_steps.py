"""This module finds the effects of what kustomize does after even the outermost function.

At that point it fills in `vars`, and updates the fields that `configurations` name.
"""

from __future__ import annotations

from collections.abc import Iterator

from helm_inlay.engine.stack.builder import StackBuilder
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.model import step_effects as may
from helm_inlay.kustomize.model.step_effects import StepEffect
from helm_inlay.kustomize.model.steps import FieldRef, Step
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.model.data import get
from helm_inlay.model.spec import DATA_KINDS
from helm_inlay.model.typed_fields import listed

AT_THE_END = "at the end"  # This is the `kind` of the steps that are made here.


def effects_at_the_end(
    tree: KustomizeTree, builder: StackBuilder, read: list[Item]
) -> Iterator[StepEffect]:
    """Yield the effects on one release. `read` are the objects that its layers have read."""
    for node in tree.top.nodes:
        for index, variable in enumerate(listed(node.listing, "vars")):
            place = FieldRef(node.file, ("vars", index))
            yield from _of_var(Step(AT_THE_END, variable, place, ""), tree, builder, read)
    for owner, spec in tree.field_specs:
        path = may.spec_path(spec.get("path"))
        is_for_release = spec.get("kind") in (None, "HelmRelease")
        if owner != "varReference" and is_for_release and path[:2] == ("spec", "values"):
            file = next(file for node in tree.top.nodes for file in node.configurations)
            yield StepEffect(Step(AT_THE_END, spec, FieldRef(file), ""), may.INLINE, path[2:])


def _of_var(
    step: Step, tree: KustomizeTree, builder: StackBuilder, read: list[Item]
) -> Iterator[StepEffect]:
    """Yield the effects of a var, which is read from one object and written into others."""
    sources = [entry for entry in builder.stack.entries if entry.item]
    if any(e.item and get(step.data, ("objref", "name")) in e.item.names for e in sources):
        yield StepEffect(step, may.CONTENT)  # The var's source must stay in the build.
    if "spec.values" in str(get(step.data, ("fieldref",))):
        yield StepEffect(step, may.VALUES)
    filled_in = {spec.get("kind") for owner, spec in tree.field_specs if owner == "varReference"}
    for text in (f"$({get(step.data, ('name',))})", "$$"):
        if filled_in & {None, "HelmRelease"}:
            yield StepEffect(step, may.INLINE, value=text)
        if filled_in & {None, *DATA_KINDS}:
            yield StepEffect(step, may.HELD, value=text)
            if any(text in (entry.text or "") for entry in sources):
                yield StepEffect(step, may.CONTENT)
            if any(text in item.text for item in read):
                yield StepEffect(
                    step, may.ANYTHING
                )  # a layer has read the text before it is filled in
