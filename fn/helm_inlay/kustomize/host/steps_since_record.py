"""This module finds the steps that kustomize took between a run that left a record and this one."""

from __future__ import annotations

from collections.abc import Iterator

from helm_inlay.krm.item import Item
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.inputs import KustomizeDir
from helm_inlay.kustomize.model.step_effects import INLINE, LAYERS, StepEffects
from helm_inlay.kustomize.model.steps import Step


def touched_since_a_run(
    node: KustomizeDir, config: Item | None, releases: list[Item], consumed: list[Item]
) -> Iterator[tuple[Item, Step]]:
    """Yield each inlaid release and dropped ConfigMap that a step may have meant to change."""
    effects = StepEffects([_steps_since_a_run(node, config)])
    for item in releases:
        # What `images` has changed shows in the values themselves.
        found = (
            effect for effect in effects.of_release(item) if effect.what not in (INLINE, LAYERS)
        )
        yield from ((item, effect.step) for effect in found)
    for item in consumed:
        yield from ((item, effect.step) for effect in effects.of_object(item.kind, "", item.names))


def _steps_since_a_run(node: KustomizeDir, config: Item | None) -> list[Step]:
    """List the steps between the earlier runs and this one, as far as the files show them."""
    runs = [index for index, step in enumerate(node.steps) if step.kind == kinds.OURS]
    this_run = [i for i in runs if config and Item(node.steps[i].data).name == config.name]
    end = this_run[-1] if this_run else len(node.steps)
    earlier = [index for index in runs if index < end and not node.steps[index].generates]
    steps = node.steps[earlier[-1] + 1 if earlier else 0 : end]
    for base in () if earlier else node.bases:
        steps += _steps_since_a_run(base, None)
    return [step for step in steps if step.kind != kinds.FOREIGN]
