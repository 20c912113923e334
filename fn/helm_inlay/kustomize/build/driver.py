"""This module builds a kustomization for our own commands.

The real kustomize builds a mirror (see `mirror.py`). When it has finished, the engine runs once, on
the final objects.
"""

from __future__ import annotations

import re
from functools import cached_property
from typing import NamedTuple

from helm_inlay.engine.hosting.built import Built, InFlux
from helm_inlay.engine.hosting.relay import Answer
from helm_inlay.engine.options import Options
from helm_inlay.engine.origins import Origins
from helm_inlay.engine.run import Outcome, run
from helm_inlay.files.file_view import Given
from helm_inlay.files.paths import join
from helm_inlay.krm.item import Item
from helm_inlay.krm.resource_list import read_stream, write_stream
from helm_inlay.kustomize.build.alias_limit import alias_problems
from helm_inlay.kustomize.build.batches import Batch
from helm_inlay.kustomize.build.final_run import BuildHost, FinalHost
from helm_inlay.kustomize.build.mirror import Mirror
from helm_inlay.kustomize.build.process import Kustomize, KustomizeFailedError
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.inputs import NAMES, Inputs, KustomizeDir
from helm_inlay.kustomize.model.steps import Step
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.model.data import Map, to_json
from helm_inlay.model.errors import InlayError, RunError
from helm_inlay.model.typed_fields import listed
from helm_inlay.sources.lock import Lock


class _EarlyRun(NamedTuple):
    """An early run is what kustomize gave to one stop, and what it got back."""

    step: Step
    given: str
    answer: str


class Driver:
    """The driver makes mirrors, has kustomize build them, and answers their stops."""

    def __init__(self, kustomize: Kustomize, options: Options) -> None:
        self.kustomize = kustomize
        self.options = options

    def mirror(self, tree: KustomizeTree, *, as_flux: bool, without: frozenset[str]) -> Mirror:
        """Check the tree and make its mirror, without the entries in `without`.

        With `as_flux`, a path that does not use the function is built as Flux builds it: a
        `valuesFrom` entry then means exactly the name that it has.
        """
        problems = tree.problems() + ([] if self.options.allow_exec else _foreign(tree))
        if problems := alias_problems(tree) or problems:
            raise RunError(problems)
        return Mirror(
            tree, as_flux=as_flux, stop_at_end=tree.uses_function or not as_flux, without=without
        )

    def build(self, mirror: Mirror) -> Built:
        tree, unfinished = mirror.tree, []
        locks: list[Lock] = []
        early_runs: list[_EarlyRun] = []

        def answer(stop: int, text: str) -> str:
            if step := mirror.stops[stop]:
                early_runs.append(_EarlyRun(step, text, self._run_early(tree, step, text, locks)))
                return early_runs[-1].answer
            unfinished.append(text)
            return text

        if mirror.stops and mirror.fetches and not self.options.allow_exec:
            self._refuse_remote_functions(tree)
        text = self._run(mirror, answer if mirror.stops else None)
        items = read_stream(text, "", checked=True)
        if mirror.stands_for and tree.top.listing.get("buildMetadata"):
            from helm_inlay.kustomize.build.build_metadata import with_real_configs

            items = [with_real_configs(item, mirror) for item in items]
        built = KustomizeBuilt(tree, items, unfinished[0] if unfinished else None, self.options)
        built.early_locks, built.early_runs = locks, early_runs
        return built

    def reuse(self, other: KustomizeBuilt) -> Built | None:
        """Take over another cluster's build, if each stop gets the same answer for this one."""
        built = other.with_options(self.options)
        for step, text, answer in other.early_runs:
            if self._run_early(other.tree, step, text, built.early_locks) != answer:
                return None
        return built

    def _run_early(self, tree: KustomizeTree, step: Step, text: str, locks: list[Lock]) -> str:
        """Pick and generate the releases at one stop, and add the locks that served to `locks`."""
        items = read_stream(text, "", checked=True)
        host = BuildHost([*items], Item(step.data), tree, step.directory, self.options)
        kept = host.defer(tree, tree.node_of(step))
        locks.extend(host.used_locks)
        return write_stream(self._as_flux_would(kept, items, step, tree))

    def build_together(self, batch: Batch) -> list[Built | None]:
        """Build a batch. The result has None for each mirror that must be built by itself.

        If kustomize fails, that is all of them, so that each can report its own error.
        """
        try:
            builds = batch.split(self.kustomize.build(batch))
        except KustomizeFailedError:
            return [None] * len(batch.mirrors)
        return [
            None if items is None else KustomizeBuilt(mirror.tree, items, None, self.options)
            for mirror, items in zip(batch.mirrors, builds, strict=True)
        ]

    def configs(self, inputs: Inputs, node: KustomizeDir) -> str:
        """Build a directory of plugin configs whose kustomization has steps of its own."""
        tree = KustomizeTree(inputs, node)
        if problems := alias_problems(tree) or tree.problems():
            raise problems[0]
        try:
            return self._run(Mirror(tree), None)
        except RunError as failure:
            raise failure.errors[0] from None

    def objects(self, items: list[Item], fields: Map) -> list[Item]:
        """Return what a kustomization with these fields makes of these objects."""
        listing = to_json({**fields, "resources": ["objects.yaml"]})
        inputs = Inputs(
            Given({NAMES[0]: listing.encode(), "objects.yaml": write_stream(items).encode()})
        )
        return read_stream(
            self._run(Mirror(KustomizeTree(inputs, inputs.node("."))), None), "kustomize's objects"
        )

    def _run(self, mirror: Mirror, answer: Answer | None) -> str:
        allow_exec = self.options.allow_exec and bool(mirror.tree.foreign or mirror.fetches)
        try:
            return self.kustomize.build(mirror, answer, allow_exec=allow_exec)
        except KustomizeFailedError as failure:
            from helm_inlay.kustomize.build.locate_failure import explain_failure

            raise explain_failure(failure, mirror.tree) from None

    def _refuse_remote_functions(self, tree: KustomizeTree) -> None:
        """Build each remote base with plugins off first, to learn whether it lists a function.

        The relay needs plugins on. kustomize would then run a remote base's container function, and
        silently skip its exec function.
        """
        for node in tree.top.nodes:
            for field in ("resources", "bases", "components"):
                for entry in set(node.remote).intersection(map(str, listed(node.listing, field))):
                    inputs = Inputs(Given({NAMES[0]: to_json({field: [entry]}).encode()}))
                    try:
                        self.kustomize.build(Mirror(KustomizeTree(inputs, inputs.node("."))))
                    except KustomizeFailedError as failure:
                        if "external plugins disabled" in failure.said:
                            raise InlayError(
                                f"the remote base {entry} lists a function",
                                tree.name(node.file),
                                remedy="pass --allow-exec if you trust it",
                            ) from None

    def _as_flux_would(
        self, items: list[Item], given: list[Item], step: Step, tree: KustomizeTree
    ) -> list[Item]:
        """Apply the Flux Kustomization's fields to the releases that a spec has just made.

        Transformers run last, so those releases have missed fields such as `targetNamespace`.
        """
        known = set(given)
        made = [item for item in items if item not in known]
        if not made or step not in tree.top.transforming:
            return items
        if _has_changing_flux_component(tree.top):
            raise InlayError(
                "the Flux Kustomization's components would miss the releases that this spec makes",
                tree.file_objects.where(step.place),
                remedy="list the spec under `generators:`, or in a base",
            )
        if not tree.top.flux_fields:
            return items
        return [item for item in items if item in known] + self.objects(made, tree.top.flux_fields)


def _has_changing_flux_component(top: KustomizeDir) -> bool:
    """Say whether the Flux Kustomization adds a component that does more than add objects."""
    entries = listed(top.listing, "components")
    added = {
        join(top.directory, entries[int(path[1])])
        for path in top.from_flux
        if path[0] == "components"
    }
    return any(
        step.kind != kinds.GENERATOR
        for component in top.components
        if component.directory in added
        for step in component.steps
    )


class KustomizeBuilt(Built):
    """This holds the objects that kustomize built for one path, ready for the engine to run on.

    `unfinished` is what the mirror's last stop saw, if it has one.
    """

    def __init__(
        self, tree: KustomizeTree, items: list[Item], unfinished: str | None, options: Options
    ) -> None:
        super().__init__(items)
        self.tree = tree
        self._unfinished = unfinished
        self._options = options
        self.early_runs: list[_EarlyRun] = []

    def with_options(self, options: Options) -> KustomizeBuilt:
        """Return the same objects, for a run of the engine that shares nothing with this one's."""
        return KustomizeBuilt(self.tree, self.items, self._unfinished, options)

    @cached_property
    def _host(self) -> FinalHost:
        items = [item.as_it_came() for item in self.items]
        return FinalHost(items, self._unfinished, self.tree, self._options)

    def run(self) -> Outcome:
        return run(self._host)

    @cached_property
    def has_work(self) -> bool:
        releases = (
            item.text
            for item in self.items
            if "valuesFrom" in item.text and item.kind == "HelmRelease"
        )
        return self._unfinished is not None or any(releases)

    def manifests(self) -> list[Item]:
        if not self.has_work:
            return self.items
        self.run_once()
        return self._host.manifests()

    def origins(self, in_flux: InFlux | None = None) -> Origins:
        from helm_inlay.kustomize.origins.tree_origins import TreeOrigins

        spec_homes = self._host.spec_homes if self.tree.uses_function else {}
        return TreeOrigins(self.tree, spec_homes, in_flux)


def _foreign(tree: KustomizeTree) -> list[InlayError]:
    errors = []
    for step in tree.foreign:
        config = Item(step.data)
        program = re.search(r"""(?:path|image)\W*?:\s*["']?([^\s"',}]+)""", step.function)
        errors.append(
            InlayError(
                f"{config.kind} {config.name} would run "
                f"{program[1] if program else 'a plugin'}, which is not helm-inlay",
                tree.file_objects.where(step.place),
                remedy="pass --allow-exec if you trust this checkout",
            )
        )
    return errors
