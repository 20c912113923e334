"""This fetches the chart that Flux would, with the user's own credentials, into the cache."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from helm_inlay.charts.fetch.helm_logins import registry_logins, repository_access
from helm_inlay.charts.fetch.remembered import Downloads
from helm_inlay.charts.fetch.repository_index import IndexedChart, RepositoryIndex
from helm_inlay.files.archive import untar
from helm_inlay.files.paths import from_root, overlap
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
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
        self._servers = ReachableServers()
        self._web = HttpClient(self._servers)

    def from_repository(self, repository: Map, chart: str, version: str) -> Path:
        """Fetch a HelmRepository's chart. `version` may be a range, or empty."""
        with fetching(f"the chart {chart} {version or '*'} from {_label(repository)}"):
            spec = spec_of(repository)
            url = text_field(spec, "url", required=True)
            if url.startswith("oci://") != (spec.get("type") == "oci"):
                raise InlayError("Flux takes an oci:// url with `type: oci`, and only then")
            return self._chart(url, chart, version or "*", insecure=bool(spec.get("insecure")))

    def dependency(self, repository_url: str, name: str, version: str) -> Path:
        """Fetch a chart that a Chart.yaml depends on."""
        with fetching(f"the dependency {name} {version or '*'} from {repository_url}"):
            return self._chart(repository_url, name, version or "*")

    def from_oci(self, source: Map) -> Path:
        """Fetch the chart that an OCIRepository holds."""
        with fetching(f"the chart of {_label(source)}"):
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
                return _as_chart(served(revision, "OCIRepository", spec))

            question = f"artifact {spec['url']} {reference} {shape_of(spec)}"
            return self._downloads.files(question, resolve, is_fixed=_is_exact(reference))

    def from_source(self, source: Map, path: str = "") -> Path:
        """Fetch the files of a GitRepository or a Bucket, as Flux serves them.

        `path` is the only directory that the caller will read. `include` is not followed, so one
        that overlaps `path` is an error.
        """
        with fetching(_label(source)):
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
        """Fetch the target of a schema's `$ref`. The chart's author chose it, so send no login."""
        url = url.partition("#")[0]

        def download(folder: Path) -> Map:
            (folder / "document").write_bytes(self._get(url, Access()).content())
            return {}

        with fetching(url):
            origin_of(url)
            revision = Revision(f"document {url}", download)
            folder = self._downloads.files(revision.id, lambda: revision, is_fixed=True)
            return (folder / "document").read_bytes()

    def _chart(self, url: str, chart: str, version: str, *, insecure: bool = False) -> Path:
        source_spec.refuse_variables(f"{url} {chart} {version}", _SET_THE_VARIABLE)
        if url.startswith("oci://"):
            return self._from_registry(f"{url.rstrip('/')}/{chart}", version, insecure)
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
            name, tag = re.findall(r"^(.*?)(?::([^:/]+))?$", listing.url, re.DOTALL)[0]
            registry = Registry(name, self._web, logins=registry_logins())
            tag = (tag or listing.version).replace("+", "_")
            return oci_repository.revision_at(registry, tag, _CHART_LAYERS)
        url = _resolved(base, listing.url)
        digest = listing.digest.removeprefix("sha256:").lower()
        is_checked = re.fullmatch("[0-9a-f]{64}", digest)

        def download(folder: Path) -> Map:
            with tempfile.TemporaryFile(dir=folder.parent) as file:
                found = self._get(url, repository_access(repository_url)).save(file, raw=True)
                if is_checked and found != digest:
                    raise InlayError(
                        "the archive does not match its digest in the index",
                        remedy="tell the repository's owner",
                    )
                untar(file, folder)
            return {}

        return Revision(f"archive {url} {listing.version} {digest or listing.created}", download)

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


def _as_chart(revision: Revision) -> Revision:
    """Make the download end with Chart.yaml at the top. An archive has it one level down."""

    def download(folder: Path) -> Map:
        revision.download(folder)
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

    return Revision(f"chart {revision.id}", download)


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


def _is_exact(reference: str) -> bool:
    return ":" in reference or bool(semver.parse(reference.replace("_", "+")))


def _label(manifest: Map) -> str:
    metadata = manifest.get("metadata") or {}
    name = "/".join(str(metadata[f]) for f in ("namespace", "name") if metadata.get(f))
    return f"{manifest['kind']} {name}".strip()
