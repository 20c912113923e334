"""One record for the whole run. kustomize shows it to later runs and drops it at the end.

kustomize's time grows with the square of the number of objects, so there is only one, and its
content is one compressed string that no transformer or patch can reach into.
"""

from __future__ import annotations

import binascii
import json
import zlib

from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.release import Release
from helm_inlay.hosts.record import KIND, VERSION, check_version
from helm_inlay.krm.item import INTERNAL, LOCAL_CONFIG, NEEDS_HASH, Item, with_metadata
from helm_inlay.model.data import Map, to_json
from helm_inlay.model.errors import InlayError
from helm_inlay.model.spec import API_VERSION, GROUP, RELEASE_GROUP


class Records:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.package = catalog.package
        self._name = ""
        self._compressor = zlib.compressobj(1)
        self._chunks: list[bytes] = []

    def restore(self, releases: list[Release]) -> None:
        by_item = {release.item: release for release in releases}
        consumed = False
        for record in self.package.of_kind(KIND, GROUP):
            from helm_inlay.hosts.restore import restore

            check_version(record)
            try:
                lines = zlib.decompress(binascii.a2b_base64(record.data["content"])).split(b"\n")
            except (KeyError, TypeError, ValueError, zlib.error):
                raise InlayError(
                    f"{record.label} is damaged", remedy="no patch may change it"
                ) from None
            record.dropped = True
            moved: dict[str, str] = {}
            for line in map(json.loads, lines[:-1]):
                if item := self._find(line, record):
                    moved[line["namespace"]] = item.namespace
                    restore(by_item[item], line["state"], record, self.catalog)
            for data in json.loads(lines[-1]):
                self.catalog.of_item(self.package.add(_renamed(Item(data), record, moved)))
                consumed = True
        if consumed:
            from helm_inlay.hosts.kustomize.lost_patches import refuse_lost_patches

            refuse_lost_patches(self.package)

    def keep(self, release: Release, state: Map | None) -> None:
        if state is None:
            return
        item = release.item
        self._name = self._name or f"{item.namespace}.{item.name}.inlay".lstrip(".")
        line = {
            "name": item.name,
            "namespace": item.namespace,
            "renames": len(item.names) - 1,
            "state": state,
        }
        self._chunks.append(self._compressor.compress(f"{to_json(line)}\n".encode()))

    def finish(self, dropped: list[Item]) -> None:
        if not self._name:
            return
        last = to_json([item.data for item in dropped]).encode()
        content = b"".join(
            [*self._chunks, self._compressor.compress(last), self._compressor.flush()]
        )
        metadata = {"name": self._name, "annotations": {LOCAL_CONFIG: "true"}}
        head = {"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "version": VERSION}
        head["session"] = bool(self.catalog.host.session.folder)
        self.package.add(
            Item({**head, "content": binascii.b2a_base64(content, newline=False).decode()})
        )

    def _find(self, line: Map, record: Item) -> Item | None:
        """The release that had this name then, and has been renamed along with the record since."""
        then = line["renames"]
        namespace = line["namespace"]
        near = [
            *self.package.named(
                "HelmRelease", RELEASE_GROUP, line["name"], record.namespace or namespace
            )
        ]
        found = [
            item
            for item in near or self.package.named("HelmRelease", RELEASE_GROUP, line["name"])
            if item.record is None
            and item.names[then : then + 1] == [line["name"]]
            and item.namespaces[then : then + 1] == [namespace or "default"]
            and item.was_renamed_with(record)
        ]
        renames = len(record.history("prefixes")) + len(record.history("suffixes"))
        return max(found, key=lambda item: len(item.names) - then >= renames, default=None)


def _renamed(item: Item, record: Item, moved: dict[str, str]) -> Item:
    """A dropped ConfigMap as it would be by now, had it stayed."""
    prefixes, suffixes = record.history("prefixes"), record.history("suffixes")
    name = "".join(reversed(prefixes)) + item.name + "".join(suffixes)
    namespace = moved.get(item.namespace, item.namespace) if item.namespace else record.namespace
    history = {
        "previousNames": item.names,
        "previousNamespaces": item.namespaces,
        "previousKinds": [item.kind] * len(item.names),
        "prefixes": item.history("prefixes") + prefixes,
        "suffixes": item.history("suffixes") + suffixes,
    }
    annotations = {
        INTERNAL + field: ",".join(values) for field, values in history.items() if values
    }
    own = item.authored()["metadata"].get("annotations", {})
    data = with_metadata(item.data, "annotations", {**own, **annotations, NEEDS_HASH: "enabled"})
    data["metadata"].update({"name": name, **({"namespace": namespace} if namespace else {})})
    restored = Item(data)
    restored.record = record
    return restored
