"""This asks Helm whether a variant of a release's values renders as the release does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from helm_inlay.charts.check import value_variants
from helm_inlay.charts.render.helm import HelmOutput
from helm_inlay.model.data import KeyPath, Map


class Trials:
    """These are trial renders of one release. `usual` is what Helm gives for its `values`.

    Outputs are compared after `simplified`, which may remove what does not matter.
    """

    def __init__(
        self,
        values: Map,
        render: Callable[[Map], HelmOutput],
        usual: HelmOutput,
        simplified: Callable[[str], str] = str,
    ) -> None:
        self.values = values
        self.render = render
        self.usual = usual
        self._simplified = simplified
        self._stable_lines: Counter[str] | None = None

    def without_effect(self, paths: list[KeyPath]) -> list[KeyPath]:
        """Return the keys whose removal and change alter nothing. Try all at once, then halves."""
        deepest_first = sorted(paths, key=len, reverse=True)
        edits = value_variants.removed, value_variants.changed
        if not paths or all(self.is_same(edit(self.values, deepest_first)) for edit in edits):
            return paths
        half = len(paths) // 2
        return self.without_effect(paths[:half]) + self.without_effect(paths[half:]) if half else []

    def not_printed(self, paths: list[KeyPath]) -> list[KeyPath]:
        """Leave out the keys whose names reach the output. One render marks all the names."""
        marks = {path: f"{path[-1]}mark{number}x" for number, path in enumerate(paths)}
        values = self.values
        for path in sorted(paths, key=len, reverse=True):
            values = value_variants.moved(values, path, (*path[:-1], marks[path]))
        if not paths or not (marked := self.render(values)).succeeded:
            return paths
        return [path for path in paths if marks[path] not in marked.text]

    def is_same(self, values: Map) -> bool:
        return self.is_usual(self.render(values))

    def is_usual(self, rendering: HelmOutput) -> bool:
        if rendering == self.usual:
            return True
        if not (rendering.succeeded and self.usual.succeeded):
            return False
        usual, lines = self._lines(self.usual), self._lines(rendering)
        if lines.total() != usual.total():
            return False
        # Passwords, certificates and times differ at every render, so leave those lines out.
        if self._stable_lines is None:
            self._stable_lines = usual & self._lines(self.render(self.values))
        return self._stable_lines <= lines

    def _lines(self, rendering: HelmOutput) -> Counter[str]:
        return Counter(self._simplified(rendering.text).splitlines())
