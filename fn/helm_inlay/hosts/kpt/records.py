"""One record for each release, in a file beside it, where people can read and edit it."""

from __future__ import annotations

import os
import re

from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.release import Release
from helm_inlay.engine.specs.collect import decode_or_fail
from helm_inlay.hosts.kpt.state import restore
from helm_inlay.hosts.record import KIND, VERSION, check_version
from helm_inlay.krm.item import LOCAL_CONFIG, Item
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.model.spec import API_VERSION, GROUP
from helm_inlay.model.struct import Struct, field

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helm_inlay.hosts.kpt.host import KptHost

RECORD_ENDING = ".inlay.yaml"


class _Inlaid(Struct):
    values: Map = field({str: object}, "spec.values as it was written.")
    values_from: list[Map] = field([{str: object}], "spec.valuesFrom as it was written.")
    holders: list[Map] = field([{str: str}], "The objects generated for what stays by reference.")
    shielded: bool = field(bool, "Whether substitution was turned off for the release.")
    layers: list[Map] = field([{str: object}], "The results of a parent package's layers.")
    anchors: str = field(str, "The anchor markers of those layers.")
    template: Map = field({str: object}, "What `release` made, if the release is generated.")


class _Record(Struct):
    api_version: str = field(str, "The API version.")
    kind: str = field(str, "The kind.")
    metadata: Map = field({str: object}, "The release's name, namespace and labels.")
    version: int = field(int, "The format's version.")
    file: str = field(str, "The release's file.")
    values: Map = field({str: object}, "The release's own values.")
    values_from: list[Map] = field([object], "The release's own valuesFrom.")
    values_files: list[Map] = field([object], "The release's own valuesFiles.")
    values_from_resource: list[Map] = field([object], "The release's own valuesFromResource.")
    edited: list[list[str]] = field([[str]], "Keys that a person changed, which beat every layer.")
    removed: list[list[str]] = field([[str]], "Keys that a person deleted, which stay deleted.")
    inlaid: _Inlaid = field(_Inlaid, "What the last run wrote.")


class Records:
    def __init__(self, host: KptHost) -> None:
        self.host = host
        self.records = host.package.of_kind(KIND, GROUP)
        self._kept: set[Item] = set()

    def restore(self, releases: list[Release], catalog: Catalog) -> None:
        """Match by name; then, for a release that was renamed by hand, by file."""
        waiting = self.records
        for key in (self._by_place, self._by_name, self._by_file):
            groups: dict[object, tuple[list[Item], list[Release]]] = {}
            for record in waiting:
                groups.setdefault(key(record), ([], []))[0].append(record)
            for release in releases:
                if not release.past.record and key(release.item) in groups:
                    groups[key(release.item)][1].append(release)
            waiting = []
            for records, found in groups.values():
                if len(records) == len(found) == 1:
                    self._restore(found[0], records[0], catalog)
                else:
                    waiting += records
        for record in waiting:
            self._check(record)
            for holder in record.data.get("inlaid", {}).get("holders", ()):
                for item in self.host.package.named(
                    holder["kind"], "", holder["name"], record.namespace
                ):
                    item.dropped = self.host.directory_of(item) == self.host.directory_of(record)

    def keep(self, release: Release, state: Map) -> None:
        item = release.item
        metadata = {
            "name": item.name,
            "namespace": item.namespace,
            "labels": item.labels,
            "annotations": {LOCAL_CONFIG: "true"},
        }
        head = {
            "apiVersion": API_VERSION,
            "kind": KIND,
            "metadata": {k: v for k, v in metadata.items() if v},
        }
        data = {**head, "version": VERSION, "file": os.path.basename(item.path), **state}
        record = release.past.record
        if record:
            record.take_over(data)
        else:
            record = self.host.package.add(Item(data))
            record.place_in(file_for(item, os.path.dirname(item.path), RECORD_ENDING), item)
            self._refuse_hidden(record)
        self._kept.add(record)

    def finish(self) -> None:
        for record in self.records:
            record.dropped = record not in self._kept

    def _refuse_hidden(self, record: Item) -> None:
        """Without its record, a release's inlaid values would be taken for its own."""
        file = self.host.file_of(record)
        if os.path.exists(file) and not any(
            self.host.file_of(other) == file for other in self.records
        ):
            raise InlayError(
                "this record was not passed to the function",
                record.path,
                remedy=f"let the step's selectors and .krmignore include the kind {KIND}",
            )

    def _restore(self, release: Release, record: Item, catalog: Catalog) -> None:
        self._check(record)
        try:
            restore(release, record, catalog)
        except InlayError as error:
            raise error.at(release=release.item.id, where=record.path) from None
        except (KeyError, ValueError, TypeError):
            raise InlayError(
                "the `inlaid` part of the record is damaged",
                record.path,
                remedy="restore it from Git",
            ) from None

    def _check(self, record: Item) -> None:
        try:
            check_version(record)
        except InlayError as error:
            raise error.at(where=record.path) from None
        decode_or_fail(_Record, record.data, record, (), self.host)

    def _by_place(self, item: Item) -> object:
        return os.path.dirname(self.host.file_of(item)), item.id

    def _by_name(self, item: Item) -> object:
        return self.host.directory_of(item), item.id

    def _by_file(self, item: Item) -> object:
        folder, name = os.path.split(self.host.file_of(item))
        return folder, item.data.get("file") if item.kind == KIND else name


def file_for(item: Item, folder: str, ending: str) -> str:
    """A file name of the object's own."""
    return os.path.join(folder, re.sub(r"[^\w.-]+", "_", item.id).strip("._") + ending)
