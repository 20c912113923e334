"""The planner inlines all that provably stays the same, and keeps the rest by reference.

`spec.values` beats every reference, so inlining a value lifts it over the entries that stay.
Keys merge independently of each other, so each is decided alone, from the root down.

Take these entries, lowest first. The Secret is unread, and only its keys are known:

    ConfigMap    db: {host: h, user: u}    ports: [80]     tls: false
    Secret       db: {user: ?}                             tls: {key: ?}
    layer        db: {port: 1}             ports: [443]    tls: {ca: c}

At `db` all three parts are maps, so each key is decided in turn. `host` and `port` have one part
each, and go inline. At `user` the Secret replaces the ConfigMap's part for certain, so that is
forgotten, as the first list is at `ports`. At `tls`, `false` would clear the Secret's `key` if it
were lifted, so it stays, and the map after it goes inline:

    valuesFrom   a ConfigMap with `tls: false`, and then the Secret
    spec.values  db: {host: h, port: 1}    ports: [443]    tls: {ca: c}

Were the Secret not in the build, it might set any key, and all of the ConfigMap would stay.
tests/engine/test_split.py has a table of such cases.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from helm_inlay.engine.entry import Entry, is_wild, reach
from helm_inlay.engine.plan.inlinable import blocker, key_blocker, may_be_blocked, requoted
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.engine.stack.target_path_order import HELD
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, get, leaves, merge, nest, show_path
from helm_inlay.model.errors import InlayError
from helm_inlay.model.helm_set import stem_of
from helm_inlay.model.target_cluster import TargetCluster

Part = tuple[Entry, Data]  # A part is an entry, with what it has at the current key.

_RESET = "it clears what an unread entry sets below it; remove it, or the map that follows it"
_EMPTY = (
    "inline, server-side apply may turn its {} into null; remove it if the chart has no default "
    "there"
)
_FILLS_EMPTY = (
    "inline, server-side apply would turn the {} in spec.values into null once these keys are "
    "gone; remove that {}"
)
_MAY_BE_MAP = "a ${VAR} at this key may be a map, which would merge; set the key only once"


class Split:
    """A split divides a stack's values between `spec.values` and the references.

    `inline` is the new `spec.values`. `kept` has what each known entry must still give by
    reference, and `reasons` has the paths that stayed for each reason. `clusters` are those that
    get the release, and are given only if Flux is certain to substitute in it.
    """

    def __init__(
        self, stack: Stack, *, substituted: bool, clusters: Sequence[TargetCluster] = ()
    ) -> None:
        self.stack = stack
        self.substituted = substituted
        self._clusters = clusters
        self.kept: dict[Entry, Map] = {}
        self.reasons: dict[str, dict[KeyPath, None]] = {}
        # Where none of these has a part, a plain merge is the answer.
        self._may_stay = {e for e in stack.entries if e.unread or may_be_blocked(e.json)}
        if self._fills_own_empty_map():
            self._may_stay.add(stack.own)
        self._setters = [entry for entry in stack.entries if entry.unread and entry.is_assignment]
        # These maps decide what a targetPath does, so they go inline even if they are empty.
        self._needed = {stem[:depth] for stem in stack.contested for depth in range(len(stem))}
        self.inline: Map = self._split_root() if self._may_stay else stack.values()
        if any(":{}" in entry.json for entry in stack.entries if entry.data is not stack.written):
            self.inline = self._without_empty_maps(self.inline, ())

    def guard_for(self, setter: Entry) -> Map:
        """Return the empty maps that must come before a `targetPath` reference.

        They keep Flux from sharing a map between its result and `spec.values`. Otherwise the
        reference would write into `spec.values`, and so beat the entries after it. They also stand
        in for maps that have left `spec.values`, which cleared the reference's way.
        """
        later = self.stack.entries[self.stack.entries.index(setter) + 1 :]
        guard: Map = {}
        for stem in map(stem_of, setter.paths):
            frozen = any(stem[0] == contested[0] for contested in self.stack.contested)
            if not frozen and any(reach(entry.data, stem) is not MISSING for entry in later):
                guard = merge(guard, nest(stem[: _map_depth(self.inline, stem)], {}))
            depth = _map_depth(self.kept.get(self.stack.own, {}), stem)
            if not frozen and self.stack.own in later and depth > _map_depth(self.inline, stem):
                guard = merge(guard, nest(stem[:depth], {}))
        return guard

    def _split_root(self) -> Map:
        frozen = {str(stem[0]) for stem in self.stack.contested}
        parts = [(entry, _without_keys(entry.data, frozen)) for entry in self.stack.entries]
        if anywhere := [entry for entry in self._setters if not entry.paths]:
            self._keep(parts, (), _because_of(anywhere[0]))
            inline: Map = {}
        else:
            found = self._split(parts, (), over_unread=False)
            inline = {} if found is MISSING else found
        own = self.stack.own.data
        return {**{key: self._split_frozen(key) for key in own if key in frozen}, **inline}

    def _split_frozen(self, key: str) -> Data:
        """Leave a top-level key as it is, except for what the layers above `spec.values` set."""
        entries, own = self.stack.entries, self.stack.own
        index = entries.index(own)
        self._keep(_parts_at([(e, e.data) for e in entries[:index]], key), (key,), HELD)
        above = _parts_at([(e, e.data) for e in entries[index + 1 :]], key)
        if not above:
            return own.data[key]
        inline = self._split([(own, own.data[key]), *above], (key,), over_unread=True)
        for stem, setter in self.stack.contested.items():
            if stem[0] == key and (
                key in self.kept.get(own, ())
                or any(reach(node, stem[1:]) is not MISSING for _, node in above)
                or _map_depth({key: inline}, stem) != _map_depth(own.data, stem)
            ):
                raise InlayError(
                    f"{above[0][0].label} cannot be put above spec.values without changing "
                    f"whether {setter.label} sets {show_path(stem)}",
                    remedy=f"move `{key}` from spec.values to a layer",
                )
        return inline

    def _split(self, parts: list[Part], path: KeyPath, *, over_unread: bool) -> Data:
        """Decide what goes inline at `path`, and keep the rest.

        `over_unread` says that an unread entry may lie below `parts`.
        """
        if not any(entry in self._may_stay for entry, _ in parts) and (
            not over_unread or len(parts) == 1
        ):
            return reduce(merge, ({"": node} for _, node in parts))[""]
        if any(self._indexes(entry, path) for entry, _ in parts):
            return self._split_list(parts, path)
        # These write to a key further down. Flux merges `spec.values` in before each of them,
        # and fails if that blocks the path.
        setters_inside = [
            (e, node) for e, node in parts if e in self._setters and isinstance(node, dict)
        ]
        parts, over_unread = self._drop_overridden(parts, path, over_unread, setters_inside)
        # Only plain maps follow the last part that is not one.
        last = max((i for i, (_, node) in enumerate(parts) if not _is_plain_map(node)), default=-1)
        if last >= 0:
            entry, node = parts[last]
            self._keep(parts[:last], path, _because_of(entry))
            if last == len(parts) - 1:
                return self._inline(entry, node, path)
            self._keep([parts[last]], path, _MAY_BE_MAP if is_wild(node) else _RESET)
            parts, over_unread = parts[last + 1 :], is_wild(node)
        maps = [node for entry, node in parts if not entry.unread]
        if path and (self.stack.own, {}) in parts and get(self.stack.written, path) == {}:
            self._keep([part for part in parts if part[1]], path, _FILLS_EMPTY)
            return {}
        parts = [part for part in setters_inside if part not in parts] + parts
        inline = {}
        for key in dict.fromkeys(key for node in maps for key in node):
            children = _parts_at(parts, key)
            if reason := key_blocker(key, substituted=self.substituted):
                self._keep(children, (*path, key), reason)
            elif (
                value := self._split(children, (*path, key), over_unread=over_unread)
            ) is not MISSING:
                inline[key] = value
        if maps and over_unread and setters_inside:
            self._needed.add(path)
            return inline
        return inline if inline or {} in maps else MISSING

    def _fills_own_empty_map(self) -> bool:
        stack = self.stack
        return ":{}" in stack.own.json and any(
            value == {} and get(stack.values(), path) for path, value in leaves(stack.written)
        )

    def _without_empty_maps(self, inline: Map, path: KeyPath) -> Map:
        """Keep any new `{}` by reference, because server-side apply may store it as null."""
        result = dict(inline)
        for key, node in inline.items():
            if type(node) is not dict:
                continue
            at = (*path, key)
            result[key] = rest = self._without_empty_maps(node, at) if node else node
            if not rest and at not in self._needed and get(self.stack.written, at) != {}:
                del result[key]
                if not node:
                    self._keep([(self._last_with_empty_map(at), node)], at, _EMPTY)
        return result

    def _last_with_empty_map(self, path: KeyPath) -> Entry:
        known = (entry for entry in reversed(self.stack.entries) if not entry.unread)
        return next(entry for entry in known if get(entry.data, path) == {})

    def _drop_overridden(
        self, parts: list[Part], path: KeyPath, over_unread: bool, setters_inside: list[Part]
    ) -> tuple[list[Part], bool]:
        """Forget what a later scalar or list replaces for certain."""
        for index in range(len(parts) - 1, -1, -1):
            node = parts[index][1]
            if _is_plain_map(node):
                continue
            if setters_inside and setters_inside[0] in parts[:index]:
                # What the reference found on its way must still be there when Flux reads it.
                cause = parts[index][0] if parts[index][0].unread else setters_inside[0][0]
                self._keep(parts[: index + 1], path, _because_of(cause))
                return parts[index + 1 :], True
            if not is_wild(node):
                over_unread = over_unread or any(e.unread for e, _ in parts[:index])
                follower = parts[index + 1][0] if index + 1 < len(parts) else None
                replaced = follower and not follower.unread and not over_unread
                return parts[index + 1 if replaced else index :], over_unread
        return parts, over_unread

    def _split_list(self, parts: list[Part], path: KeyPath) -> Data:
        """Inline a list that an unread reference writes into only if that item exists."""
        known = [index for index, (entry, _) in enumerate(parts) if not entry.unread]
        setters = [index for index, (entry, _) in enumerate(parts) if self._indexes(entry, path)]
        if known and setters == list(range(known[-1] + 1, len(parts))):
            entry, node = parts[known[-1]]
            written = [
                p[len(path)]
                for i in setters
                for p in parts[i][0].paths
                if stem_of(p) == path and p != path
            ]
            if all(get(node, (index,)) is not MISSING for index in written):
                return self._inline(entry, node, path)
        self._keep(parts, path, _because_of(parts[setters[0]][0]))
        return MISSING

    def _indexes(self, entry: Entry, path: KeyPath) -> bool:
        return entry in self._setters and any(stem_of(p) == path != p for p in entry.paths)

    def _inline(self, entry: Entry, node: Data, path: KeyPath) -> Data:
        if entry.unread:
            return MISSING
        indent = 2 * len(path) + 2
        column = indent + len(str(path[-1] if path else "")) + 4
        if entry not in self._may_stay:
            return node
        inline = requoted(node, self._clusters) if self._clusters else node
        if reason := blocker(inline, indent, column, substituted=self.substituted):
            self._keep([(entry, node)], path, reason)
            return MISSING
        return inline

    def _keep(self, parts: list[Part], path: KeyPath, reason: str) -> None:
        for entry, node in parts:
            if entry.unread:
                continue
            for at, value in [(path, node)] if path else [((k,), v) for k, v in node.items()]:
                parent: Data = self.kept.setdefault(entry, {})
                for key in at[:-1]:
                    parent = parent.setdefault(key, {})
                parent[at[-1]] = value
                self.reasons.setdefault(reason, {})[at] = None


def _without_keys(node: Data, keys: set[str]) -> Data:
    if not keys or not isinstance(node, dict):
        return node
    return {key: value for key, value in node.items() if key not in keys}


def _parts_at(parts: list[Part], key: str) -> list[Part]:
    found = [
        (entry, node.get(key, MISSING) if isinstance(node, dict) else node) for entry, node in parts
    ]
    return [(entry, node) for entry, node in found if node is not MISSING]


def _is_plain_map(node: Data) -> bool:
    return isinstance(node, dict) and not is_wild(node)


def _map_depth(values: Map, stem: KeyPath) -> int:
    """Count how many of the path's parents are maps in `values`."""
    return sum(isinstance(get(values, stem[:depth]), dict) for depth in range(1, len(stem)))


def _because_of(entry: Entry) -> str:
    if not entry.unread:
        return _MAY_BE_MAP
    if entry.followed:
        return f"{entry.label} comes later and may override; give it a targetPath of its own"
    if entry.is_assignment:
        return f"{entry.label} writes there with its targetPath; set nothing else at that key"
    remedy = "list it first" if entry.item or entry.text else "add it to the build, list it first"
    return (
        f"{entry.label} comes later and may override; "
        f"{remedy}, or give the values a higher priority"
    )
