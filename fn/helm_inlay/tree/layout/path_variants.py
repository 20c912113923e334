"""A variant of a path is its rendered files after one set of the layout's edits."""

from __future__ import annotations

from collections.abc import Hashable
from enum import Enum, auto

from helm_inlay.engine.hosting.built import as_text
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.model.errors import RunError
from helm_inlay.tree.layout.exactness import are_same_objects
from helm_inlay.tree.layout.kustomization_edits import Edit, edited_objects
from helm_inlay.tree.layout.path_files import files_for


class SecondBuild(Enum):
    """This says what happens if Flux applies a Kustomization's fields a second time."""

    SAME = auto()
    DIFFERS = auto()
    FAILS = auto()


class PathVariants:
    """This renders each variant once, however often the layout asks for it."""

    def __init__(self) -> None:
        self._files: dict[Hashable, dict[str, bytes]] = {}
        self._second_builds: dict[Hashable, SecondBuild] = {}

    def files(self, kustomization: FluxKustomization, edits: list[Edit]) -> dict[str, bytes]:
        if (key := _key(kustomization, edits)) not in self._files:
            self._files[key] = files_for(as_text(edited_objects(kustomization, edits)))
        return self._files[key]

    def build_again(self, kustomization: FluxKustomization, edits: list[Edit]) -> SecondBuild:
        if (key := _key(kustomization, edits)) not in self._second_builds:
            path_build, items = kustomization.path_build, edited_objects(kustomization, edits)
            try:
                again = path_build.builds.driver.objects(items, path_build.tree.top.flux_fields)
                self._second_builds[key] = (
                    SecondBuild.SAME if are_same_objects(items, again) else SecondBuild.DIFFERS
                )
            except RunError:
                self._second_builds[key] = SecondBuild.FAILS
        return self._second_builds[key]


def _key(kustomization: FluxKustomization, edits: list[Edit]) -> Hashable:
    return kustomization.built(), tuple((edit.target.raw.label, str(edit[1:])) for edit in edits)
