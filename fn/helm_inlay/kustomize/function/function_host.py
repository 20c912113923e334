"""This module runs the function when kustomize itself has started it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from helm_inlay.engine.options import Options
from helm_inlay.engine.plan.later_change import LaterChange
from helm_inlay.engine.plan.plan import Plan
from helm_inlay.engine.run import Outcome, run
from helm_inlay.engine.stack.builder import StackBuilder
from helm_inlay.files.root import root_of
from helm_inlay.krm.item import KUSTOMIZE_ID, Item
from helm_inlay.kustomize.host.kustomize_host import KustomizeHost
from helm_inlay.model.errors import InlayError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helm_inlay.kustomize.function.later_changes import LaterChanges
    from helm_inlay.kustomize.function.later_steps import LaterSteps
    from helm_inlay.kustomize.model.steps import Step
    from helm_inlay.kustomize.model.tree import KustomizeTree


def run_as_function(items: list[Item], config: Item | None, directory: str) -> Outcome:
    """Inline now, unless a later run is sure to follow. In that case, only pick the releases."""
    # kustomize marks the objects that it shows to a transformer, and shows none to a generator.
    objects = (item for item in items if item.kind != "HelmValues")
    under_kustomize = (first := next(objects, None)) is None or KUSTOMIZE_ID in first.annotations
    later_steps = None
    if under_kustomize and config:
        from helm_inlay.kustomize.function.later_steps import find_later_steps

        later_steps = find_later_steps(directory, config)
    host = FunctionHost(
        items, config, directory, later_steps, is_last=bool(later_steps) or not under_kustomize
    )
    if later_steps and later_steps.has_later_run and not host.has_records:
        outcome = Outcome()
        outcome.items = host.defer(later_steps.tree, later_steps.node)
        return outcome
    return run(host)


class FunctionHost(KustomizeHost):
    """This host serves a run in the middle of a build that we do not control.

    A run that is not known to be the last leaves a record, from which a later run can start again.
    """

    def __init__(
        self,
        items: list[Item],
        config: Item | None,
        top: str,
        later_steps: LaterSteps | None,
        *,
        is_last: bool,
    ) -> None:
        super().__init__(items, config, top, Options(may_fork=True), self._own_tree)
        self.later_steps = later_steps
        # After a container, each run restores from a record and leaves one in its turn.
        self._is_last = is_last and not (
            self.has_records and later_steps and later_steps.has_later_run
        )

    def _own_tree(self) -> KustomizeTree:
        from helm_inlay.kustomize.model.tree import KustomizeTree

        if self.later_steps:
            return KustomizeTree(
                self.later_steps.tree.inputs, self.later_steps.node, self.later_steps.tree.name
            )
        return KustomizeTree.at(self.top, root_of(self.top))

    @cached_property
    def _later_changes(self) -> LaterChanges | None:
        if not self.later_steps or not self._is_last or self.later_steps.is_last_step:
            return None
        from helm_inlay.kustomize.function.later_changes import LaterChanges

        return LaterChanges(self.later_steps)

    def later_change(self, builder: StackBuilder) -> LaterChange | None:
        return self._later_changes.of(builder) if self._later_changes else None

    def name_for(self, item: Item, release: Item) -> str:
        later_steps = self.later_steps
        is_fixed_later = later_steps and later_steps.tree.fixes_references_to(item.kind)
        if is_fixed_later and item.namespace == release.namespace:
            self.watch(item)
            return item.name
        if item.needs_hash:
            self._settle_name(item, release)
        else:
            self.watch(item)
        if not later_steps or not self._is_last:
            return item.name
        names = later_steps.final_names(item.name)
        if len(names) > 1:
            raise InlayError(
                f"overlays give {item.label} different names, and it must stay by reference",
                remedy="list the function in the outermost kustomization, or configure "
                "`nameReference` for spec/valuesFrom/name",
            )
        return min(names)

    def _settle_name(self, item: Item, release: Item) -> None:
        """Give a generated object its final name now.

        Without `nameReference`, kustomize would add a hash to the object's name, but not to the
        `valuesFrom` entry.
        """
        from helm_inlay.kustomize.model.hash_suffix import give_final_name, hash_of

        changes = self._later_changes
        effects = changes.effects.of_object(item.kind, "", item.names) if changes else ()
        changing = [effect.step for effect in effects]
        if not (changes and changing):
            give_final_name(item, f"{item.name}-{hash_of(item)}")
        elif item.kind == "Secret" or self.still_named([item], besides=changing):
            # Its name must follow its content, which is not final yet.
            raise changes.error(changing[0], f"{item.label}, and so its name,")
        else:
            give_final_name(item, f"{release.name}-inlay-{item.name}")
            self.watch(item)

    def still_named(self, config_maps: list[Item], besides: Sequence[Step] = ()) -> set[Item]:
        from helm_inlay.kustomize.function.config_map_users import named_elsewhere

        specs = self.later_steps.tree.field_specs if self.later_steps else []
        named = named_elsewhere(config_maps, self.package, specs)
        if changes := self._later_changes:
            for item in config_maps:
                if any(changes.unseen_objects.naming(name, besides) for name in set(item.names)):
                    named.add(item)
        return named

    def keep(self, builder: StackBuilder, plan: Plan) -> None:
        if not self._is_last and (builder.has_layers or plan.changes_release):
            self.records.keep(builder, plan)

    def finish(self, dropped: list[Item]) -> None:
        if not self._is_last:
            self.records.finish(dropped)
