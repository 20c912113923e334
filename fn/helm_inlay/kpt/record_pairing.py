"""This module works out which record belongs to which release.

People move, copy and rename both between renders. Say that someone copies the inlaid release `web`
to a new file and calls it `api`. Both now have the stamp of `web`'s record, so both are restored
from it. `web` owns that record, because its name matches. `api` counts as a copy, and gets a new
record.
"""

from __future__ import annotations

import os

from helm_inlay.engine.release import Release
from helm_inlay.kpt.inlaid_annotation import inlays_in, stamp_on
from helm_inlay.kpt.package_host import PackageHost
from helm_inlay.krm.item import Item
from helm_inlay.model.data import get, same
from helm_inlay.model.errors import InlayError


class RecordPairing:
    """A pairing is a release, a record that may be its own, and what the two have in common.

    If `is_copy` is true, the release is restored from the record, but must not overwrite it.
    """

    def __init__(self, release: Release, record: Item, host: PackageHost) -> None:
        self.release, self.record = release, record
        item = release.item
        self.same_name = item.id == record.id
        self.same_package = host.directory_of(item) == host.directory_of(record)
        self.same_folder = host.folder_of(item) == host.folder_of(record)
        self.same_file = self.same_folder and os.path.basename(item.path) == record.data.get("file")
        self.same_stamp = bool(stamp_on(item)) and stamp_on(item) == stamp_on(record)
        self.is_copy = True
        self.holders: list[Item] = []

    @property
    def is_possible(self) -> bool:
        if self.same_stamp or (self.same_name and self.same_package):
            return True
        if stamp_on(self.release.item) or stamp_on(self.record) or not self.same_file:
            return False
        # Without stamps, which early versions did not write, only the values can show a rename.
        found = inlays_in(get(self.release.data, ("spec", "values")), self.record.data)
        return any(same(*two) for two in found)

    @property
    def likelihood(self) -> tuple[bool, ...]:
        """This ranks the records that one release may have.

        A copy of a whole folder has the same stamps, so a record in the same folder comes first.
        """
        near = self.same_folder and (self.same_stamp or self.same_name)
        return near, self.same_stamp, self.same_name, self.same_package, self.same_file

    @property
    def ownership(self) -> tuple[bool, ...]:
        """This ranks the releases that share one record. The highest owns it."""
        return self.same_name, self.same_file, self.same_folder, self.same_package


def pair_records(
    releases: list[Release], records: list[Item], host: PackageHost
) -> list[RecordPairing]:
    """Pair each release that has a record with it. The owners come before the copies."""
    index: dict[object, list[Item]] = {}
    for record in records:
        for key in _keys(record, host, record.data.get("file")):
            index.setdefault(key, []).append(record)
    pairs = []
    for release in releases:
        keys = _keys(release.item, host, os.path.basename(release.item.path))
        near = dict.fromkeys(record for key in keys for record in index.get(key, ()))
        if found := [
            p for record in near if (p := RecordPairing(release, record, host)).is_possible
        ]:
            pairs.append(_likeliest(found))
    owned: set[Item] = set()
    for each in sorted(pairs, key=lambda each: each.ownership, reverse=True):
        # A release with another name and file may be a copy whose original will come back.
        if each.record not in owned and (each.same_name or each.same_file):
            owned.add(each.record)
            each.is_copy = False
    return sorted(pairs, key=lambda each: each.is_copy)


def _keys(item: Item, host: PackageHost, file: object) -> list[object]:
    return [("name", item.id), (host.folder_of(item), file), *filter(None, [stamp_on(item)])]


def _likeliest(pairs: list[RecordPairing]) -> RecordPairing:
    best, *others = sorted(pairs, key=lambda each: each.likelihood, reverse=True)
    for other in others:
        ours, theirs = ({**each.record.data, "metadata": None} for each in (best, other))
        if other.likelihood == best.likelihood and not same(ours, theirs):
            raise InlayError(
                f"its record may be the one in {best.record.path} or in {other.record.path}",
                best.release.item.path,
                remedy="delete the wrong one, or move each beside its release",
            ).at(release=best.release.item.id)
    return best
