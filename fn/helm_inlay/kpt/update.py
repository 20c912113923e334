"""This module completes a `kpt pkg update`, so that a render gives what a fresh copy would give.

kpt leaves two things undone. It does not update the YAML files that `.krmignore` lists, which is an
error here. And it knows nothing of records, which `update_merge.py` makes up for.
"""

from __future__ import annotations

import os
from functools import partial

from helm_inlay.engine.release import LISTS
from helm_inlay.kpt.inlaid_annotation import own_of, stamp_on
from helm_inlay.kpt.package_host import PackageHost
from helm_inlay.kpt.record_pairing import RecordPairing
from helm_inlay.kpt.update_merge import merge_rendered, merge_unrendered, take_back_quotes
from helm_inlay.kpt.upstream_files import UpstreamFiles, cached_files
from helm_inlay.kpt.upstream_lock import UpstreamLock
from helm_inlay.krm.item import Item
from helm_inlay.model.data import MISSING, Map, changes, get, leaves, put, same, without
from helm_inlay.model.errors import Collect, InlayError, RunError
from helm_inlay.model.location import Location
from helm_inlay.model.spec import RECORD_KIND

_IDENTIFIER = "internal.kpt.dev/upstream-identifier"


class PackageUpdate:
    """A `PackageUpdate` follows one package from earlier commits to that of its `upstreamLock`."""

    def __init__(self, lock: UpstreamLock, host: PackageHost) -> None:
        self.lock, self.host = lock, host
        self._objects: dict[str, list[Item]] = {}  # The key is the Git ID of their file.

    def follow(self, pairs: list[RecordPairing]) -> None:
        """Check the package's values files, and update the records of these releases."""
        lock = self.lock
        commits = {each: lock.noted_in(each.record).get("commit", "") for each in pairs}
        new = cached_files(lock.commit, lock.directory)
        olds = {c: cached_files(c, lock.directory) for c in set(commits.values()) if c}
        if new and self.host.can_see(lock.package):
            for old in list(olds.values()) or [None]:
                self._check_files(old, new, pairs)
        errors: list[InlayError] = []
        for each, commit in commits.items():
            item = each.release.item
            if not stamp_on(item) and stamp_on(each.record):
                continue  # The release was written anew, so the record no longer speaks for it.
            with Collect(errors, partial(Location, item.path), release=item.id):
                if commit and new and (old := olds[commit]):
                    self._merge(each, old, new)
                elif commit:
                    raise self._not_cached(each.record, commit)
                elif new:
                    self._merge_without_base(each, new)
        if errors:
            raise RunError(errors)

    def _check_files(
        self, old: UpstreamFiles | None, new: UpstreamFiles, pairs: list[RecordPairing]
    ) -> None:
        """Refuse values files that kpt has left as an earlier commit had them."""
        stale = []
        for path in sorted({*new.blobs, *(old.blobs if old else ())}):
            now = new.blobs.get(path, "")
            if old and old.blobs.get(path) == now:
                continue
            if self._in(old if old and not now else new, path):  # kpt has merged the manifests.
                continue
            if (mine := new.blob_of(os.path.join(self.lock.package, path))) == now:
                continue
            if mine == old.blobs.get(path, "") if old else new.was_fetched(mine):
                stale.append(path)
            elif old:
                note = f"{path} was changed both here and upstream, and kpt kept yours"
                self.host.notes.append((pairs[0].release.item, note))
        if stale:
            raise InlayError(
                f"upstream has changed {', '.join(stale)}, but `kpt pkg update` passes over the "
                "YAML files in .krmignore",
                remedy=f"copy or delete each as commit {self.lock.commit[:12]} has it, or add a "
                "comment to one that is to stay; kpt does update a file named NAME.values",
            )

    def _merge(self, pair: RecordPairing, old: UpstreamFiles, new: UpstreamFiles) -> None:
        release, record = pair.release, pair.record
        (was, old_record), (now, new_record) = self._find(old, pair), self._find(new, pair)
        if not now and (not was or get(record.data, ("inlaid", "template")) is not MISSING):
            return  # The release is a local one, or it is up to the spec that generates it.
        if not now:
            raise InlayError(
                "upstream has deleted, renamed or moved it, but kpt has kept it",
                remedy=f"delete it and {record.path}; to keep it, remove the record's annotation "
                f"{self.lock.annotation}",
            )
        if was and old_record and new_record:
            merge_rendered(record, self.lock.noted_in(record), old_record.data, new_record.data)
            take_back_quotes(release, record, was.mapping_at("spec"), now.mapping_at("spec"))
        elif was and not old_record and not new_record:
            merge_unrendered(release, record, was.mapping_at("spec"), now.mapping_at("spec"))
        else:
            raise InlayError(
                f"upstream has added it, or has added or deleted its record, so {record.path} "
                "cannot be merged",
                remedy="make both files as upstream has them, render, and make your edits again",
            )

    def _merge_without_base(self, pair: RecordPairing, new: UpstreamFiles) -> None:
        """Follow upstream with a record that names no commit, as those of 0.2.0 and before.

        Whatever has changed in the release, to just what upstream has, is taken to be upstream's.
        """
        release, state = pair.release, pair.record.data
        now, their_record = self._find(new, pair)
        if not now or their_record or stamp_on(release.item) != stamp_on(pair.record):
            return
        spec, own = now.mapping_at("spec"), own_of(state)
        was: Map = {**spec, "values": spec.get("values") or {}}
        inlaid = (state.get("inlaid") or {}).get("values") or {}
        for changed, content in changes(inlaid, release.field("values")):
            for path, value in leaves(content, ("values", *changed)):
                if same(value, get(spec, path)):
                    mine = get(own, path[1:])
                    was = without(was, path) if mine is MISSING else put(was, path, mine)
        was.update({f: state.get(f) for f in LISTS if same(release.spec.get(f), spec.get(f, []))})
        merge_unrendered(release, pair.record, was, spec)

    def _find(self, files: UpstreamFiles, pair: RecordPairing) -> tuple[Item | None, Item | None]:
        """Find a release upstream as kpt does, by its folder and its name there, and its record."""
        item = pair.release.item
        folder = os.path.relpath(self.host.folder_of(item), self.lock.package)
        paths = (path for path in files.blobs if (os.path.dirname(path) or ".") == folder)
        objects = [each for path in paths for each in self._in(files, path)]
        for release in objects:
            if release.kind == item.kind and _upstream_name(release) == _upstream_name(item):
                records = (o for o in objects if o.kind == RECORD_KIND and o.id == release.id)
                return release, next(records, None)
        return None, None

    def _in(self, files: UpstreamFiles, path: str) -> list[Item]:
        if (blob := files.blobs[path]) not in self._objects:
            self._objects[blob] = files.objects(path)
        return self._objects[blob]

    def _not_cached(self, record: Item, commit: str) -> InlayError:
        return InlayError(
            f"the package was updated from commit {commit[:12]} to {self.lock.commit[:12]}, and "
            "without both in kpt's cache, upstream's changes cannot be told from hand edits",
            remedy="render once with `exec` on the machine that ran `kpt pkg update`, or first "
            "`kpt pkg get` both commits into another directory; failing that, update "
            f"{record.path} by hand, and remove its annotation {self.lock.annotation}",
        )


def _upstream_name(item: Item) -> list[str]:
    """Return the namespace and name under which kpt fetched an object, even if it was renamed."""
    namespace, name = item.namespace, item.name
    if len(parts := str(item.annotations.get(_IDENTIFIER, "")).split("|")) == 4:
        namespace, name = parts[2:]
    return [namespace or "default", name]
