"""This finds the keys that have no effect.

The templates say which keys nothing can read, whatever else is set. Helm then confirms that
removing and changing them alters nothing, so a release without such keys needs no further render.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

from helm_inlay.charts.check import value_variants
from helm_inlay.charts.check.known_keys import KnownKeys
from helm_inlay.charts.render.helm import HelmOutput
from helm_inlay.charts.render.install import Fault, Install
from helm_inlay.charts.templates.reads import KeyUse
from helm_inlay.model.data import Data, KeyPath, Map, get

_REASON = "the chart does not read this key"
_UNUSED = "this key changes nothing that the chart renders"
_MOST_LOOKALIKES = 8


class NoEffectSearch:
    """This searches one release's values. `usual` is what Helm gives for them as they are."""

    def __init__(
        self,
        install: Install,
        known: KnownKeys,
        render: Callable[[Map], HelmOutput],
        usual: HelmOutput,
    ) -> None:
        self._values = install.values
        self._known = known
        self._render = render
        self._usual = usual
        self._stable_lines: Counter[str] | None = None
        self._lookalikes: dict[KeyPath, list[KeyPath]] = {}

    def faults(self, skip: set[KeyPath], hidden_templates: bool) -> Iterator[Fault]:
        """`hidden_templates` says that `tpl` may run a text that we cannot see."""
        unread = {
            path: self._known.meant(path, self._values)
            for path in self._unread(self._values, (), skip)
        }
        suspects = [
            path
            for path, meant in unread.items()
            if meant or not self._may_be_deliberate(path, unread, hidden_templates)
        ]
        for path in self._without_effect(suspects):
            yield Fault("no-effect", path, _REASON, unread[path], is_about_key=True)
        # A map that templates print or go through may hold any name. But if the key that this one
        # resembles does something, the map is in use and this key is not.
        for path, (meant, *others) in list(self._lookalikes.items())[:_MOST_LOOKALIKES]:
            has_no_effect = self._usual.succeeded and self._without_effect([path])
            if has_no_effect and not self._is_same(value_variants.moved(self._values, path, meant)):
                yield Fault("no-effect", path, _UNUSED, () if others else meant, is_about_key=True)

    def _unread(self, data: Data, path: KeyPath, skip: set[KeyPath]) -> Iterator[KeyPath]:
        known = self._known
        if isinstance(data, list):
            for index, item in enumerate(data):
                yield from self._unread(item, (*path, index), skip)
        elif isinstance(data, dict):
            names = known.names(path)
            for key, item in data.items():
                if (inner := (*path, key)) in skip:
                    continue
                if key in names or known.schemas.has_pattern_for(path, key):
                    yield from self._unread(item, inner, skip)
                elif known.reads.reaches(inner):
                    if lookalikes := known.lookalikes(inner, self._values):
                        self._lookalikes[inner] = lookalikes
                    yield from self._unread(item, inner, skip)
                elif names or not path:  # A map in which the chart names no key is free-form.
                    yield inner

    def _may_be_deliberate(
        self, path: KeyPath, unread: dict[KeyPath, KeyPath], hidden_templates: bool
    ) -> bool:
        parent = path[:-1]
        if hidden_templates and parent in ((), ("global",)):
            return True  # People keep values for their own templates there.
        # A template may only ask whether the map is empty, and then any key has an effect.
        has_only_unread_keys = all((*parent, key) in unread for key in get(self._values, parent))
        is_tested = bool(parent) and self._known.reads.has(KeyUse.TESTED, parent)
        return has_only_unread_keys and is_tested and not self._known.declared(parent)

    def _without_effect(self, paths: list[KeyPath]) -> list[KeyPath]:
        """Return the keys whose removal and change alter nothing. Try all at once, then halves."""
        variants = (
            edit(self._values, paths) for edit in (value_variants.removed, value_variants.changed)
        )
        if not paths or all(map(self._is_same, variants)):
            return paths
        half = len(paths) // 2
        return (
            self._without_effect(paths[:half]) + self._without_effect(paths[half:]) if half else []
        )

    def _is_same(self, values: Map) -> bool:
        rendering = self._render(values)
        if rendering == self._usual:
            return True
        if not (rendering.succeeded and self._usual.succeeded):
            return False
        usual, lines = (Counter(each.text.splitlines()) for each in (self._usual, rendering))
        # Passwords, certificates and times differ at every render, so leave those lines out.
        if self._stable_lines is None:
            self._stable_lines = usual & Counter(self._render(self._values).text.splitlines())
        return lines.total() == usual.total() and self._stable_lines <= lines
