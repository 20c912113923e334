"""This tells which chart a release installs, as far as the repository says. It fetches no chart."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from helm_inlay.files.chart_dependencies import with_dependencies
from helm_inlay.files.listing import Listing
from helm_inlay.files.paths import from_root
from helm_inlay.fleet.clusters.own_sources import ObjectKey, key_of
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, Map, get
from helm_inlay.model.location import Location
from helm_inlay.model.typed_fields import listed
from helm_inlay.sources.http.network import without_credentials
from helm_inlay.views.release_view import ReleaseView


class ChartRef(NamedTuple):
    """This names a chart by its source and the `spec` of a HelmChart.

    `spec` is empty where the source is the chart itself, as an OCIRepository is.
    """

    spec: Map
    source: ObjectKey


class Fact(NamedTuple):
    """A fact is one thing that decides the chart, such as its version, and can find its line."""

    value: Data
    locate: Callable[[], Location]


def chart_of(release: Item, view: ReleaseView | None = None) -> ChartRef:
    """Return a release's chart. With `view`, follow a `chartRef` through a HelmChart."""
    user, spec = release, get(release.data, ("spec", "chart", "spec"))
    if not isinstance(spec, dict):
        key = key_of(get(release.data, ("spec", "chartRef")), release)
        chart = view.find(key) if view and key.kind == "HelmChart" else None
        if not chart:
            return ChartRef({}, key)
        user, spec = chart, chart.mapping_at("spec")
    return ChartRef(spec, key_of(spec.get("sourceRef"), user))


def chart_facts(view: ReleaseView) -> dict[str, Fact]:
    """Return what decides the chart's files, by name. Equal facts give the same chart."""
    spec, key = chart_of(view.manifest, view)
    is_inline = "chart" in view.manifest.mapping_at("spec")
    field = ("spec", "chart", "spec") if is_inline else ("spec", "chartRef")
    facts = {
        name: Fact(spec[name], partial(view.locate, *((*field, name) if is_inline else field)))
        for name in ("chart", "version", "valuesFiles")
        if spec.get(name)
    }
    source = view.around.cluster.find(key, view.kustomization.kube_config)
    address = source and (source.spec.get("url") or source.spec.get("bucketName"))
    if source and address:
        facts["source"] = Fact(
            without_credentials(str(address)), partial(source.locate, "spec", "url")
        )
        for name, value in source.item.mapping_at("spec", "ref").items():
            facts[name] = Fact(value, partial(source.locate, "spec", "ref", name))
    else:
        facts["source"] = Fact(str(key), partial(view.locate, *field))
    if files := view.files_of(key):
        folder = from_root(str(spec.get("chart") or "."))
        parts = with_dependencies(folder, files.paths, files.read)
        parts.update(from_root(str(file)) for file in listed(spec, "valuesFiles"))
        paths = {path for part in parts for path in (part, *files.below(part))} & files.paths
        facts["files"] = Fact(
            digest_of(files, sorted(paths)), partial(Location, files.origin(folder))
        )
    return facts


def digest_of(files: Listing, paths: list[str]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        digest.update(os.fsencode(path) + hashlib.sha256(files.read(path)).digest())
    return f"sha256:{digest.hexdigest()[:12]}"
