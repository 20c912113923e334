"""Which specs apply to which release."""

from __future__ import annotations

import re

from helm_inlay.errors import InlayError, suggestion
from helm_inlay.expr.scope import Scope
from helm_inlay.krm.selectors import Selector
from helm_inlay.release import Release
from helm_inlay.spec.collect import Spec
from helm_inlay.spec.types import Target


class Targets:
    """Indexes the releases, so that a spec for each of thousands does not scan them all."""

    def __init__(self, releases: list[Release]) -> None:
        self.releases = releases
        self._index: dict[tuple[str, str], list[Release]] = {}

    def of(self, spec: Spec, scope: Scope) -> list[Release]:
        target = spec.body.target or Target()
        name, namespace = (
            scope.name(text or "", re.escape) for text in (target.name, target.namespace)
        )
        labels = Selector(scope.name(target.label_selector or ""))
        annotations = Selector(scope.name(target.annotation_selector or ""))
        keys = [
            (f"label {key}", next(iter(v)))
            for key, v, negated in labels.requirements
            if v and len(v) == 1 and not negated
        ]
        keys += [
            (field, text) for field, text in (("name", name), ("namespace", namespace)) if text
        ]
        candidates = min(filter(None, map(self._having, keys)), key=len, default=self.releases)
        found = [
            release
            for release in candidates
            if spec.reaches(spec.host.folder_of(item := release.item))
            and (not name or _matches(name, item.names))
            and (not namespace or _matches(namespace, item.namespaces))
            and labels.matches(item.labels)
            and annotations.matches(item.annotations)
        ]
        if spec.body.layers and not found:
            spec.host.require_items()
        if spec.body.target and not found:
            hint = suggestion(
                name, [r.item.name for r in self.releases if r.item.name != name][:1000]
            )
            raise InlayError(
                f"`target` matches no HelmRelease{hint or '; fix it, or remove the spec'}"
            )
        return found

    def _having(self, key: tuple[str, str]) -> list[Release]:
        if not self._index:
            for release in self.releases:
                item = release.item
                labels = ((f"label {name}", str(value)) for name, value in item.labels.items())
                for known in {
                    *(("name", n) for n in item.names),
                    *(("namespace", n) for n in item.namespaces),
                    *labels,
                }:
                    self._index.setdefault(known, []).append(release)
        return self._index.get(key, [])


def _matches(pattern: str, names: list[str]) -> bool:
    """Whether a regular expression matches the whole of a current or an earlier name."""
    if pattern in names or pattern.replace("-", "").isalnum():
        return pattern in names
    from helm_inlay.expr.cel import matches_whole

    return matches_whole(pattern, names)
