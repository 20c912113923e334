"""Under kpt each inlaid release has a record, in a file beside it that people can read and edit.

kpt overwrites the release with our output. The record keeps what the author wrote, so that the next
render can start from that again.
"""

from __future__ import annotations

import os
from functools import partial

from helm_inlay.engine.hosting.record import VERSION, check_version, filled
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.release import LISTS, Release
from helm_inlay.engine.specs.collect import decode_or_fail
from helm_inlay.kpt.file_names import RECORD_ENDING, file_for
from helm_inlay.kpt.holder_files import claim_holders, drop_leftovers, holders_in
from helm_inlay.kpt.inlaid_annotation import STAMP, stamp_for, stamp_on
from helm_inlay.kpt.kptfile import function_configs
from helm_inlay.kpt.package_host import PackageHost
from helm_inlay.kpt.record_pairing import RecordPairing, pair_records
from helm_inlay.kpt.record_state import restore
from helm_inlay.kpt.upstream_locks import UpstreamLocks
from helm_inlay.krm.item import LOCAL_CONFIG, Item
from helm_inlay.model.data import Map
from helm_inlay.model.errors import Collect, InlayError, RunError
from helm_inlay.model.location import Location
from helm_inlay.model.spec import API_VERSION, GROUP, RECORD_KIND, RELEASE_GROUP
from helm_inlay.model.struct import Struct, field


class _Holder(Struct):
    """A record names each holder by these fields."""

    kind: str = field(str, "ConfigMap or Secret.", required=True)
    name: str = field(str, "Its name.", required=True)


class _Inlaid(Struct):
    """This part of a record says what the last render wrote."""

    values: Map = field({str: object}, "spec.values as it was written.")
    values_from: list[Map] = field([{str: object}], "spec.valuesFrom as it was written.")
    holders: list[Map] = field([_Holder], "The objects generated for what stays by reference.")
    shielded: bool = field(bool, "Whether substitution was turned off for the release.")
    layers: list[Map] = field([{str: object}], "The results of a parent package's layers.")
    anchors: str = field(str, "The anchor markers of those layers.")
    template: Map = field({str: object}, "What `release` made, if the release is generated.")


class _Record(Struct):
    """This is the schema that a record is checked against."""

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


class KptRecords:
    """This class reads, updates and drops the records of a package during one run.

    The host calls `restore` first, then `keep` for each release, and `finish` at the end.
    """

    def __init__(self, host: PackageHost) -> None:
        self.host = host
        self.records = host.package.of_kind(RECORD_KIND, GROUP)
        self._upstreams = UpstreamLocks(host)
        self._pairs: dict[Item, RecordPairing] = {}
        # This has the new record, if any, of each release that this run has planned.
        self._written: dict[Item, Item | None] = {}

    def restore(self, releases: list[Release], catalog: Catalog) -> None:
        host = self.host
        for record in self.records:
            self._check(record)
        pairs = pair_records(releases, self.records, host)
        self._upstreams.follow(releases, pairs)
        claimed = claim_holders(pairs, host)
        drop_leftovers(releases, claimed, host)
        owned = {each.record for each in pairs if not each.is_copy}
        for record in self.records:
            if record not in owned and not self._has_hidden_release(record):
                self._orphaned(record, claimed)
        self._pairs = {each.release.item: each for each in pairs}
        errors: list[InlayError] = []
        for release in releases:
            item = release.item
            with Collect(errors, partial(self._locate, item), release=item.id):
                if item in self._pairs:
                    self._restore(self._pairs[item], catalog)
                elif stamp_on(item):
                    raise self._missing(item)
        if errors:
            raise RunError(errors)

    def keep(self, release: Release, state: Map | None) -> None:
        """Write the release's record. Without a `state` nothing was inlaid, and it needs none."""
        item, each = release.item, self._pairs.get(release.item)
        self._written[item] = None
        if state is None:
            return
        stamp = {STAMP: stamp_for(item.id, state)}
        item.annotate(stamp)
        stays = each and not each.is_copy and each.same_name and each.same_package
        record = each.record if each and stays else Item({})
        metadata = {
            "name": item.name,
            "namespace": item.namespace,
            "labels": item.labels,
            "annotations": self._upstreams.noted(
                {**record.annotations, LOCAL_CONFIG: "true", **stamp}, item, state
            ),
        }
        head = {"apiVersion": API_VERSION, "kind": RECORD_KIND, "metadata": filled(metadata)}
        data = {**head, "version": VERSION, "file": os.path.basename(item.path), **state}
        if stays:
            record.replace(data)
        else:
            record = self.host.package.add(Item(data))
            record.place_in(_file_for(item), item)
            self._refuse_hidden(item)
        self._written[item] = record

    def finish(self) -> None:
        for item, each in self._pairs.items():
            if item.is_encrypted and not item.dropped:
                continue
            if item not in self._written and not item.dropped:
                # No spec inlays this release any more, so it gets back what its author wrote.
                item.replace(each.release.data)
                self._written[item] = None
                for holder in each.holders:
                    holder.dropped = True
            if not each.is_copy:
                each.record.dropped = self._written.get(item) is not each.record
        for item, record in self._written.items():
            self._carry_comments(item, record)

    def _carry_comments(self, item: Item, record: Item | None) -> None:
        each = self._pairs.get(item)
        old = each.record if each and each.record is not record else None
        was, record_was = item.text, each.record.text if each else ""
        if "#" not in was and "#" not in record_was:
            return
        from helm_inlay.kpt.list_comments import carry
        from helm_inlay.kpt.value_comments import carry_values

        for name in LISTS:
            if old:
                target, to = (record, (name,)) if record else (item, ("spec", name))
                carry(old, (name,), target, to, is_copy=True)
            if record:
                carry(item, ("spec", name), record, (name,))
        carry_values(item, was, record, record_was)

    def _orphaned(self, record: Item, claimed: set[Item]) -> None:
        """Deal with a record whose release is missing.

        The record stays, with a note, because the release may come back. That of a generated
        release is dropped, because the release can be generated again.
        """
        inlaid, host = record.data.get("inlaid") or {}, self.host
        holders = [
            item
            for ref in holders_in(record)
            for item in host.package.named(ref["kind"], "", ref["name"], record.namespace)
            if host.folder_of(item) == host.folder_of(record) and item not in claimed
        ]
        if inlaid.get("template") and not self._has_edited_lists(record):
            for item in (record, *holders):
                item.dropped = True
            return
        files = " and ".join([record.path, *(f"{item.label} in {item.path}" for item in holders)])
        host.notes.append((record, f"it is missing; if it is gone for good, delete {files}"))

    def _has_hidden_release(self, record: Item) -> bool:
        """Say whether the record's release is on disk, and only the step's selectors hide it."""
        probe = Item({"kind": "HelmRelease", "metadata": record.metadata})
        file = os.path.join(os.path.dirname(record.path), record.data.get("file") or "")
        probe.place_in(file, record)
        shown = self.host.package.named("HelmRelease", RELEASE_GROUP, record.name, record.namespace)
        return not shown and bool(self.host.origins.locate(probe, ()))

    @staticmethod
    def _has_edited_lists(record: Item) -> bool:
        made = Item(record.data["inlaid"]["template"]).mapping_at("spec")
        return any((record.data.get(f) or None) != (made.get(f) or None) for f in LISTS)

    def _missing(self, item: Item) -> InlayError:
        return self._hidden(item) or InlayError(
            "it is inlaid, and its record is not in the package",
            remedy=f"restore {_file_for(item)} from Git, or bring the record of the release that "
            "it was moved or copied from; failing that, take the inlaid values out, list their "
            f"sources again, and remove the annotation {STAMP}",
        )

    def _refuse_hidden(self, item: Item) -> None:
        """Refuse to overwrite a record that is on disk but was not passed to the function."""
        host = self.host
        # A subpackage's own step has had its turn, and may have deleted the record a moment ago.
        had_step = host.directory_of(item) != host.top and any(
            host.directory_of(kptfile) == host.directory_of(item)
            and function_configs(kptfile, host)
            for kptfile in host.kptfiles
        )
        if not had_step and (error := self._hidden(item)):
            raise error

    def _hidden(self, item: Item) -> InlayError | None:
        file = os.path.join(self.host.folder_of(item), os.path.basename(_file_for(item)))
        if not os.path.exists(file) or file in map(self.host.file_of, self.records):
            return None
        return InlayError(
            "this record was not passed to the function",
            _file_for(item),
            remedy=f"let the step's selectors and .krmignore include the kind {RECORD_KIND}",
        )

    def _locate(self, item: Item) -> Location:
        return self.host.origins.locate(item, ()) or Location(item.path)

    def _restore(self, each: RecordPairing, catalog: Catalog) -> None:
        try:
            restore(each, catalog, self.host)
        except (KeyError, ValueError, TypeError):
            raise InlayError(
                "the `inlaid` part of the record is damaged",
                each.record.path,
                remedy="restore it from Git",
            ) from None

    def _check(self, record: Item) -> None:
        try:
            check_version(record)
        except InlayError as error:
            raise error.at(where=record.path) from None
        decode_or_fail(_Record, record.data, record, (), self.host)


def _file_for(release: Item) -> str:
    return file_for(release, os.path.dirname(release.path), RECORD_ENDING)
