"""This is the host for kpt and `kustomize fn run`, which write the items back to their files."""

from __future__ import annotations

import os
import re

from helm_inlay.engine.hosting.generated_releases import name_taken
from helm_inlay.engine.options import Options
from helm_inlay.engine.plan.plan import Plan
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.release import Release
from helm_inlay.engine.specs.collect import Spec, decode_specs
from helm_inlay.engine.stack.builder import StackBuilder
from helm_inlay.kpt.file_names import RELEASE_ENDING, file_for
from helm_inlay.kpt.hand_edits import reapplied
from helm_inlay.kpt.holder_files import place_holders
from helm_inlay.kpt.kptfile import function_configs
from helm_inlay.kpt.package_host import PackageHost
from helm_inlay.kpt.record_state import capture
from helm_inlay.kpt.records import KptRecords
from helm_inlay.krm.item import INTERNAL, LOCAL_CONFIG, Item
from helm_inlay.model.data import to_json
from helm_inlay.model.spec import GROUP

_INDEXES = (INTERNAL + "index", "config.kubernetes.io/index")
# A step's selectors may hide items of the same file from us, so our indexes start above this.
_LAST_HIDDEN_INDEX = 9999


class KptHost(PackageHost):
    """A `KptHost` serves one run of the function on a package that is edited in place.

    The next run will read what this one writes, so it leaves a record for each release that it
    inlays.
    """

    def __init__(self, items: list[Item], config: Item | None, cwd: str, options: Options) -> None:
        super().__init__(items, config, cwd, options)
        self.config = config
        self._given = len(items)
        self._added_holders: dict[tuple[Item, tuple[str, str]], Item] = {}
        self._records = KptRecords(self)

    def specs(self) -> list[Spec]:
        items = self.package.of_kind("HelmValues", GROUP)
        # A parent's run sees its subpackages' specs, and must apply them as their own steps did.
        steps = [
            (step, self.directory_of(kptfile))
            for kptfile in self.kptfiles
            for step in function_configs(kptfile, self)
            if step
        ]
        last = self._step_configs = {step for step, _ in steps}
        listed = [(item, self.directory_of(item)) for item in items if item not in last] + steps
        specs = decode_specs(list(dict.fromkeys(listed)), self.config, self)
        for item in items:
            if not item.is_local_config:
                item.annotate({LOCAL_CONFIG: "true"})
        # A subpackage is to its parent as a base is to an overlay.
        return sorted(specs, key=lambda spec: (spec.is_config, -spec.directory.count("/")))

    def restore(self, releases: list[Release], catalog: Catalog) -> None:
        self._records.restore(releases, catalog)

    def with_generated(self, releases: list[Release], made: list[Release]) -> list[Release]:
        """Replace each release that the last run generated, but keep the edits made to it."""
        written = [release for release in releases if not release.earlier_run.template]
        taken = {(self.directory_of(release.item), release.item.id) for release in written}
        stale = {
            (self.directory_of(release.item), Item(release.earlier_run.template).id): release
            for release in releases
            if release.earlier_run.template
        }
        for new in made:
            assert new.generation
            spec = new.generation.spec
            if (key := (spec.directory, new.item.id)) in taken:
                raise name_taken(new)
            taken.add(key)
            if (old := stale.pop(key, None)) and old.earlier_run.template:
                new.item, new.earlier_run = old.item, old.earlier_run
                new.data = reapplied(old.earlier_run.template, old.data, new.generation.template)
                continue
            beside = spec.item or new.item
            folder = os.path.dirname(beside.path) if spec.is_item else ""
            new.item.place_in(file_for(new.item, folder, RELEASE_ENDING), beside)
            new.data = self.package.add(new.item).data
        for release in stale.values():
            for item in (release.item, *release.earlier_run.holders):
                item.dropped = True
        return written + made

    def add_holder(self, holder: Item, release: Item) -> None:
        # The holder goes into the release's file, so that the two are always deployed together.
        holder.place_in(release.path, release)
        self._added_holders[release, (holder.kind, holder.name)] = self.package.add(holder)

    def keep(self, builder: StackBuilder, plan: Plan) -> None:
        place_holders(builder.release, plan, self._added_holders, self)
        is_inlaid = builder.has_layers or plan.changes_release
        self._records.keep(builder.release, capture(builder, plan) if is_inlaid else None)

    def finish(self, dropped: list[Item]) -> None:
        self._records.finish()
        self._number_new_items()

    def _number_new_items(self) -> None:
        """Give each new item an index. kpt refuses two in one file with the same index, or none."""
        new, others = self.package.items[self._given :], self.package.items[: self._given]
        texts = (item.text or to_json(item.annotations) for item in others if new)
        taken = (int(n) for text in texts for n in re.findall(r"\.io/index\W+(\d{1,9})\b", text))
        for index, item in enumerate(new, max([_LAST_HIDDEN_INDEX, *taken]) + 1):
            item.annotate(dict.fromkeys(_INDEXES, str(index)))
