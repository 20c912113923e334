"""The catalog has the schemas that we ship: those of Kubernetes' own kinds, and of Flux's.

`derive.py` writes them. A cluster's versions are often not known, so a kind may have several
schemas, and only what all of them refuse is a violation.
"""

from __future__ import annotations

import json
import lzma
import re
from collections.abc import Iterable
from pathlib import Path

from helm_inlay.charts.validate.schema import Schema, Violation, as_sent
from helm_inlay.model.data import Map, get, to_json
from helm_inlay.model.flux_fields import MEANINGS
from helm_inlay.model.once import Once

DATA = Path(__file__).with_name("data")
SUFFIX = ".json.xz"
# The shipped schemas have this kind for the `metadata` of a custom resource.
ANY_OBJECT = "any object"
_REFERENCE = re.compile(r'"\$ref":"#/definitions/([^"]+)"')


def kind_of(data: Map) -> str:
    return f"{data.get('apiVersion')} {data.get('kind')}"


def group_and_name(kind: str) -> tuple[str, str]:
    """Take the result of `kind_of` apart. The core group is empty."""
    api_version, _, name = kind.partition(" ")
    return api_version.rpartition("/")[0], name


class Catalog:
    """A catalog reads and compiles each shipped schema when it is first needed.

    `kube_version` is the clusters' Kubernetes, or empty. `is_behind` says that it is newer than any
    that we ship, and so may have fields that we do not know.
    """

    def __init__(self, kube_version: str = "") -> None:
        shipped = {_minor(file.name): file for file in DATA.glob(f"kubernetes-*{SUFFIX}")}
        wanted = _minor(kube_version)
        self.is_behind = wanted > max(shipped)
        versions = [wanted] if wanted in shipped else sorted(shipped, reverse=True)
        self._kubernetes = [shipped[version] for version in versions]
        self._flux = sorted(DATA.glob(f"flux-*{SUFFIX}"))
        self._once = Once()

    def is_built_in(self, kind: str) -> bool:
        return any(kind in self._content(file)["kinds"] for file in self._kubernetes)

    def kinds_in(self, group: str) -> set[str]:
        """Name the kinds that we ship for an API group, in any of its versions."""
        kinds = (
            k for file in (*self._kubernetes, *self._flux) for k in self._content(file)["kinds"]
        )
        parts = (group_and_name(kind) for kind in kinds if kind != ANY_OBJECT)
        return {name for its_group, name in parts if its_group == group}

    def violations(self, data: Map, from_crds: list[Schema]) -> list[Violation] | None:
        """Validate an object, or return None if it has no schema.

        `from_crds` are the schemas that its cluster's CRDs give for its kind. `status` is left out,
        as it is not applied.
        """
        kind = kind_of(data)
        data = as_sent({key: value for key, value in data.items() if key != "status"})
        if self.is_built_in(kind):
            found = _common(self._schemas(self._kubernetes, kind), data) or []
            return [each for each in found if not (self.is_behind and each.rule == "unknown")]
        custom = _common(from_crds or self._schemas(self._flux, kind), data)
        if custom is None:
            return None
        if not from_crds:
            custom = [each for each in custom if not _may_be_an_added_kind(each, data)]
        in_metadata = _common(self._schemas(self._kubernetes, ANY_OBJECT), data) or []
        return in_metadata + [each for each in custom if not _is_of_another_flux(each, data)]

    def _schemas(self, files: list[Path], kind: str) -> Iterable[Schema]:
        return (self._schema(file, kind) for file in files if kind in self._content(file)["kinds"])

    def _schema(self, file: Path, kind: str) -> Schema:
        def compile_schema() -> Schema:
            root, definitions = (
                self._content(file)["kinds"][kind],
                self._content(file)["definitions"],
            )
            return Schema(root, _used_by(root, definitions))

        return self._once.answer((file, kind), compile_schema)

    def _content(self, file: Path) -> Map:
        return self._once.answer(file, lambda: dict(json.loads(lzma.decompress(file.read_bytes()))))


def _used_by(root: Map, definitions: Map) -> Map:
    """Return the definitions that a schema refers to, as compiling takes time for each."""
    used: Map = {}
    pending = [root]
    while pending:
        for name in set(_REFERENCE.findall(to_json(pending.pop()))) - used.keys():
            used[name] = definitions[name]
            pending.append(used[name])
    return used


def _common(schemas: Iterable[Schema], data: Map) -> list[Violation] | None:
    """Return the violations that every schema finds, or None if there is no schema."""
    common = None
    for schema in schemas:
        found = list(schema.violations(data))
        paths = {each.path for each in found}
        common = found if common is None else [each for each in common if _is_in(each, paths)]
        if not common:
            break
    return common


def _is_in(violation: Violation, paths: set[tuple[str | int, ...]]) -> bool:
    """An older schema may refuse a whole field, of which a newer one refuses only a part."""
    return any(violation.path[:end] in paths for end in range(len(violation.path) + 1))


def _is_of_another_flux(violation: Violation, data: Map) -> bool:
    """Whether an unknown field is one that a newer or an older Flux has."""
    top, *below = [step for step in violation.path if isinstance(step, str)] or [""]
    is_in_spec = violation.rule == "unknown" and top == "spec" and "fluxcd." in data["apiVersion"]
    return is_in_spec and ".".join(below) in MEANINGS.get(data["kind"], ())


def _may_be_an_added_kind(violation: Violation, data: Map) -> bool:
    """Whether an Alert or a Receiver names a kind that its cluster may have added to Flux's CRD.

    The Flux Operator adds its own kinds, and users of other controllers patch theirs in.
    """
    fields = [step for step in violation.path if isinstance(step, str)]
    listed = {"Alert": "eventSources", "Receiver": "resources"}.get(data["kind"])
    return fields == ["spec", listed, "kind"] and isinstance(get(data, violation.path), str)


def _minor(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))
