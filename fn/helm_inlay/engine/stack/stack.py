"""A stack holds a release's entries, from the lowest to the highest."""

from __future__ import annotations

from helm_inlay.engine.entry import Entry, reach
from helm_inlay.model import limits
from helm_inlay.model.data import MISSING, KeyPath, Map, get, merge, show_path, without
from helm_inlay.model.dollars import MIXED, mixed_leaf, shielded, verbatim
from helm_inlay.model.errors import InlayError, RunError, cannot_follow


class Stack:
    """The stack merges its entries, and knows where an unread entry may override the result.

    `own` is the release's `spec.values`. `edited` and `removed` are the paths in it that a person
    has changed since an earlier run, and layers must not undo that.
    """

    def __init__(
        self, own: Entry, *, substituted: bool, edited: list[KeyPath], removed: list[KeyPath]
    ) -> None:
        self.own = own
        self.written: Map = own.data  # These are the release's own values, before any patch layer.
        self.substituted = substituted
        self.edited = edited
        self.removed = removed
        self.entries: list[Entry] = []
        # At these paths it is not known whether a `targetPath` reference beats spec.values. Nothing
        # under the same top-level key may move.
        self.contested: dict[KeyPath, Entry] = {}
        self._values: Map = {}
        self._merged = 0
        self.was_read = False  # This is true once a layer depends on the values so far.
        # A view inlines nothing, so it may read values that could not go inline.
        self.is_for_viewing = False
        self.has_gap = False  # This is true once a level has failed.

    def push(self, entry: Entry) -> None:
        for path in entry.layer.removes if entry.layer else ():
            for lower in self.entries:
                if not lower.unread:
                    lower.change(without(lower.data, path))
                elif lower.followed and reach(lower.data, path) is not MISSING:
                    raise cannot_follow(f"this removes {show_path(path)} from {lower.label}")
            self.forget_values()
        if entry.followed:
            self._refuse_hand_edits(entry)
        if not entry.unread:
            if len(entry.json) > 2 * limits.FILE_BYTES:
                raise InlayError(f"the values grow beyond {limits.FILE_BYTES // limits.MIB} MiB")
            self._mark(entry)
            if entry is not self.own:
                for path in self.removed + (self.edited if self.own in self.entries else []):
                    entry.change(without(entry.data, path))
        self.entries.append(entry)

    def forget_values(self) -> None:
        self._values, self._merged = {}, 0

    def values(self) -> Map:
        """Return the known entries, merged."""
        for entry in self.entries[self._merged :]:
            if not entry.unread:
                self._values = merge(self._values, entry.data)
        self._merged = len(self.entries)
        return self._values

    def doubt(self, path: KeyPath) -> Entry | None:
        """Find an unread entry that may decide the value at `path`, or one below it."""
        for stem, entry in self.contested.items():
            if stem[: len(path)] == path[: len(stem)]:
                return entry
        for entry in reversed(self.entries):
            node = reach(entry.data, path)
            if node is MISSING or (node == {} and not path):
                continue
            if entry.unread:
                return entry
            if not isinstance(node, dict):
                return None
        return None

    def read(self, path: KeyPath) -> Map:
        """Return the values so far, for a layer that depends on what stands at `path`."""
        self.was_read = True
        if self.has_gap:
            raise RunError(())  # Any error here would only follow from that earlier failure.
        if entry := self.doubt(path):
            if entry.followed:
                raise _not_known_yet(path, entry)
            raise InlayError(
                f"{show_path(('values', *path))} is not known, because {entry.label} is not "
                "read and may set it",
                remedy="set the key in spec.values, or give this layer a priority below that "
                "entry's",
                public=True,
            )
        return self.values()

    def read_through(self, path: KeyPath) -> Map:
        """Do as `read`, for a layer to which it also matters whether the path's parents exist."""
        values = self.read(path)
        for entry in (entry for entry in self.entries if entry.followed):
            for parent in (path[:depth] for depth in range(1, len(path))):
                if isinstance(get(entry.data, parent), dict) and not isinstance(
                    get(values, parent), dict
                ):
                    raise _not_known_yet(parent, entry)
        return values

    def _refuse_hand_edits(self, entry: Entry) -> None:
        for path in self.removed + (self.edited if self.own in self.entries else []):
            if reach(entry.data, path) is not MISSING:
                raise cannot_follow(
                    f"{show_path(path)} was changed by hand, and {entry.label} may undo that",
                    "take that key out of `edited` or `removed` in the record, or undo the change",
                )

    def _mark(self, entry: Entry) -> None:
        """Mark the strings of an entry that Flux must not substitute in.

        Layers and `spec.values` are substituted if the release is. A ConfigMap's own annotation
        decides for it. A `${{` is always marked, because substitution would fail on it.
        """
        if "$" not in entry.json:
            return
        if not self.substituted and (entry.layer or entry is self.own):
            entry.data = verbatim(entry.data)
        elif "${{" not in entry.json:
            return
        elif not (path := mixed_leaf(entry.data)):
            entry.data, entry.ref, entry.text = shielded(entry.data), None, None
        elif entry is not self.own:
            raise InlayError(MIXED, entry.locate(path), public=True)


def _not_known_yet(path: KeyPath, entry: Entry) -> InlayError:
    return cannot_follow(
        f"this reads {show_path(('values', *path))}, which {entry.label} sets only in the cluster",
        "give this layer a priority below that one's",
    )
