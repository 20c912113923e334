"""The first half of a run finds out which specs apply to which release."""

from __future__ import annotations

from collections.abc import Sequence

from helm_inlay.engine.host import Host
from helm_inlay.engine.picking.targets import Targets
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.reading.scope import Member, Scope
from helm_inlay.engine.release import FunctionListing, Release, SpecSettings
from helm_inlay.engine.specs.collect import Spec
from helm_inlay.model.data import Map
from helm_inlay.model.errors import Collect, InlayError
from helm_inlay.model.spec import RELEASE_GROUP


def pick(host: Host, catalog: Catalog, errors: list[InlayError]) -> list[Release]:
    """Return every release, the generated ones included, with this run's listing added."""
    return _Picker(host, catalog, errors).releases()


class _Picker:
    """The picker generates the specs' releases, and matches the other specs' targets."""

    def __init__(self, host: Host, catalog: Catalog, errors: list[InlayError]) -> None:
        self.catalog = catalog
        self.host = host
        self.errors = errors
        self.specs = self.host.specs()
        self._settings: dict[str, SpecSettings] = {}

    def releases(self) -> list[Release]:
        host = self.host
        releases = [Release(item) for item in host.package.of_kind("HelmRelease", RELEASE_GROUP)]
        host.restore(releases, self.catalog)
        made = {spec: self._generated(spec) for spec in self.specs if spec.body.release}
        releases = host.with_generated(releases, [new for group in made.values() for new in group])
        for release in releases:
            settings = self._settings_at(host.folder_of(release.item))
            release.listings.append(FunctionListing(settings, release.data))
        targets = Targets(releases)
        for spec in self.specs:
            found = made.get(spec, [])
            if spec not in made:
                with self._errors_of(spec, "target"):
                    found = targets.of(spec, self._scope(spec))
            for release in found:
                release.listings[-1].specs.append(spec)
        return releases

    def _generated(self, spec: Spec) -> list[Release]:
        from helm_inlay.engine.picking.generate import generate, members

        found: Sequence[Member | None] = []
        made = []
        with self._errors_of(spec, "forEach"):
            found = members(spec, self._scope(spec))
        for member in found:
            scope, is_live = self._scope(spec), bool(member and member.source.remote)
            # `lock` goes on without a live member that fails, so as to see the others' drift.
            lock = scope.catalog.lock if self.host.options.locking else None
            start = len(lock.trail) if lock else 0
            errors = lock.errors if lock and is_live else self.errors
            with self._errors_of(spec, "release", member, errors):
                made.append(generate(spec, member, scope))
                if lock:
                    lock.credit(start, made[-1].item)
        return made

    def _scope(self, spec: Spec) -> Scope:
        settings = self._settings_at(spec.directory)
        catalog = self.catalog.locked_at(self.host.top, None)
        variables = {**settings.variables, **self.host.options.variables}
        return Scope(
            catalog, variables, spec.body.objects or {}, spec.body.context or settings.context
        )

    def _settings_at(self, folder: str) -> SpecSettings:
        """Merge the settings of the specs that apply to a folder. The later spec wins."""
        if folder not in self._settings:
            variables: Map = {}
            context = ""
            for spec in self.specs:
                if spec.reaches(folder):
                    variables.update(spec.body.vars or {})
                    context = spec.body.context or context
            pinned = self.specs[-1].body.vars or {}
            self._settings[folder] = SpecSettings(self.host.top, variables, pinned, context)
        return self._settings[folder]

    def _errors_of(
        self,
        spec: Spec,
        field: str,
        each: Member | None = None,
        errors: list[InlayError] | None = None,
    ) -> Collect:
        label = spec.label + (f", for {each.source.label}" if each else "")
        return Collect(
            self.errors if errors is None else errors, lambda: spec.locate((field,)), layer=label
        )
