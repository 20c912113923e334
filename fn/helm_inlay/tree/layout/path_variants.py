"""The files of each path, with the edits that the layout asks for."""

from __future__ import annotations

from collections.abc import Hashable
from enum import Enum, auto

from helm_inlay.engine.hosting.built import as_text
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.model.errors import RunError
from helm_inlay.tree.layout.exactness import are_same_objects
from helm_inlay.tree.layout.kustomization_edits import Edit, edited_objects
from helm_inlay.tree.layout.path_files import files_for


class Twice(Enum):
    """What becomes of a rendered path, if Flux applies its Kustomization's fields to it again."""

    SAME = auto()
    DIFFERS = auto()
    FAILS = auto()


class Variants:
    """Each path is rendered once for each set of edits."""

    def __init__(self) -> None:
        self._files: dict[Hashable, dict[str, bytes]] = {}
        self._twice: dict[Hashable, Twice] = {}

    def files(self, kustomization: FluxKustomization, edits: list[Edit]) -> dict[str, bytes]:
        if (key := _key(kustomization, edits)) not in self._files:
            self._files[key] = files_for(as_text(edited_objects(kustomization, edits)))
        return self._files[key]

    def with_fields_twice(self, kustomization: FluxKustomization, edits: list[Edit]) -> Twice:
        if (key := _key(kustomization, edits)) not in self._twice:
            path_build, items = kustomization.path_build, edited_objects(kustomization, edits)
            try:
                again = path_build.builds.driver.objects(items, path_build.tree.top.flux_fields)
                self._twice[key] = Twice.SAME if are_same_objects(items, again) else Twice.DIFFERS
            except RunError:
                self._twice[key] = Twice.FAILS
        return self._twice[key]


def _key(kustomization: FluxKustomization, edits: list[Edit]) -> Hashable:
    return kustomization.built(), tuple((edit.target.raw.label, str(edit[1:])) for edit in edits)
