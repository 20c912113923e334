"""This module applies the rule for plain kustomize: inline only what no later step can change."""

from __future__ import annotations

from collections.abc import Iterator

from helm_inlay.engine.entry import reach
from helm_inlay.engine.plan.later_change import LaterChange
from helm_inlay.engine.stack.builder import StackBuilder
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.function.final_steps import AT_THE_END, effects_at_the_end
from helm_inlay.kustomize.function.final_values_from import FinalValuesFrom
from helm_inlay.kustomize.function.later_steps import LaterSteps
from helm_inlay.kustomize.function.unseen_objects import UnseenObjects
from helm_inlay.kustomize.model import step_effects as may
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.step_effects import StepEffect, StepEffects
from helm_inlay.kustomize.model.steps import FieldRef, Step
from helm_inlay.model.data import get, same
from helm_inlay.model.errors import InlayError
from helm_inlay.model.spec import DATA_KINDS, ObjectRef

# A later spec sets these for the layers of earlier specs too.
_SHARED_SETTINGS = ("vars", "context", "anchors")


class LaterChanges:
    """This class gathers the effects that later steps may have on a release's values.

    If there are any, `fallback.py` looks for a form of the release that is still right after them.
    """

    def __init__(self, later_steps: LaterSteps) -> None:
        self.later_steps = later_steps
        self.tree = later_steps.tree
        self.unseen_objects = UnseenObjects(later_steps)
        self.effects = StepEffects(
            [
                [step for step in steps if not self._is_chosen(step)]
                for steps in later_steps.step_lists
            ]
        )

    def of(self, builder: StackBuilder) -> LaterChange | None:
        """Return what keeps the release from being inlined, or None if nothing does.

        This raises an error if the release has no form that is sure to be right.
        """
        references = FinalValuesFrom(builder, self.effects, self.unseen_objects)
        self._refuse_loose_references(references)
        if not (builder.references or builder.has_layers):
            return None
        read = [
            item
            for wanted in _objects_read_by_layers(builder)
            for item in builder.catalog.consumed
            if _may_mean(wanted.kind, [item.kind]) and _may_mean(wanted.name, item.names)
        ]
        found = [
            *self._of_the_release(builder),
            *self._of_references(references),
            *self._of_what_layers_read(builder, read),
            *effects_at_the_end(self.tree, builder, read),
        ]
        # The other effects matter only once a layer has had to move.
        causes = [effect for effect in found if _stops_inlining(effect, builder)]
        if not causes:
            return None
        from helm_inlay.kustomize.function.fallback import fall_back

        step = causes[0].step
        reason = (
            f"{self.tree.file_objects.where(step.place)} may yet change them; {self._remedy(step)}"
        )
        result = fall_back(builder, found, references, reason)
        if isinstance(result, StepEffect):
            raise self.error(result.step, "its values or their sources")
        return result

    def error(self, step: Step, subject: str) -> InlayError:
        return InlayError(
            f"this may change {subject} after the function has run",
            self.tree.file_objects.where(step.place),
            remedy=self._remedy(step),
        )

    def _remedy(self, step: Step) -> str:
        if step.kind == AT_THE_END:
            return "use `helm-inlay build`, which inlines after it"
        top = self.tree.name(self.tree.top.file)
        return f"list the function last in {top}, or use `helm-inlay build`"

    def _is_chosen(self, step: Step) -> bool:
        """Say whether this is another function that the same kustomization lists after ours.

        Whoever lists it there wants it to see the inline values, so it does not hold us back.
        """
        return step.kind == kinds.FOREIGN and step.directory == self.later_steps.node.directory

    def _refuse_loose_references(self, references: FinalValuesFrom) -> None:
        """Refuse an entry whose object kustomize will rename without updating the entry.

        Without `nameReference`, only the function keeps the two in step, and it will have finished
        by then.
        """
        builder, release = references.builder, references.release
        unseen = [(None, ref) for ref, item in references.named if not item]
        for step, ref in (*references.added(), *unseen):
            kind, name = ref["kind"], ref["name"]
            if self.tree.fixes_references_to(kind):
                continue
            item = builder.host.referent(ref, release)
            if (
                step
                and item
                and (item.needs_hash or self.later_steps.final_names(item.name) != {name})
            ):
                raise self._loose(step, kind, name)
            for namespace in references.namespaces:
                for each in self.unseen_objects.declared(kind, name, namespace):
                    if each.is_hashed or each.names[-1] != name:
                        raise self._loose(each.step, kind, name)

    def _loose(self, step: Step, kind: str, name: str) -> InlayError:
        return InlayError(
            f"{kind} {name} is renamed after the function has run, and its valuesFrom entry is not",
            self.tree.file_objects.where(step.place),
            remedy=f"configure `nameReference` for spec/valuesFrom/name, {self._remedy(step)}",
        )

    def _of_the_release(self, builder: StackBuilder) -> Iterator[StepEffect]:
        for effect in self.effects.of_release(builder.release.item):
            if effect.what != may.LAYERS:
                yield effect
                continue
            specs = [
                get(data, ("spec",)) for data in (effect.step.data, *self.unseen_objects.specs)
            ]
            if any(get(spec, (field,)) for spec in specs for field in _SHARED_SETTINGS):
                yield StepEffect(effect.step, may.ANYTHING)
            elif any(specs):
                yield effect
        for kind in DATA_KINDS if builder.results else ():
            for effect in self.effects.of_object(kind, "", [f"{builder.release.item.name}-inlay"]):
                yield StepEffect(effect.step, may.HELD, value="")

    def _of_references(self, references: FinalValuesFrom) -> Iterator[StepEffect]:
        builder = references.builder
        for ref, item in references.named:
            kind, name = ref["kind"], ref["name"]
            for effect in self.effects.of_object(kind, "", item.names if item else [name]):
                yield effect if kind == "ConfigMap" else StepEffect(effect.step, may.CONTENT)
            if item or not builder.results or references.is_config_map_of_the_build(ref) is False:
                continue
            # A ConfigMap that joins the build later moves the layers' place among the references.
            anywhere = Step(kinds.GENERATOR, {}, FieldRef(self.tree.top.file), "")
            yield StepEffect(self.unseen_objects.naming(name) or anywhere, may.STANDING)

    def _of_what_layers_read(self, builder: StackBuilder, read: list[Item]) -> Iterator[StepEffect]:
        """Yield the steps that may change or add an object that a layer reads.

        The layer is computed now, so it would miss that.
        """
        effects_on = self.effects.of_object
        steps = [effect.step for i in read for effect in effects_on(i.kind, i.group, i.names)]
        for wanted in _objects_read_by_layers(builder):
            for name in (name for name in builder.catalog.missed if _may_mean(wanted.name, [name])):
                steps += [each.step for each in self.unseen_objects.declared(wanted.kind, name, "")]
                steps += [effect.step for effect in effects_on(wanted.kind, "", [name])]
                steps += filter(None, [self.unseen_objects.naming(name)])
        return (StepEffect(step, may.ANYTHING) for step in steps)


def _objects_read_by_layers(builder: StackBuilder) -> Iterator[ObjectRef]:
    for step in builder.steps:
        layer = step.layer
        # Without `secret`, a Secret is not read, but becomes a reference.
        if layer.object_ and (layer.object_.kind != "Secret" or layer.secret):
            yield layer.object_
        if layer.source_ref:
            yield layer.source_ref.as_object()
        yield from step.scope.objects.values()


def _may_mean(template: str, names: list[str]) -> bool:
    return template in names or "${{" in template


def _stops_inlining(effect: StepEffect, builder: StackBuilder) -> bool:
    stack = builder.stack
    if effect.what not in (may.INLINE, may.HELD):
        return True
    if effect.what == may.HELD:  # Some values may stay by reference in any case.
        return any(effect.value in entry.json for entry in builder.results)
    if isinstance(effect.value, str):
        movable = (e for e in stack.entries if e is not stack.own or stack.was_read)
        return any(effect.value in entry.json for entry in movable)
    return not same(reach(stack.values(), effect.path), reach(stack.written, effect.path))
