"""The fields of a Flux Kustomization that mean something else once a directory is rendered.

Flux would apply them to inlined values, and to objects that are already renamed and hashed.
"""

from __future__ import annotations

import re
from pathlib import Path

from helm_inlay.hosts.render import is_kpt_package
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Map, get, to_json
from helm_inlay.model.dollars import is_substitutable
from helm_inlay.model.errors import InlayError

# `targetNamespace` is applied early too, but it stays: applying it twice changes nothing.
MOVED = ("patches", "components", "images", "namePrefix", "nameSuffix")
_ABOUT_VALUES = r"\bvalues(From|Files|FromResource)?\b|ConfigMap|\bSecret\b|(/|~1)substitute"


def early_fields(item: Item, directory: Path) -> Map:
    """What to add to the directory's kustomization."""
    spec = item.mapping_at("spec")
    fields = {name: spec[name] for name in MOVED if spec.get(name)}
    for name, value in fields.items():
        if not isinstance(value, str if name.startswith("name") else list):
            raise InlayError(
                f"spec.{name} has the wrong type", remedy="see Flux's Kustomization API"
            )
    if is_kpt_package(directory):
        _require_harmless(fields, "kpt renders its path; move them into the package")
        return {}
    if is_substitutable(to_json(fields)) or item.is_encrypted:
        _require_harmless(
            fields,
            "need Flux's substitution or decryption; "
            "move them into the kustomization.yaml at its path",
        )
        return {}
    if spec.get("ignoreMissingComponents") and "components" in fields:
        fields["components"] = [c for c in fields["components"] if (directory / str(c)).exists()]
    namespace = spec.get("targetNamespace")
    return {**fields, "namespace": namespace} if namespace else fields


def _require_harmless(fields: Map, obstacle: str) -> None:
    """Only images, and patches that leave values alone, can be left to Flux."""
    if fields.keys() - {"patches", "images"} or any(
        map(_touches_values, fields.get("patches", ()))
    ):
        names = " and ".join(fields)
        raise InlayError(f"its {names} must apply before values are inlined, but {obstacle}")


def _touches_values(patch: Map) -> bool:
    if get(patch, ("target", "kind")) in ("Kustomization", "Deployment"):
        return False
    return bool(re.search(_ABOUT_VALUES, to_json(patch).replace("\\n", " ")))
