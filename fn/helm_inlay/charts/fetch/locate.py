"""This follows a release's `chart` or `chartRef` to the chart that Flux would install."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.fetch import from_source
from helm_inlay.charts.fetch.fetcher import Fetcher
from helm_inlay.charts.fetch.from_generator import ChartArtifact, generated_chart
from helm_inlay.charts.fetch.remembered import OnceWithFiles
from helm_inlay.charts.fetch.values_files import values_files
from helm_inlay.files.listing import Listing
from helm_inlay.fleet.artifacts.path_pattern import expand
from helm_inlay.fleet.clusters.own_sources import KINDS, ObjectKey, key_of
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Map, get, to_json
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import field, items
from helm_inlay.sources.flux.bucket_endpoint import is_amazon_s3
from helm_inlay.views.chart_source import chart_of
from helm_inlay.views.release_view import ReleaseView

Getter = Callable[[], Chart]


class Locator:
    """A locator finds each release's chart. Releases with the same chart share one copy.

    Unless the repository `is_trusted`, a Bucket is read only from Amazon S3, so that no other
    server gets AWS credentials.
    """

    def __init__(self, fetcher: Fetcher, *, is_trusted: bool) -> None:
        self._is_trusted = is_trusted
        self.fetcher = fetcher
        self._once = OnceWithFiles()

    def getter(self, view: ReleaseView) -> Getter:
        """Return a function that fetches the release's chart, and that any thread may call.

        Call this method itself on the main thread: it asks the fleet, which threads cannot share.
        """
        release = view.manifest.mapping_at("spec")
        refs = release.get("chartRef"), get(release, ("chart", "spec", "sourceRef"))
        if not any(get(ref, ("kind",)) and get(ref, ("name",)) for ref in refs):
            raise InlayError(
                "it needs `chartRef` or `chart.spec.sourceRef`, with a kind and a name"
            )
        spec, key = chart_of(view.manifest, view)
        if key.kind == "ExternalArtifact" and not spec:
            return self._generated(view, key)
        return self._from_source(view, spec, key)[1]

    def _from_source(self, view: ReleaseView, spec: Map, key: ObjectKey) -> tuple[object, Getter]:
        """Return a cache key for the chart of a HelmChart's `spec`, and a function that gets it."""
        if spec and key.kind != "HelmRepository":
            name, files = self._files(view, key, field(spec, "chart", str))
            place = [name, spec]
            return place, self._cached(place, lambda: self._from_files(files(), spec))
        source = _source(view, key)
        address = [key.kind, source.mapping_at("spec"), spec]
        return address, self._cached(address, partial(self._packaged, source.data, spec))

    def _cached(self, question: object, make: Getter) -> Getter:
        return partial(self._once.answer, to_json(question), make)

    def _packaged(self, source: Map, spec: Map) -> Chart:
        if spec:
            name, version = field(spec, "chart", str), str(spec.get("version") or "")
            folder = self.fetcher.from_repository(source, name, version)
        elif source["kind"] == "OCIRepository":
            folder = self.fetcher.from_oci(source)
        else:
            raise InlayError(f"`chartRef` cannot name a {source['kind']}")
        chart = from_source.packaged(folder)
        chart.values_files = values_files(spec, chart)
        return chart

    def _from_files(self, files: Listing, spec: Map) -> Chart:
        chart = from_source.built(files, field(spec, "chart", str), self.fetcher.dependency)
        chart.values_files = values_files(spec, chart, files)
        return chart

    def _files(
        self, view: ReleaseView, key: ObjectKey, path: str
    ) -> tuple[object, Callable[[], Listing]]:
        """Return a cache key for a source's files, and a function that gets them."""
        if own := view.files_of(key):
            return id(own), lambda: own
        source = _source(view, key)
        if key.kind not in KINDS:
            raise InlayError(f"the files of {key} are not known")
        spec = source.mapping_at("spec")
        if key.kind == "Bucket" and not self._is_trusted and not is_amazon_s3(spec):
            raise InlayError(
                f"the endpoint of {key} would be sent your AWS credentials",
                remedy="pass --allow-reads if you trust it",
            )
        return (
            [key.kind, spec],
            lambda: from_source.FetchedFiles(self.fetcher.from_source(source.data, path), key.name),
        )

    def _copied_files(
        self, view: ReleaseView, key: ObjectKey
    ) -> tuple[object, Callable[[], Listing]]:
        """Do as `_files` for a source of an ArtifactGenerator, which may also be a HelmChart."""
        if key.kind != "HelmChart":
            return self._files(view, key, "")
        helm_chart = _source(view, key)
        spec = helm_chart.mapping_at("spec")
        if not spec:
            raise InlayError(f"its {key} needs a spec")
        name, chart = self._from_source(view, spec, key_of(spec.get("sourceRef"), helm_chart))
        return name, lambda: ChartArtifact(chart())

    def _generated(self, view: ReleaseView, key: ObjectKey) -> Getter:
        generators = (
            found
            for kustomization in view.around.cluster.kustomizations
            if kustomization.kube_config == view.kustomization.kube_config
            and kustomization.may_declare_more_paths
            for found in kustomization.objects("ArtifactGenerator")
            if found.item.namespace == key.namespace
        )
        for generator in generators:
            refs = items(generator.spec, "sources", dict)
            keys = {str(ref.get("alias")): key_of(ref, generator.item) for ref in refs}
            own = {alias: view.files_of(each) for alias, each in keys.items()}
            for spec in expand(generator.spec, own):
                if spec.get("name") == key.name:
                    copied = to_json(spec.get("copy"))
                    used = {
                        alias: self._copied_files(view, each)
                        for alias, each in keys.items()
                        if f"@{alias}/" in copied
                    }
                    return self._cached(
                        [spec, [name for name, _ in used.values()]],
                        partial(
                            _generate, spec, {alias: read for alias, (_, read) in used.items()}
                        ),
                    )
        raise InlayError(f"no ArtifactGenerator of this repository makes {key}")


def _generate(spec: Map, sources: dict[str, Callable[[], Listing]]) -> Chart:
    return generated_chart(spec, {alias: read() for alias, read in sources.items()})


def _source(view: ReleaseView, key: ObjectKey) -> Item:
    if source := view.find(key):
        return source
    remedy = "" if view.cluster else "name the directory of the cluster that has it with --cluster"
    if key.kind in KINDS and not view.cluster:
        remedy += ", or pass --source if it is this repository"
    raise InlayError(f"its {key} is not among the objects of this repository", remedy=remedy)
