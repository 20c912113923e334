"""A spec's `target` selects the releases that its layers apply to."""

from __future__ import annotations

import re
from functools import cached_property

from helm_inlay.engine.reading.evaluator import Evaluator
from helm_inlay.engine.reading.scope import Scope
from helm_inlay.engine.release import Release
from helm_inlay.engine.specs.collect import Spec
from helm_inlay.krm.item import Item
from helm_inlay.krm.selectors import Selector
from helm_inlay.model.data import to_json
from helm_inlay.model.errors import InlayError, suggestion
from helm_inlay.model.spec import Target

_SUGGESTED_FROM = 1000
_SHOWN = 10


class TargetSelector:
    """A selector matches like the target of a kustomize patch. An empty part matches all."""

    def __init__(self, name: str, namespace: str, labels: str, annotations: str) -> None:
        self.name, self.namespace = name, namespace
        self.labels, self.annotations = Selector(labels), Selector(annotations)
        self._parts = {
            "name": name,
            "namespace": namespace,
            "labels": labels,
            "annotations": annotations,
        }

    @property
    def wanted(self) -> str:
        return (
            " and ".join(f"the {part} `{text}`" for part, text in self._parts.items() if text)
            or "any"
        )

    def holds(self, item: Item) -> bool:
        return (
            (not self.name or matches(self.name, item.names))
            and (not self.namespace or matches(self.namespace, item.namespaces))
            and self.labels.matches(item.labels)
            and self.annotations.matches(item.annotations)
        )


class Targets:
    """This index of releases saves each of thousands of specs from scanning them all."""

    def __init__(self, releases: list[Release]) -> None:
        self.releases = releases

    def of(self, spec: Spec, scope: Scope) -> list[Release]:
        target, evaluator = spec.body.target or Target(), Evaluator(scope)
        name = self._pattern("name", target.name, evaluator)
        namespace = self._pattern("namespace", target.namespace, evaluator)
        labels, annotations = (
            evaluator.filled(evaluator.name(text or ""))
            for text in (target.label_selector, target.annotation_selector)
        )
        selector = TargetSelector(name, namespace, labels, annotations)
        found = [
            release
            for release in self._candidates(name, namespace, selector.labels)
            if spec.reaches(spec.host.folder_of(release.item)) and selector.holds(release.item)
        ]
        if spec.body.layers and not found:
            spec.host.require_items()
        if spec.body.target and not found:
            raise self._no_match(selector)
        return found

    def _pattern(self, field: str, text: str | None, evaluator: Evaluator) -> str:
        """A release may have `${VAR}` in its own name, and is then meant by that very text."""
        pattern = evaluator.name(text or "", re.escape)
        return pattern if (field, pattern) in self._index else evaluator.filled(pattern)

    def _no_match(self, selector: TargetSelector) -> InlayError:
        items = [release.item for release in self.releases]
        names = [item.name for item in items[:_SUGGESTED_FROM] if item.name != selector.name]
        shown = ", ".join(item.id for item in items[:_SHOWN])
        more = f" and {len(items) - _SHOWN} more" if len(items) > _SHOWN else ""
        there = f"{'is' if len(items) == 1 else 'are'} {shown}{more}" if items else "is none"
        hint = selector.name and suggestion(selector.name, names)
        return InlayError(
            "`target` matches no HelmRelease",
            remedy=f"{hint or 'fix it, or remove the spec.'} It looks for {selector.wanted}, "
            f"and there {there}",
        )

    def _candidates(self, name: str, namespace: str, labels: Selector) -> list[Release]:
        """Narrow down the releases by an exact name, namespace or label, if there is one."""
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
                *(
                    (f"label {label}", value if isinstance(value, str) else to_json(value))
                    for label, value in item.labels.items()
                ),
            }:
                index.setdefault(key, []).append(release)
        return index


def matches(pattern: str, names: list[str]) -> bool:
    """Tell whether a regular expression matches the whole of a current or an earlier name."""
    if pattern in names:
        return True
    if re.fullmatch(
        r"[\w.|-]*(\.\*[\w.|-]*){0,2}", pattern
    ):  # A pattern this simple means the same to `re` as to Go, and cannot stall it.
        return any(re.fullmatch(pattern, name) for name in names)
    from helm_inlay.expr.cel import matches_whole

    return matches_whole(pattern, names)
