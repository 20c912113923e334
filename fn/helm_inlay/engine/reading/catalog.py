"""The catalog finds the files and objects that a run reads, so that each is read only once."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cached_property, partial

from helm_inlay.engine.host_inputs import HostInputs
from helm_inlay.files.confined import GLOB_CHARS
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath, Map
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.model.once import Once
from helm_inlay.sources.cluster_contexts import cluster_name
from helm_inlay.sources.lock import Lock, ReadKey
from helm_inlay.sources.read_target import Binding, ReadTarget
from helm_inlay.sources.source import LiveObject, PackageObject, Source, SourceFile
from helm_inlay.yamlio.parse_ahead import ValuesParser

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from helm_inlay.sources.flux.source_files import SourceArtifact
    from helm_inlay.sources.kube.api import ClusterApi

    T = TypeVar("T")


class Catalog:
    """A catalog holds the sources of one run, and the locks that remote reads go through."""

    def __init__(self, host: HostInputs) -> None:
        self.host = host
        self.package = host.package
        self.consumed: list[Item] = []  # These objects of the package were read.
        self.missed: set[str] = set()  # Layers looked for these names in the package, in vain.
        self.parser = ValuesParser()
        self._sources: dict[object, Data] = {}
        self._artifacts = Once()
        self._connected = Once()
        self._locks: dict[tuple[str, ...], Lock] = {}
        self._reader: tuple[str, Item | None] = host.top, None

    def locked_at(self, directory: str, release: Item | None) -> Catalog:
        """Return a catalog that shares these sources, and uses the lock for another directory."""
        copy = object.__new__(Catalog)
        vars(copy).update(vars(self), _reader=(directory, release))
        vars(copy).pop("lock", None)
        return copy

    @cached_property
    def lock(self) -> Lock:
        home, documents = self.host.locks(*self._reader)
        key = (home, *(name for name, _ in documents))
        if key not in self._locks:
            options = self.host.options
            lock = Lock(home, documents, recording=options.locking, cluster=self._cluster_name)
            self._locks[key] = lock
            if options.locking:
                options.contexts.recordings.append(lock)
        return self._locks[key]

    @property
    def _cluster_name(self) -> str:
        cluster = self.host.options.cluster
        return cluster_name(cluster.path, cluster.kube_config) if cluster else ""

    def all_locks(self) -> list[Lock]:
        return list(self._locks.values())

    def context(self, named: str) -> ReadTarget:
        options = self.host.options
        return options.contexts.target(self._cluster_name, named, self.lock, options.caches)

    def locked_key(self, key: ReadKey) -> ReadKey:
        """Return the key under which the lock has a read, which may name its cluster otherwise."""
        options, lock = self.host.options, self.lock
        return options.contexts.locked_key(key, lock, options.caches) if lock.is_replaying else key

    def read(self, key: ReadKey, compute: Callable[[], Data]) -> Data:
        """Make a remote read through the lock."""
        if self.lock.is_recording:
            self.lock.trail.append((key, self._reader[1]))
            if key.target:  # The source may be one that was first read for another lock.
                self._cluster(key.target)
        return self.lock.read(self.locked_key(key), compute)

    def line_in(self, text: str, document: int, path: KeyPath) -> int:
        """Return the line of a key in a values text, or 0 if the text cannot be parsed."""
        from helm_inlay.yamlio.positions import LineFinder

        finder = self.host.options.caches.table("line finder").answer((), LineFinder)
        return finder.line_in(text, document, path)

    def of_item(self, item: Item) -> PackageObject:
        if id(item) not in self._sources:
            self._sources[id(item)] = PackageObject(item)
            self.consumed.append(item)
        source: PackageObject = self._sources[id(item)]
        return source

    def package_object(
        self, api_version: str, kind: str, namespace: str, name: str, user: Item | None
    ) -> PackageObject:
        item = self.package.find(kind, api_version.rpartition("/")[0], name, namespace, user)
        if item is None:
            self.host.require_items()
            self.missed.add(name)
            subject = f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"
            raise AbsentError(
                f"{subject} is not in the package",
                remedy="add it, or set `live: true`",
                offer_optional=True,
            )
        return self.of_item(item)

    def live_object(
        self, context: ReadTarget, api_version: str, kind: str, namespace: str, name: str
    ) -> LiveObject:
        address = (api_version, kind, namespace, name)
        if (context, address) not in self._sources:
            self._sources[context, address] = LiveObject(
                f"{api_version} {kind} {namespace}/{name}"
                if namespace
                else f"{api_version} {kind} {name}",
                context,
                kind,
                fetch=lambda: self._cluster(context).object(*address),
                start=lambda: self.lock.is_replaying or self._cluster(context).start(*address),
            )
        source: LiveObject = self._sources[context, address]
        return source

    def live_objects(
        self, context: ReadTarget, api_version: str, kind: str, namespace: str, selector: str
    ) -> list[tuple[LiveObject, Map]]:
        """List objects in the cluster. Each comes with a map of its name and namespace."""

        def members() -> list[Map]:
            key = context, api_version, kind, namespace, selector
            self.host.options.reads.check_remote(key, f"the live list of {kind}", is_secret=False)
            found = self._cluster(context).objects(api_version, kind, namespace, selector)
            return [
                {f: item["metadata"][f] for f in ("namespace", "name") if f in item["metadata"]}
                for item in found
            ]

        subject = f"{api_version} {kind}" + (f" in {namespace}" if namespace else "")
        return [
            (
                self.live_object(
                    context, api_version, kind, member.get("namespace", ""), member["name"]
                ),
                member,
            )
            for member in self.read(ReadKey(context, subject, f"list {selector}".strip()), members)
        ]

    def files(self, directory: str, pattern: str) -> list[SourceFile]:
        tree = self.host.tree(directory)
        files = []
        for name in tree.match(pattern):
            if (key := (tree.root, name)) not in self._sources:
                self._sources[key] = file = SourceFile(name, partial(tree.read, name))
                file.path = f"{tree.root}/{name}"
                file.is_encrypted_in_git = partial(tree.is_secret, name)
            files.append(self._sources[key])
        return files

    def remote_files(self, source: Source, pattern: str) -> list[SourceFile]:
        """Find files in the Flux source that the object `source` describes."""
        from helm_inlay.sources.flux.source_spec import address_of

        remote = source.remote or address_of(source.load())

        def match() -> list[str]:
            key = source.context, remote, pattern
            self.host.options.reads.check_remote(key, f"{source.label}:{pattern}", is_secret=False)
            return self._artifact(source, remote, pattern).match(pattern)

        def read(name: str) -> str:
            return self._artifact(source, remote, name).read(name)

        names = [pattern]
        if not GLOB_CHARS.isdisjoint(pattern):
            names = self.read(ReadKey(source.context, remote, f"files {pattern}"), match)
        for name in names:
            if (source, name) not in self._sources:
                label = f"{source.label.removeprefix('live ')}:{name}"
                file = SourceFile(label, partial(read, name), f"{remote} {name}", source.context)
                self._sources[source, name] = file
        return [self._sources[source, name] for name in names]

    def _artifact(self, source: Source, remote: str, pattern: str) -> SourceArtifact:
        """Return what a Flux source serves. Two with one address may differ in `ignore`."""
        from helm_inlay.sources.flux.served import shape_of
        from helm_inlay.sources.flux.source_files import SourceArtifact
        from helm_inlay.sources.flux.source_spec import spec_of
        from helm_inlay.sources.http.reachable import ReachableServers

        try:
            manifest = source.load()
        except AbsentError as error:  # A layer's `optional` covers the file, and not its source.
            raise InlayError(error.reason, public=True) from None
        spec, reach = (
            spec_of(manifest),
            _required(self._artifacts, ReachableServers, ReachableServers),
        )
        if manifest["kind"] == "Bucket":
            self.host.options.reads.check_bucket(spec, source.label)
        artifact: SourceArtifact = _required(
            self._artifacts,
            (source.context, remote, shape_of(spec), "verify" in spec),
            lambda: SourceArtifact(manifest, source.label, reach, is_live=bool(source.remote)),
        )
        if self.lock.is_recording:  # The lock knows a source only by its address.
            first = _required(self._artifacts, (source.context, remote, pattern), lambda: artifact)
            if first is not artifact and first.present(pattern) != artifact.present(pattern):
                raise InlayError(
                    f"{first.label} has the same address but other files at {pattern}, and the "
                    "lock cannot tell the two apart",
                    remedy="read these files through one of them",
                )
        return artifact

    def _cluster(self, target: ReadTarget) -> ClusterApi:
        return _required(self._connected, (target, self.lock), partial(self._connect, target))

    def _connect(self, target: ReadTarget) -> ClusterApi:
        """Reach a cluster or a context, and make sure that the right server answers."""
        from helm_inlay.sources.kube.api import ClusterApi

        contexts, caches = self.host.options.contexts, self.host.options.caches
        context = contexts.context_of(target, self.lock, caches)
        api = _required(caches.table("cluster APIs"), context, lambda: ClusterApi(context, caches))
        if contexts.needs_check(target, self.lock):
            contexts.check(binding := Binding(target, context, *api.identify()), self.lock)
            self.lock.bindings[target] = binding
        return api


def _required(table: Once, key: Hashable, make: Callable[[], T]) -> T:
    """Make something once. If that fails, `optional` cannot skip the error."""
    try:
        return table.answer(key, make)
    except InlayError as error:
        raise error.required() from None
