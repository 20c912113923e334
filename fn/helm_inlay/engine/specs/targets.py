"""Which specs apply to which release."""

from __future__ import annotations

import re
from functools import cached_property

from helm_inlay.engine.reading.scope import Scope
from helm_inlay.engine.release import Release
from helm_inlay.engine.specs.collect import Spec
from helm_inlay.krm.item import Item
from helm_inlay.krm.selectors import Selector
from helm_inlay.model.errors import InlayError, suggestion
from helm_inlay.model.spec import Target

_SUGGESTED_FROM = 1000


class Selection:
    """A target as kustomize's patches have one. An empty part selects everything."""

    def __init__(self, name: str, namespace: str, labels: str, annotations: str) -> None:
        self.name, self.namespace = name, namespace
        self.labels, self.annotations = Selector(labels), Selector(annotations)

    def holds(self, item: Item) -> bool:
        return (
            (not self.name or _matches(self.name, item.names))
            and (not self.namespace or _matches(self.namespace, item.namespaces))
            and self.labels.matches(item.labels)
            and self.annotations.matches(item.annotations)
        )


class Targets:
    """Indexes the releases, so that a spec for each of thousands does not scan them all."""

    def __init__(self, releases: list[Release]) -> None:
        self.releases = releases

    def of(self, spec: Spec, scope: Scope) -> list[Release]:
        target = spec.body.target or Target()
        name, namespace = (
            scope.name(text or "", re.escape) for text in (target.name, target.namespace)
        )
        labels, annotations = (
            scope.name(text or "") for text in (target.label_selector, target.annotation_selector)
        )
        selection = Selection(name, namespace, labels, annotations)
        found = [
            release
            for release in self._candidates(name, namespace, selection.labels)
            if spec.reaches(spec.host.folder_of(release.item)) and selection.holds(release.item)
        ]
        if spec.body.layers and not found:
            spec.host.require_items()
        if spec.body.target and not found:
            others = [r.item.name for r in self.releases[:_SUGGESTED_FROM] if r.item.name != name]
            hint = suggestion(name, others) or "fix it, or remove the spec"
            raise InlayError("`target` matches no HelmRelease", remedy=hint)
        return found

    def _candidates(self, name: str, namespace: str, labels: Selector) -> list[Release]:
        """The fewest releases that the index allows. It knows no regular expression."""
        keys = [(field, text) for field, text in (("name", name), ("namespace", namespace)) if text]
        for label, allowed, negated in labels.requirements:
            if allowed and len(allowed) == 1 and not negated:
                keys.append((f"label {label}", min(allowed)))
        known = [self._index[key] for key in keys if key in self._index]
        return min(known, key=len, default=self.releases)

    @cached_property
    def _index(self) -> dict[tuple[str, str], list[Release]]:
        index: dict[tuple[str, str], list[Release]] = {}
        for release in self.releases:
            item = release.item
            for key in {
                *(("name", name) for name in item.names),
                *(("namespace", namespace) for namespace in item.namespaces),
                *((f"label {label}", str(value)) for label, value in item.labels.items()),
            }:
                index.setdefault(key, []).append(release)
        return index


def _matches(pattern: str, names: list[str]) -> bool:
    """Whether a regular expression matches the whole of a current or an earlier name."""
    if pattern in names or pattern.replace("-", "").isalnum():
        return pattern in names
    from helm_inlay.expr.cel import matches_whole

    return matches_whole(pattern, names)
