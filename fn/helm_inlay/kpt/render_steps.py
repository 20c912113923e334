"""This module runs helm-inlay's own steps of a `kpt fn render` that we have started."""

from __future__ import annotations

import os

from helm_inlay.engine.options import Options
from helm_inlay.engine.plan.plan import Plan
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.release import VALUE_FIELDS, Release
from helm_inlay.engine.run import Outcome, StackedRelease, run
from helm_inlay.engine.specs.collect import Spec, decode_specs
from helm_inlay.engine.stack.builder import StackBuilder
from helm_inlay.kpt.host import KptHost
from helm_inlay.krm.item import PACKAGE_PATH, Item
from helm_inlay.krm.resource_list import ResourceList
from helm_inlay.model.data import get, same
from helm_inlay.model.spec import RELEASE_GROUP
from helm_inlay.sources.lock import Lock


class RenderSteps:
    """This class answers our steps of one render, and gathers their outcomes.

    kpt works on the `copy`, while the steps read their files from the real package in `directory`.
    """

    def __init__(self, copy: str, directory: str, root: str, options: Options) -> None:
        self.copy = copy
        self.directory = directory
        self.root = root
        self.options = options
        self._runs: list[Outcome] = []
        self._locks: list[Lock] = []
        self._result = ""

    def run(self, package: str, text: str, *, counts: bool) -> str:
        """Run one step of the subpackage `package`. A validator's outcome does not count."""
        resources = ResourceList(text)
        cwd = os.path.normpath(os.path.join(self.directory, package))
        outcome = run(_CopyHost(list(resources.items), resources.config, cwd, self))
        self._locks += outcome.locks
        if counts:
            self._runs.append(outcome)
        return "".join(resources.write(outcome.items, [], in_place=True))

    def note_result(self, text: str) -> str:
        self._result = text
        return text

    def outcome(self) -> Outcome:
        """Return the final objects, with each release's stack from the last step that saw it.

        A release that no step saw, or that was changed afterwards, is stacked again as it stands.
        """
        outcome = Outcome()
        outcome.items, outcome.locks = ResourceList(self._result).items, self._locks
        seen = {_key(each.release.item): each for ran in self._runs for each in ran.releases}
        notes = [note for ran in self._runs for note in ran.notes]
        others = set()
        for item in outcome.items:
            if item.kind == "HelmRelease" and item.group == RELEASE_GROUP:
                if (each := seen.get(_key(item))) and _has_same_values(each, item):
                    outcome.releases.append(each)
                else:
                    others.add(_key(item))
        shown = {each.release.item for each in outcome.releases}
        outcome.notes = [n for n in notes if n.release in shown or n in self._runs[-1].notes]
        if others:
            items = ResourceList(self._result).items
            items = [item for item in items if item.kind != "HelmRelease" or _key(item) in others]
            view = run(_ViewHost(items, None, self.directory, self))
            outcome.releases += view.releases
            outcome.locks += view.locks
        return outcome


def _key(item: Item) -> tuple[str, ...]:
    return item.annotations.get(PACKAGE_PATH, ""), item.path, item.id


def _has_same_values(each: StackedRelease, final: Item) -> bool:
    return all(
        same(get(each.release.item.data, ("spec", name)), get(final.data, ("spec", name)))
        for name in VALUE_FIELDS
    )


class _CopyHost(KptHost):
    """This host is given items from the copy, and maps their paths back to the real package."""

    def __init__(
        self, items: list[Item], config: Item | None, cwd: str, steps: RenderSteps
    ) -> None:
        self.steps = steps
        super().__init__(items, config, cwd, steps.options)
        self.top = cwd

    def annotated_package(self, item: Item) -> str:
        package = super().annotated_package(item)
        inside = f"{package}/".startswith(f"{self.steps.copy}/")
        return self.steps.directory + (package.removeprefix(self.steps.copy) if inside else "")

    def root_of(self, directory: str) -> str:
        return self.steps.root

    def require_ignored(self, path: str, beside: Item) -> None:
        """Accept any file, because nothing is written into the real package."""


class _ViewHost(_CopyHost):
    """This host only stacks releases that selectors hid, or that a later function changed."""

    def specs(self) -> list[Spec]:
        return decode_specs([], None, self)

    def restore(self, releases: list[Release], catalog: Catalog) -> None:
        pass

    def add_holder(self, holder: Item, release: Item) -> None:
        pass

    def keep(self, builder: StackBuilder, plan: Plan) -> None:
        pass
