"""A release's new `spec.values` and `valuesFrom`, and the line that says what stayed."""

from __future__ import annotations

from collections.abc import Callable

from helm_inlay.engine.plan.holders import Holders, name_taken
from helm_inlay.engine.plan.size import check_size
from helm_inlay.engine.plan.split import Split
from helm_inlay.engine.release import Release
from helm_inlay.engine.stack.entry import Entry
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.krm.item import Item
from helm_inlay.model.data import KeyPath, Map, same, show_path, to_json
from helm_inlay.model.dollars import any_substituted, any_verbatim, is_substitutable
from helm_inlay.model.spec import DEFAULT_KEY

_SHOWN_KEYS = 5


class Plan:
    """`is_shared(secret)` says whether more than releases name a hash-suffixed Secret."""

    def __init__(
        self, release: Item, rest: Map, stack: Stack, is_shared: Callable[[Item], bool]
    ) -> None:
        self.stack = stack
        self.holders = Holders(release)
        self.values_from: list[Map] = []
        self.referents: list[Item] = []  # objects of the package that the release still names
        self.placed: dict[Entry, list[Map]] = {}  # the references that each entry became
        self._is_shared = is_shared
        can_shield = stack.substituted and _has_only_verbatim(stack, rest)
        self.split = split = Split(stack, substituted=stack.substituted and not can_shield)
        self.values = split.inline
        self.shields = can_shield and any_verbatim(self.values)
        check_size(self.values, stack)
        for entry in stack.entries:
            if entry.unread and entry.is_assignment and (guard := split.guard_for(entry)):
                self.values_from += self.holders.hold_values(Entry("parents", guard), guard)
            if entry.unread or entry in split.kept:
                self.placed[entry] = self._references(entry, split.kept.get(entry))
                self.values_from += self.placed[entry]
        for ref in (entry.ref for entry in stack.entries if entry.ref):
            if (ref["kind"], ref["name"]) in self.holders.objects:
                raise name_taken(f"{ref['kind']} {ref['name']}")

    def _references(self, entry: Entry, kept: Map | None) -> list[Map]:
        ref, item = entry.ref, entry.item
        if kept is not None and (not ref or entry.is_assignment or not same(kept, entry.data)):
            return self.holders.hold_values(entry, kept)
        if not ref:
            return [self.holders.hold_text(entry, entry.text or "")]
        if not item:
            return [ref]
        if entry.text is not None and not item.is_encrypted:
            needs_copy = self._is_shared(item) if entry.is_secret else True
            if item.is_local_config or (item.needs_hash and needs_copy):
                copy = self.holders.hold_text(
                    entry, entry.text, ref.get("valuesKey") or DEFAULT_KEY
                )
                return [{**ref, **copy}]
        self.referents.append(item)
        return [{**ref, "name": item.name}]

    def changes(self, release: Release) -> bool:
        """Whether the release comes out other than its author wrote it."""
        return (
            self.shields
            or bool(release.removed)
            or not (
                self.values_from == release.field("valuesFrom")
                and same(self.values, release.field("values"))
            )
        )

    def stays(self) -> list[str]:
        """What stayed by reference, why, and what would let it go inline."""
        by_reason: dict[str, dict[str, None]] = {}
        for entry in self.placed:
            if entry.unread:
                by_reason.setdefault(entry.unread, {})[entry.label] = None
        return [
            *(f"{_some(paths)} ({reason})" for reason, paths in self.split.reasons.items()),
            *(f"{', '.join(labels)} ({reason})" for reason, labels in by_reason.items()),
        ]


def _has_only_verbatim(stack: Stack, rest: Map) -> bool:
    """Whether the release needs no substitution at all, so that turning it off costs nothing."""
    marked = [entry.data for entry in stack.entries if "$" in entry.json]
    return (
        any_verbatim(marked)
        and not any_substituted(marked)
        and not is_substitutable(to_json([rest, [entry.ref for entry in stack.entries]]))
    )


def _some(paths: dict[KeyPath, None]) -> str:
    shown = ", ".join(
        to_json(show_path(path))[1:-1].replace("\\\\", "\\") for path in list(paths)[:_SHOWN_KEYS]
    )
    return shown + (f" and {len(paths) - _SHOWN_KEYS} more" if len(paths) > _SHOWN_KEYS else "")
