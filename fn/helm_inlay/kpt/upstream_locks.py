"""This module finds each item's upstream, and notices an update since the last render."""

from __future__ import annotations

import json
import os
from pathlib import Path

from helm_inlay.engine.hosting.record import filled
from helm_inlay.engine.release import LISTS, Release
from helm_inlay.files.confined import decode
from helm_inlay.kpt.dropped_nulls import put_back_nulls
from helm_inlay.kpt.package_host import PackageHost
from helm_inlay.kpt.record_pairing import RecordPairing
from helm_inlay.kpt.upstream_lock import ANNOTATION_PREFIX, UpstreamLock
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Map, get
from helm_inlay.yamlio.load import load_one


class UpstreamLocks:
    """This class knows the upstream of each item during one run."""

    def __init__(self, host: PackageHost) -> None:
        self.host = host
        self._locks: dict[str, UpstreamLock | None] = {}

    def follow(self, releases: list[Release], pairs: list[RecordPairing]) -> None:
        """Bring the records up to date with each upstream that has moved, or raise an error."""
        for lock in filter(None, dict.fromkeys(self._of(each.item) for each in releases)):
            own = [p for p in pairs if not p.is_copy and self._of(p.release.item) == lock]
            behind = [p for p in own if lock.noted_in(p.record).get("commit") != lock.commit]
            for each in own:
                release, record = each.release, each.record
                is_current = each.same_stamp and each not in behind
                if is_current and put_back_nulls(release, record, lock.noted_in(record)):
                    note = "its nulls are back, as `kpt pkg update` drops them; to delete one, "
                    self.host.notes.append(
                        (release.item, f"{note}add it to `removed` in {record.path}")
                    )
            if behind or not own:
                from helm_inlay.kpt.update import PackageUpdate

                PackageUpdate(lock, self.host).follow(behind)

    def noted(self, annotations: Map, release: Item, state: Map) -> Map:
        """Return a record's annotations, with the note for the next render."""
        if not (lock := self._of(release)):
            return annotations
        fields = {f: state[f] for f in ("values", *LISTS, "edited", "removed") if f in state}
        fields.update(filled({"holders": state.get("inlaid", {}).get("holders")}))
        others = {
            name: text
            for name, text in annotations.items()
            if not name.startswith(ANNOTATION_PREFIX)
        }
        # The keys are sorted, as their order in the record may differ from that in `state`.
        note = json.dumps({"commit": lock.commit, **fields}, sort_keys=True, separators=(",", ":"))
        return {**others, lock.annotation: note}

    def _of(self, item: Item) -> UpstreamLock | None:
        return self._at(self.host.directory_of(item))

    def _at(self, directory: str) -> UpstreamLock | None:
        """Return the nearest lock. A subpackage that has none was fetched with its parent."""
        if directory not in self._locks:
            git, parent = self._git_of(directory), os.path.dirname(directory)
            if git.get("commit"):
                fields = (str(git.get(name) or "") for name in ("repo", "directory", "commit"))
                self._locks[directory] = UpstreamLock(directory, *fields)
            else:
                self._locks[directory] = self._at(parent) if parent != directory else None
        return self._locks[directory]

    def _git_of(self, directory: str) -> Map:
        host, file = self.host, os.path.join(directory, "Kptfile")
        data = next((k.data for k in host.kptfiles if host.directory_of(k) == directory), None)
        if data is None and os.path.isfile(file):
            data = load_one(decode(Path(file).read_bytes(), file), file)
        git = get(data, ("upstreamLock", "git"))
        return git if isinstance(git, dict) else {}
