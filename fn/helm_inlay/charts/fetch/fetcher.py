"""This fetches the chart that Flux would, with the user's own credentials, into the cache."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from helm_inlay.charts.chart.chart import METADATA, Chart
from helm_inlay.charts.fetch.helm_logins import registry_logins, repository_access
from helm_inlay.charts.fetch.mirrors import Mirrors
from helm_inlay.charts.fetch.refusals import refuse_other_version, refuse_top_files
from helm_inlay.charts.fetch.remembered import Downloads
from helm_inlay.charts.fetch.repository_index import IndexedChart, RepositoryIndex
from helm_inlay.files.archive import untar
from helm_inlay.files.paths import from_root, overlap
from helm_inlay.model.data import Map, get
from helm_inlay.model.errors import InlayError, RefusedByFluxError
from helm_inlay.sources.flux import oci_repository, semver, source_spec
from helm_inlay.sources.flux.download_cache import Revision
from helm_inlay.sources.flux.registry import Registry
from helm_inlay.sources.flux.served import include_error, included, served, shape_of
from helm_inlay.sources.flux.source_spec import fetching, spec_of, text_field
from helm_inlay.sources.http.client import Access, HttpClient, Reply, origin_of
from helm_inlay.sources.http.reachable import ReachableServers

# Helm used the second media type before 3.7.
_CHART_LAYERS = (
    oci_repository.CHART_LAYER,
    "application/tar+gzip",
)
_SET_THE_VARIABLE = "set the variable in a ConfigMap of the repository"


class Fetcher:
    """A fetcher downloads charts. Each address is tried once, and threads may share it.

    The directories that it gives are shared with other runs: never write to them. A source's
    `verify` is ignored, since nothing of a chart gets into our output.
    """

    def __init__(self, offline: bool) -> None:
        self._downloads = Downloads(offline)
        self._mirrors = Mirrors()
        self._servers = ReachableServers()
        self._web = HttpClient(self._servers)

    def from_repository(self, repository: Map, chart: str, version: str) -> Path:
        """Fetch a HelmRepository's chart. `version` may be a range, or empty."""
        with fetching(f"the chart {chart} {version or '*'} from {_label(repository)}"):
            spec = spec_of(repository)
            url = text_field(spec, "url", required=True)
            source_spec.refuse_variables(f"{url} {spec.get('type')}", _SET_THE_VARIABLE)
            if url.startswith("oci://") != (spec.get("type") == "oci"):
                raise RefusedByFluxError("Flux takes an oci:// url with `type: oci`, and only then")
            return self._chart(url, chart, version or "*", insecure=bool(spec.get("insecure")))

    def dependency(self, repository_url: str, name: str, version: str) -> Path:
        """Fetch a chart that a Chart.yaml depends on."""
        with fetching(f"the dependency {name} {version or '*'} from {repository_url}"):
            return self._chart(repository_url, name, version or "*")

    def from_oci(self, source: Map) -> Path:
        """Fetch the chart that an OCIRepository holds."""
        with fetching(f"the chart of {_label(source)}"):
            source = self._mirrored(source)
            spec, address = spec_of(source), source_spec.address_of(source)
            source_spec.refuse_variables(address + shape_of(spec), _SET_THE_VARIABLE)
            registry = oci_repository.registry_of(spec, self._web, registry_logins())
            ref = spec.get("ref", {})
            if ref.get("semver") and not ref.get("digest"):
                reference = self._downloads.latest(
                    address, lambda: oci_repository.reference_of(spec, registry)
                )
            else:
                reference = oci_repository.reference_of(spec, registry)

            def resolve() -> Revision:
                revision = oci_repository.revision_at(
                    registry, reference, oci_repository.media_types_of(spec)
                )
                is_repacked = get(spec, ("layerSelector", "operation")) != "copy"
                return _as_chart(served(revision, "OCIRepository", spec), is_repacked=is_repacked)

            question = f"artifact {spec['url']} {reference} {shape_of(spec)}"
            # Flux follows a tag that is pushed again, even one that looks like a version.
            folder = self._downloads.files(question, resolve, is_fixed=bool(ref.get("digest")))
            metadata = {METADATA: (folder / METADATA).read_bytes()}
            refuse_other_version(reference, Chart(metadata).version)
            return folder

    def from_source(self, source: Map, path: str = "") -> Path:
        """Fetch the files of a GitRepository or a Bucket, as Flux serves them.

        `path` is the only directory that the caller will read. `include` is not followed, so one
        that overlaps `path` is an error.
        """
        with fetching(_label(source)):
            source = self._mirrored(source)
            kind, spec, address = source["kind"], spec_of(source), source_spec.address_of(source)
            source_spec.refuse_variables(address + shape_of(spec), _SET_THE_VARIABLE)
            for place, repository in included(spec).items():
                if overlap(from_root(path), place):
                    raise include_error(place, repository)
            return self._downloads.files(
                f"source {address} {shape_of(spec)}",
                lambda: served(source_spec.resolve(kind, spec, self._servers), kind, spec),
                is_fixed=bool(spec.get("ref", {}).get("commit")),
            )

    def document(self, url: str) -> bytes:
        """Fetch the target of a schema's `$ref`.

        The chart's author chose it, so no login is sent, except a mirror's own.
        """
        url = url.partition("#")[0]
        mirror = self._mirrors.find(url)
        url = mirror.moved(url) if mirror else url

        def download(folder: Path) -> Map:
            access = repository_access(mirror.address) if mirror else Access()
            content = self._get(url, access).content()
            try:
                json.loads(content)
            except (ValueError, RecursionError):  # A proxy's error page must not be kept for good.
                raise InlayError("it is not valid JSON") from None
            (folder / "document").write_bytes(content)
            return {}

        with fetching(url):
            origin_of(url)
            revision = Revision(f"document {url}", download)
            folder = self._downloads.files(revision.id, lambda: revision, is_fixed=True)
            return (folder / "document").read_bytes()

    def _mirrored(self, source: Map) -> Map:
        """Point an OCIRepository at its mirror. `insecure` was not meant for that server."""
        spec = spec_of(source)
        url = text_field(spec, "url")
        if source["kind"] != "OCIRepository" or not (mirror := self._mirrors.find(url)):
            return source
        return {**source, "spec": {**spec, "url": mirror.moved(url), "insecure": False}}

    def _chart(self, url: str, chart: str, version: str, *, insecure: bool = False) -> Path:
        source_spec.refuse_variables(f"{url} {chart} {version}", _SET_THE_VARIABLE)
        if url.startswith("oci://"):
            named = f"{url.rstrip('/')}/{chart}"
            asked = self._mirrors.address(named)
            return self._from_registry(asked, version, insecure and asked == named)
        url = self._mirrors.address(url)
        origin_of(url)
        place, mark, query = url.partition("?")
        base = f"{place.rstrip('/')}/{mark}{query}"

        def listed(wanted: str) -> IndexedChart:
            index = self._downloads.once.answer(f"index {base}", lambda: self._index(base, url))
            return self._downloads.once.answer(
                f"listing {base} {chart} {wanted}", lambda: index.choose(chart, wanted)
            )

        exact = version
        if not semver.parse(version):
            exact = self._downloads.latest(
                f"{base} {chart} {version}", lambda: listed(version).version
            )
        return self._downloads.files(
            f"chart {base} {chart} {exact}",
            lambda: _as_chart(self._archive(listed(exact), base, url)),
            is_fixed=True,
        )

    def _from_registry(self, url: str, version: str, insecure: bool) -> Path:
        registry = Registry(url, self._web, insecure=insecure, logins=registry_logins())

        def newest() -> str:
            tags = self._downloads.once.answer(f"tags {url}", registry.tags)
            versions = [tag.replace("_", "+") for tag in tags]
            # Helm's client lists only strict versions, so a range never picks v1.0.0.
            strict = [version for version in versions if semver.parse(version, strict=True)]
            return oci_repository.newest_tag(registry, version, strict, _CHART_LAYERS)

        is_exact = semver.parse(version)
        tag = (
            version.replace("+", "_")
            if is_exact
            else self._downloads.latest(f"{url} {version}", newest)
        )
        return self._downloads.files(
            f"chart {url} {tag}",
            lambda: _as_chart(oci_repository.revision_at(registry, tag, _CHART_LAYERS)),
            is_fixed=True,
        )

    def _index(self, base: str, repository_url: str) -> RepositoryIndex:
        url = _resolved(base, "index.yaml")
        with tempfile.TemporaryFile() as file:
            self._get(url, repository_access(repository_url), {"Accept-Encoding": "gzip"}).save(
                file
            )
            return RepositoryIndex(file)

    def _archive(self, listing: IndexedChart, base: str, repository_url: str) -> Revision:
        if not listing.url:
            raise InlayError(f"the index has no URL for version {listing.version}")
        if listing.url.startswith("oci://"):
            raise RefusedByFluxError(
                f"the index lists version {listing.version} at an oci:// address, which "
                "source-controller cannot fetch from a repository with an index",
                remedy="use an OCIRepository, or a HelmRepository with `type: oci`",
            )
        url, access = self._archive_address(_resolved(base, listing.url), base, repository_url)
        # Neither Flux nor Helm compares the archive with the index's digest, which may be stale.
        digest = listing.digest.removeprefix("sha256:").lower()

        def download(folder: Path) -> Map:
            with tempfile.TemporaryFile(dir=folder.parent) as file:
                self._get(url, access).save(file, raw=True)
                return {"topFiles": untar(file, folder)}

        return Revision(f"archive {url} {listing.version} {digest or listing.created}", download)

    def _archive_address(self, url: str, base: str, repository_url: str) -> tuple[str, Access]:
        """Return where to fetch an archive that an index lists, and the login for that place."""
        mirror = self._mirrors.find(url)
        if not mirror or url.startswith(base):
            return url, repository_access(repository_url, url)
        is_same_server = origin_of(mirror.address) == origin_of(repository_url)
        logged_in = repository_url if is_same_server else mirror.address
        return mirror.moved(url), repository_access(logged_in)

    def _get(self, url: str, access: Access, headers: dict[str, str] | None = None) -> Reply:
        reply = self._web.request(url, access, headers)
        if reply.status != 200:
            reply.discard()
            is_refused = reply.status in (401, 403) and access.origin
            raise InlayError(
                f"{url.partition('?')[0]} answers HTTP {reply.status}",
                remedy="log in with `helm repo add --username`" if is_refused else "",
            )
        return reply


def _as_chart(revision: Revision, *, is_repacked: bool = False) -> Revision:
    """Make the download end with Chart.yaml at the top. An archive has it one level down.

    If the archive `is_repacked`, Flux makes a new one of its files, whose names lose any `./`.
    """

    def download(folder: Path) -> Map:
        notes = revision.download(folder)
        on_top = [file.name for file in folder.iterdir() if file.is_file()]
        refuse_top_files(
            on_top if is_repacked else notes["topFiles"], "make it with `helm package`"
        )
        if not (folder / "Chart.yaml").is_file():
            found = [file.parent for file in folder.glob("*/Chart.yaml")]
            if len(found) != 1:
                raise InlayError("it holds no chart, or several")
            chart = found[0].rename(folder.with_name("chart"))
            folder.rename(folder.with_name("rest"))
            chart.rename(folder)
        # Helm would apply `.helmignore` to this directory, but Flux gives it the archive.
        (folder / ".helmignore").unlink(missing_ok=True)
        return {}

    return Revision(f"loadable chart {revision.id}", download)


def _resolved(base: str, reference: str) -> str:
    """Resolve a URL of an index. As in Helm, it gets the repository's query, often a token."""
    try:
        if urlsplit(reference).scheme:
            return reference
        url = urlsplit(urljoin(base, reference))
    except ValueError:
        raise InlayError(f"{reference!r} in the index is not a URL") from None
    is_same_host = url.netloc == urlsplit(base).netloc
    return url._replace(query=urlsplit(base).query if is_same_host else url.query).geturl()


def _label(manifest: Map) -> str:
    metadata = manifest.get("metadata") or {}
    name = "/".join(str(metadata[f]) for f in ("namespace", "name") if metadata.get(f))
    return f"{manifest['kind']} {name}".strip()
