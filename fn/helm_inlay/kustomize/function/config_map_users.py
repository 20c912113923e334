"""This module finds the generated ConfigMaps that must stay because something else names them.

It works on the objects as a function sees them, before kustomize has hashed their names.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from helm_inlay.krm.item import Item
from helm_inlay.krm.package import Package
from helm_inlay.model.data import Data, Map
from helm_inlay.model.spec import GROUP

_TO_SPACES = str.maketrans("\"',[]{}:", " " * 8)
_NEVER_NAMES = ("labels", "matchLabels", "selector", "namespace", "apiVersion", "kind")
# `tier: dev` does not name the ConfigMap `dev`; `existingConfigMap: dev` and `name: dev` may.
_may_hold_a_name = re.compile(
    r"(?i)conf|secret|exist|volume|mount|source|from|file|(cm|maps?|refs?|names?)$"
).search
# Only these fields of a release can name a ConfigMap or Secret, besides valuesFrom.
_RELEASE_FIELDS = ("values", "kubeConfig", "postRenderers")


def named_elsewhere(
    candidates: list[Item], package: Package, field_specs: list[tuple[str, Map]]
) -> set[Item]:
    """Return the candidates that something other than a `valuesFrom` entry names.

    kustomize rewrites only whole strings to a hashed name, so only those count. `field_specs` are
    the fields that the build's `configurations` add.
    """
    configured = {
        "." + str(spec.get("path")).replace("[]", "").replace("/", ".")
        for kind, spec in field_specs
        if kind == "ConfigMap"
    } - {".spec.valuesFrom.name"}
    by_name: dict[str, dict[str, list[Item]]] = {}
    for candidate in candidates:
        for name in set(candidate.names):
            by_name.setdefault(name, {}).setdefault(candidate.namespace, []).append(candidate)
    words = {word for name in by_name for word in name.translate(_TO_SPACES).split()[:1]}
    used: set[Item] = set()
    for item in package.remaining() if candidates else ():
        if not item.is_parsed and words.isdisjoint(item.text.translate(_TO_SPACES).split()):
            continue
        for kind, name in _mentions(item, configured):
            spaces = by_name.get(name)
            if spaces:
                near = (item.namespace, "") if item.namespace else spaces
                used.update(
                    c
                    for n in near
                    for c in spaces.get(n, ())
                    if c is not item and kind in (None, c.kind)
                )
    return used


def _mentions(item: Item, configured: set[str]) -> Iterator[tuple[str | None, str]]:
    """Yield each string that may be a name, with the `kind` that stands beside it, if any."""
    if item.group == GROUP:
        return
    data = {key: value for key, value in item.data.items() if key != "metadata"}
    spec = data.get("spec")
    yield from ((None, text) for path, text in _fields(data, "") if path in configured)
    # `crds`, or a configuration that we cannot see, may make any of its fields a reference.
    if _is_custom(item):
        yield from ((None, text) for _, text in _fields(data, ""))
    if item.kind == "HelmRelease" and isinstance(spec, dict):
        data = {field: spec.get(field) for field in _RELEASE_FIELDS}
    annotations = item.authored()["metadata"].get("annotations")
    yield from _strings([data, annotations], "", None)


def _is_custom(item: Item) -> bool:
    return "." in item.group and not item.group.endswith((".k8s.io", ".toolkit.fluxcd.io"))


def _fields(data: Data, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(data, str):
        yield path, data
    elif isinstance(data, list):
        for value in data:
            yield from _fields(value, path)
    elif isinstance(data, dict):
        for key, value in data.items():
            yield from _fields(value, f"{path}.{key}")


def _strings(data: Data, path: str, kind: str | None) -> Iterator[tuple[str | None, str]]:
    if isinstance(data, str):
        if _may_hold_a_name(path):
            yield kind, data
    elif isinstance(data, list):
        for value in data:
            yield from _strings(value, path, None)
    elif isinstance(data, dict):
        beside = data.get("kind")
        for key, value in data.items():
            if key not in _NEVER_NAMES:
                typed = key == "name" and isinstance(beside, str) and beside[:1].isupper()
                yield from _strings(value, f"{path}.{key}", beside if typed else None)
