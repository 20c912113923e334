"""One run: items and a config in, items and notes out.

krm (read) -> spec -> sources -> stack -> plan -> krm (write)
"""

from __future__ import annotations

from functools import partial

from helm_inlay.engine.host import Host
from helm_inlay.engine.plan.output import Output
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.reading.scope import Scope
from helm_inlay.engine.release import Release
from helm_inlay.engine.specs.collect import Spec, collect_specs
from helm_inlay.engine.specs.targets import Targets
from helm_inlay.engine.stack.build import Builder
from helm_inlay.engine.stack.layers import prefetch
from helm_inlay.hosts.record import capture
from helm_inlay.hosts.session import Session
from helm_inlay.krm.item import Item
from helm_inlay.krm.package import Package
from helm_inlay.model.data import Map
from helm_inlay.model.errors import Collect, InlayError, RunError
from helm_inlay.model.spec import RELEASE_GROUP
from helm_inlay.sources.source import Source

_VERSIONS = ("v2", "v2beta2", "v2beta1")


class Run:
    """Changes the items it is given. Raises a `RunError` with every error, or an `InlayError`."""

    def __init__(self, items: list[Item], config: Item | None, session: Session) -> None:
        self.session = session
        self.package = Package(items)
        self.host = Host(self.package, config, session)
        self.catalog = Catalog(self.host)
        self.specs = collect_specs(self.host, config)
        self.errors: list[InlayError] = []
        self.notes: list[tuple[Item, str]] = []
        self.traces: list[Map] = []
        self._settings: dict[str, tuple[Map, str]] = {}

    def execute(self) -> list[Item]:
        if self.host.in_place:
            from helm_inlay.hosts.kpt.records import Records
        else:
            from helm_inlay.hosts.kustomize.records import Records  # type: ignore[assignment]
        records = Records(self.catalog)
        releases = [Release(item) for item in self.package.of_kind("HelmRelease", RELEASE_GROUP)]
        records.restore(releases)
        releases = self._with_generated(releases)
        self._assign_specs(releases)
        output = Output(self.catalog, releases)
        builders = []
        for release in releases:
            with self._errors_of_release(release):
                if builder := self._builder(release):
                    builders.append(builder)
        prefetch([step for builder in builders for step in builder.steps])
        for builder in builders:
            with self._errors_of_release(builder.release):
                records.keep(builder.release, self._inlay(builder, output))
        if self.errors:
            raise RunError(self.errors)
        records.finish(output.finish())
        return self.package.remaining()

    def report(self) -> Map:
        """What the command that started the host wants to know."""
        lock = self.catalog.lock if self.session.locking else None
        return {
            "directory": self.host.top,
            "notes": [f"release {item.id}: {note}" for item, note in self.notes],
            "traces": self.traces,
            "reads": list(lock.reads.values()) if lock else [],
            "unlocked": sorted(lock.unlocked) if lock else [],
        }

    def _builder(self, release: Release) -> Builder | None:
        item = release.item
        if not (release.specs or release.record or release.generator):
            return None
        if not item.name:
            raise InlayError("a HelmRelease needs metadata.name")
        reason = ""
        if item.is_encrypted:
            reason = (
                "it is encrypted with SOPS, and a change would break its signature; "
                "keep its secrets in a Secret"
            )
        elif (version := item.data["apiVersion"].rpartition("/")[2]) not in _VERSIONS:
            reason = f"how {version} merges values is not known; upgrade helm-inlay"
        builder = Builder(release, self.catalog, partial(self._scope, release=release))
        if not reason:
            return builder
        if builder.has_layers:
            raise InlayError(f"no layer can apply, because {reason}")
        if release.field("valuesFrom"):
            self.notes.append((item, f"left as it is, because {reason}"))
        return None

    def _inlay(self, builder: Builder, output: Output) -> Map | None:
        """Returns what a later run must know of the release, if anything."""
        release = builder.release
        plan = output.write(release, builder.build())
        if stays := plan.stays():
            self.notes.append((release.item, "by reference: " + "; ".join(stays)))
        if self.session.tracing:
            from helm_inlay.engine.plan.trace import trace

            self.traces.append(trace(release.item, plan))
        return capture(builder, plan) if builder.has_layers or plan.changes(release) else None

    def _with_generated(self, releases: list[Release]) -> list[Release]:
        generators = [spec for spec in self.specs if spec.body.release]
        if not generators and not any(release.template for release in releases):
            return releases
        from helm_inlay.engine.specs.generate import Generated, generate, members

        generated = Generated(releases, self.catalog)
        for spec in generators:
            found = []
            with self._errors_of_spec(spec, "forEach"):
                found = members(spec, self._scope(spec))
            for member in found:
                with self._errors_of_spec(spec, "release", each=member[0]):
                    generated.add(generate(spec, member, self._scope(spec)))
        return generated.finish()

    def _assign_specs(self, releases: list[Release]) -> None:
        targets = Targets(releases)
        made: dict[Spec | None, list[Release]] = {}
        for release in releases:
            made.setdefault(release.generator, []).append(release)
        for spec in self.specs:
            found = made.get(spec, [])
            if not spec.body.release:
                with self._errors_of_spec(spec, "target"):
                    found = targets.of(spec, self._scope(spec))
            for release in found:
                release.specs.append(spec)

    def _scope(self, spec: Spec | None, release: Release | None = None) -> Scope:
        own = spec.directory if spec else self.host.top
        variables, context = self._settings_at(
            self.host.folder_of(release.item) if release else own
        )
        objects = (spec and spec.body.objects) or {}
        scope = Scope(self.catalog, variables, objects, (spec and spec.body.context) or context)
        if release:
            scope.release, scope.release_data = release.item, release.authored
            if spec is release.generator:
                scope.each, scope.each_identity = release.each, release.each_identity
        return scope

    def _settings_at(self, directory: str) -> tuple[Map, str]:
        """The variables and the context that a package shares. The later spec wins."""
        if directory not in self._settings:
            variables: Map = {}
            context = ""
            for spec in self.specs:
                if spec.reaches(directory):
                    variables.update(spec.body.vars or {})
                    context = spec.body.context or context
            self._settings[directory] = {**variables, **self.session.vars}, context
        return self._settings[directory]

    def _errors_of_release(self, release: Release) -> Collect:
        item = release.item
        return Collect(self.errors, lambda: self.host.origins.locate(item, ()), release=item.id)

    def _errors_of_spec(self, spec: Spec, field: str, each: Source | None = None) -> Collect:
        label = spec.label + (f", for {each.label}" if each else "")
        return Collect(self.errors, lambda: spec.locate((field,)), layer=label)
