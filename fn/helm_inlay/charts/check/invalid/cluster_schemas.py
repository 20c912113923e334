"""This finds the schemas that one cluster has, from the CRDs of its paths and of its charts."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.check import render_failure
from helm_inlay.charts.check.known_keys import closest
from helm_inlay.charts.render.objects import Rendering, release_crds
from helm_inlay.charts.render.post_render import ChartObject
from helm_inlay.charts.validate.catalog import Catalog, group_and_name, kind_of
from helm_inlay.charts.validate.openapi import schemas_of_crd
from helm_inlay.charts.validate.schema import Schema, Violation, as_sent
from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject
from helm_inlay.model.data import Data, Map, get, strings
from helm_inlay.model.dollars import has_placeholder
from helm_inlay.model.errors import InlayError, UserError
from helm_inlay.model.once import Once

CRD = "CustomResourceDefinition"


class _Crd(NamedTuple):
    """This is a CRD, with the `label` by which a note names it."""

    label: str
    data: Map


class _Unreadable(NamedTuple):
    """This says why a CRD cannot be read. Unless it `is_sure`, it may not define the kind."""

    cause: str
    is_sure: bool = False


class ClusterSchemas:
    """These are the schemas of one cluster, or of the one to which a `kube_config` leads.

    `releases` are those that have been rendered for it. `without_schema` collects the kinds that
    were asked about in vain, and `unreadable` those whose CRD cannot be read, with the causes.
    """

    def __init__(self, catalog: Catalog, cluster: Cluster, kube_config: str) -> None:
        self.cluster = cluster
        self.kube_config = kube_config
        self.releases: dict[str, tuple[Chart, Rendering]] = {}
        self.without_schema: set[str] = set()
        self.unreadable: dict[str, list[str]] = {}
        self._catalog = catalog
        self._crds = Once()
        self._schemas = Once()

    def add_release(self, name: str, chart: Chart, rendering: Rendering) -> None:
        self.releases[name] = chart, rendering
        self._schemas = Once()

    def violations(self, data: Map) -> list[Violation]:
        kind = kind_of(data)
        compiled = self._schemas.answer(kind, lambda: list(self._compile(kind)))
        from_crds = [each for each in compiled if isinstance(each, Schema)]
        unreadable = [each for each in compiled if isinstance(each, _Unreadable)]
        # A CRD of the kind that cannot be read may allow anything, whatever the others refuse.
        is_open = any(each.is_sure for each in unreadable)
        found = self._catalog.violations(data, [Schema({})] if is_open else from_crds)
        if causes := [each.cause for each in unreadable if each.is_sure or found is None]:
            self.unreadable[kind] = causes
        elif found is None:
            if meant := self._schemas.answer(("meant", kind), lambda: self._kind_meant_by(kind)):
                return [Violation("value", ("kind",), f"does not exist; did you mean {meant}?")]
            self.without_schema.add(kind)
        return found or []

    def _kind_meant_by(self, kind: str) -> str:
        """Find the kind that this one misspells, in a group of Flux or of Kubernetes.

        A kind that is near to none may be that of a newer version.
        """
        group, name = group_and_name(kind)
        known = self._catalog.kinds_in(group)
        if not known or name in known:
            return ""
        for crd in self._crds_of(group, name):
            if isinstance(crd, _Crd) and get(crd.data, ("spec", "group")) == group:
                known.add(str(_kind_defined_by(crd.data)))
        return "" if name in known else closest(name, known)

    def _crds_of(self, group: str, kind: str) -> list[_Crd | _Unreadable]:
        if not group:  # No CRD can add to the core group.
            return []
        return [*self._crds_of_paths(group, kind), *self._crds_of_charts(group)]

    def _compile(self, kind: str) -> Iterator[Schema | _Unreadable]:
        group, name = group_and_name(kind)
        if self._catalog.is_built_in(kind):
            return
        for crd in self._crds_of(group, name):
            if isinstance(crd, _Unreadable):
                yield crd
            elif _kind_defined_by(crd.data) == name:
                yield from _schemas_for(kind, crd)

    def _crds_of_paths(self, group: str, kind: str) -> Iterator[_Crd | _Unreadable]:
        """Only the paths that may hold a CRD of the group are built."""

        def is_of_group(name: str) -> bool:
            return name.endswith(f".{group}")

        for path in self.cluster.kustomizations:
            try:
                if path.kube_config != self.kube_config or not path.may_hold(CRD, is_of_group):
                    continue
                if errors := path.find_build_errors():
                    yield _Unreadable(f"a path that may have the CRD fails: {errors[0]}")
                for one in path.objects(CRD):
                    if is_of_group(one.raw.quick_name):
                        yield from _read(one, kind)
            except UserError as error:
                yield _Unreadable(f"the CRDs of {path.label} cannot be read: {error.errors[0]}")

    def _crds_of_charts(self, group: str) -> Iterator[_Crd | _Unreadable]:
        for name, (chart, rendering) in self.releases.items():
            objects = [one for one in rendering.objects if one.data.get("kind") == CRD]
            may_define = self._crds.answer(
                (chart.digest, group), partial(_may_define, chart, group)
            )
            if rendering.render.install.applies_crds and may_define:
                try:
                    objects += self._in_crds_folder(name, rendering)
                except UserError as error:
                    yield _Unreadable(f"the CRDs of {name} cannot be read: {error.errors[0]}")
            yield from (_Crd(f"the CRD {one.name} of {name}", one.data) for one in objects)

    def _in_crds_folder(self, name: str, rendering: Rendering) -> list[ChartObject]:
        def read() -> list[ChartObject]:
            render = rendering.render
            output = render(render.install.values, with_crds=True)
            if not output.succeeded:
                raise InlayError(f"helm template fails: {render_failure.summary(output)}")
            return release_crds(render.install, output)

        return self._crds.answer(name, read)


def _read(one: ClusterObject, kind: str) -> Iterator[_Crd | _Unreadable]:
    """Substitute in a CRD of the repository. Its failure matters only if it defines `kind`."""
    label = f"the CRD {one.raw.quick_name}"
    try:
        yield _Crd(label, one.sure.item.data)
    except InlayError as error:
        if _kind_defined_by(one.raw.data) == kind:
            yield _Unreadable(f"{label} cannot be read: {error}", is_sure=True)


def _kind_defined_by(crd: Map) -> Data:
    return get(crd, ("spec", "names", "kind"))


def _schemas_for(kind: str, crd: _Crd) -> Iterator[Schema | _Unreadable]:
    schemas = list(schemas_of_crd(as_sent(crd.data)))
    if not schemas:
        yield _Unreadable(f"{crd.label} serves no version whose schema can be read")
    for schema in (schema for served, schema in schemas if served == kind):
        if any(map(has_placeholder, strings(schema))):
            yield _Unreadable(f"{crd.label} has a variable that is not known", is_sure=True)
            continue
        try:
            yield Schema(schema)
        except ValueError as error:
            reason = str(error).partition("\n")[0]
            yield _Unreadable(f"{crd.label} is malformed: {reason}", is_sure=True)


def _may_define(chart: Chart, group: str) -> bool:
    """Tell, without parsing them, whether the files in `crds/` may have a CRD of the group."""
    return any(
        name.startswith("crds/") and f".{group}".encode() in content
        for member, _, _ in chart.with_subcharts()
        for name, content in member.files.items()
    )
