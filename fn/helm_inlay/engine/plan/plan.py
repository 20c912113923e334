"""A plan holds a release's new `spec.values` and `valuesFrom`, and says why anything stayed."""

from __future__ import annotations

from collections.abc import Sequence

from helm_inlay.engine.entry import Entry
from helm_inlay.engine.plan.holders import Holders, name_taken
from helm_inlay.engine.plan.later_change import LaterChange
from helm_inlay.engine.plan.size import check_size
from helm_inlay.engine.plan.split import Split
from helm_inlay.engine.stack.builder import Reference, StackBuilder
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.krm.item import Item
from helm_inlay.model.data import KeyPath, Map, same, show_path, to_json
from helm_inlay.model.dollars import any_substituted, any_verbatim, is_substitutable
from helm_inlay.model.spec import DEFAULT_KEY
from helm_inlay.model.target_cluster import TargetCluster

_SHOWN_KEYS = 5


class Plan:
    """A plan divides one release's stack into inline values and references.

    `rest` is the release without its values. Given a `LaterChange`, the references stay as they
    are, and that decides what goes inline. `shields` is true if the release must be annotated so
    that Flux does not substitute in it. `clusters` are those that are certain to substitute in the
    path.
    """

    def __init__(
        self,
        builder: StackBuilder,
        rest: Map,
        later_change: LaterChange | None = None,
        clusters: Sequence[TargetCluster] = (),
    ) -> None:
        self.stack = stack = builder.stack
        self.holders = Holders(Item(rest))
        self.values: Map = stack.written
        self.values_from: list[Map] = []
        self.shields = False
        self.referents: list[Item] = []  # The release still names these objects of the package.
        self.placed: dict[Entry, list[Map]] = {}  # Each of these entries became these references.
        self._host, self._release = builder.host, builder.release
        self._later_change = later_change
        self._reasons: dict[str, dict[KeyPath, None]] = {}
        if later_change:
            self._keep_references(builder, later_change)
        else:
            self._split(rest, clusters)
        for ref in _refs_of(stack):
            if (ref["kind"], ref["name"]) in self.holders.objects:
                raise name_taken(f"{ref['kind']} {ref['name']}")
        self.values_from = [self._as_named_in_the_end(ref) for ref in self.values_from]

    @property
    def changes_release(self) -> bool:
        """This is true if the release comes out other than its author wrote it."""
        release = self._release
        return (
            self.shields
            or bool(release.earlier_run.removed)
            or self.values_from != release.field("valuesFrom")
            or not same(self.values, release.field("values"))
        )

    def stays(self) -> list[str]:
        """Say what stayed by reference, why, and what would let it go inline."""
        if self._later_change:
            what = "all but the layers" if self._later_change.lifted else "all values"
            return [f"{what} ({self._later_change.reason})"] if self.values_from else []
        by_reason: dict[str, dict[str, None]] = {}
        for entry in self.placed:
            if entry.unread:
                by_reason.setdefault(entry.unread.reason, {})[entry.label] = None
        return [
            *(f"{_some(paths)} ({reason})" for reason, paths in self._reasons.items()),
            *(f"{', '.join(labels)} ({reason})" for reason, labels in by_reason.items()),
        ]

    def _split(self, rest: Map, clusters: Sequence[TargetCluster]) -> None:
        stack = self.stack
        can_shield = stack.substituted and _has_only_verbatim(stack, rest)
        substituted = stack.substituted and not can_shield
        # What an earlier render has put in a holder stays whole, as the rest would need its name.
        was_rendered = any(ref["name"] == self.holders.name for ref in _refs_of(stack))
        clusters = clusters if substituted and not was_rendered else ()
        split = Split(stack, substituted=substituted, clusters=clusters)
        self.values, self._reasons = split.inline, split.reasons
        self.shields = can_shield and any_verbatim(self.values)
        check_size(self.values, stack)
        for entry in stack.entries:
            if entry.unread and entry.is_assignment and (guard := split.guard_for(entry)):
                self.values_from += self.holders.hold_values(Entry("parents", guard), guard)
            if entry.unread or entry in split.kept:
                self.placed[entry] = self._references(entry, split.kept.get(entry))
                self.values_from += self.placed[entry]

    def _keep_references(self, builder: StackBuilder, later_change: LaterChange) -> None:
        self.values = later_change.values
        for level in (*builder.lower, *builder.upper):
            if isinstance(level, Reference):
                self.values_from.append(self._naming(level.ref, level.item))
            elif level not in later_change.lifted:
                self.values_from += self._references(level, None if level.unread else level.data)

    def _references(self, entry: Entry, kept: Map | None) -> list[Map]:
        if entry.followed:
            return [self.holders.hold_followed(entry)]
        ref, item = entry.ref.fields if entry.ref else None, entry.item
        if kept is not None and (not ref or entry.is_assignment or not same(kept, entry.data)):
            return self.holders.hold_values(entry, kept)
        if not ref:
            return [self.holders.hold_text(entry, entry.text or "")]
        goes = item and (item.is_local_config or (item.needs_hash and not entry.is_secret))
        if item and goes and entry.text is not None and not item.is_encrypted:
            key = ref.get("valuesKey") or DEFAULT_KEY
            return [{**ref, **self.holders.hold_text(entry, entry.text, key)}]
        return [self._naming(ref, item)]

    def _naming(self, ref: Map, item: Item | None) -> Map:
        if not item:
            return ref
        self.referents.append(item)
        return {**ref, "name": self._host.name_for(item, self._release.item)}

    def _as_named_in_the_end(self, ref: Map) -> Map:
        holder = self.holders.objects.get((ref["kind"], ref["name"]))
        return (
            {**ref, "name": self._host.name_for(Item(holder), self._release.item)}
            if holder
            else ref
        )


def _refs_of(stack: Stack) -> list[Map]:
    return [entry.ref.fields for entry in stack.entries if entry.ref]


def _has_only_verbatim(stack: Stack, rest: Map) -> bool:
    """Tell whether every `$` of the release is literal, so that substitution can be turned off."""
    marked = [entry.data for entry in stack.entries if "$" in entry.json]
    return (
        any_verbatim(marked)
        and not any_substituted(marked)
        and not is_substitutable(to_json([rest, _refs_of(stack)]))
    )


def _some(paths: dict[KeyPath, None]) -> str:
    shown = ", ".join(
        to_json(show_path(path))[1:-1].replace("\\\\", "\\") for path in list(paths)[:_SHOWN_KEYS]
    )
    return shown + (f" and {len(paths) - _SHOWN_KEYS} more" if len(paths) > _SHOWN_KEYS else "")
