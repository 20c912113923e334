"""The objects that flux-operator makes of a ResourceSet, as far as Git alone tells."""

from __future__ import annotations

from dataclasses import dataclass, field

from helm_inlay.fleet.clusters.resource_template import NotFollowedError, fill
from helm_inlay.model.data import MISSING, Data, Map, get, strings

_ANNOTATION = "fluxcd.controlplane.io/"
_FILLED_IN_THE_CLUSTER = ("copyFrom", "convertKubeConfigFrom")
_IDENTITY = (("kind",), ("metadata", "namespace"), ("metadata", "name"))


@dataclass
class Made:
    template: int  # the index in spec.resources
    input: int  # the index in spec.inputs, and 0 if there are none
    data: Map
    applied: bool = True


@dataclass
class Expansion:
    made: list[Made] = field(default_factory=list)
    unfollowed: list[tuple[Map | str, str]] = field(default_factory=list)


def expand(spec: Map) -> Expansion:
    """A template is followed for all of its inputs or for none."""
    expansion = Expansion()
    seen: set[tuple[str, ...]] = set()
    for number, template in enumerate(_listed(spec.get("resources"))):
        try:
            objects = _objects(template, spec)
            for earlier, _ in expansion.unfollowed:
                if any(_may_make(earlier, data) for data in objects):
                    raise NotFollowedError("an earlier template may make the same object")
        except NotFollowedError as error:
            expansion.unfollowed.append((_shown(template), error.reason))
            continue
        for index, data in enumerate(objects):
            group = data["apiVersion"].rpartition("/")[0]
            key = (group, *(_text(data, path) for path in _IDENTITY))
            # Without inputs the operator does not look for duplicates.
            is_duplicate = key in seen and bool(spec.get("inputs"))
            applied = _annotation(data, "reconcile") != "disabled" and not is_duplicate
            expansion.made.append(Made(number, index, data, applied))
            if applied:
                seen.add(key)
    if text := spec.get("resourcesTemplate"):
        expansion.unfollowed.append((_shown(text), "resourcesTemplate is a text template"))
    for step in _listed(spec.get("steps")):
        for template in (*_listed(get(step, ("resources",))), _text(step, ("resourcesTemplate",))):
            if template:
                expansion.unfollowed.append((_shown(template), "it is in spec.steps"))
    return expansion


def _objects(template: Data, spec: Map) -> list[Map]:
    inputs = _listed(spec.get("inputs"))
    strategy = _text(spec, ("inputStrategy", "name")) or "Flatten"
    is_fixed = not any("<<" in text for text in strings(template))
    # If the providers leave no input, the operator makes nothing at all.
    if spec.get("inputsFrom") and not (is_fixed and inputs and strategy == "Flatten"):
        raise NotFollowedError("its inputs come from the cluster (inputsFrom)")
    if strategy != "Flatten" and not (is_fixed and strategy == "Permute"):
        raise NotFollowedError("its inputStrategy is not Flatten")
    if spec.get("steps"):
        raise NotFollowedError("the operator refuses resources beside steps")
    objects = [fill(template, one) for one in inputs or [{}]]
    for data in objects:
        if not all(_text(data, path) for path in (("apiVersion",), ("kind",), _IDENTITY[2])):
            raise NotFollowedError("it lacks an apiVersion, a kind or a name that is text")
        if any(_annotation(data, name) for name in _FILLED_IN_THE_CLUSTER):
            raise NotFollowedError("the operator copies its data from the cluster")
    return objects


def _may_make(template: Map | str, data: Map) -> bool:
    """Of two objects with one identity the first wins, even if we cannot tell what it holds."""
    if not _text(template, ("kind",)):
        return False
    for path in _IDENTITY:
        pattern, text = _text(template, path), _text(data, path)
        start, opening, rest = pattern.partition("<<")
        end = rest.rpartition(">>")[2]
        fits = text.startswith(start.strip()) and text.endswith(end.strip())
        if not (fits if opening else text == pattern):
            return False
    return True


def _annotation(data: Map, name: str) -> str:
    return _text(data, ("metadata", "annotations", _ANNOTATION + name))


def _text(data: Data, path: tuple[str, ...]) -> str:
    value = get(data, path)
    return value if isinstance(value, str) else ""


def _listed(value: Data) -> list[Data]:
    if value is None or value is MISSING:
        return []
    return value if isinstance(value, list) else [value]


def _shown(template: Data) -> Map | str:
    return template if isinstance(template, dict) else str(template)
