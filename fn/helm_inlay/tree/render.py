"""This collects what `build` writes, and renders directories that are built without `--flux`."""

from __future__ import annotations

import os
from collections import Counter

from helm_inlay.engine.hosting.built import as_text
from helm_inlay.files.paths import join
from helm_inlay.files.root import root_of
from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.fleet.paths.builds import Builds
from helm_inlay.fleet.paths.lone_directory import path_build_alone
from helm_inlay.model.errors import Collect, InlayError, RunError
from helm_inlay.tree.layout.path_files import MANIFESTS, files_for
from helm_inlay.tree.output.file import MARK, OutputFile


class RenderedTree:
    """A rendered tree has the files that `build` writes, and the notes and counts that it prints.

    `files` are grouped by their owner, which is a cluster's directory, or `.` without `--flux`.
    """

    def __init__(self) -> None:
        self.files: dict[str, dict[str, OutputFile]] = {}
        self.manifests: dict[str, bytes] = {}  # These are by their path in the tree.
        # This has the directory on disk that each place is built from.
        self.sources: dict[str, str] = {}
        self.kustomizations: list[FluxKustomization] = []  # These are the ones that are rendered.
        self.notes: list[str] = []
        self.left = 0
        self.unfollowed = 0

    def add(self, owner: str, kustomization: FluxKustomization, files: dict[str, bytes]) -> None:
        self.kustomizations.append(kustomization)
        self.files.setdefault(owner, {}).update(
            {path: OutputFile(text) for path, text in files.items()}
        )
        self.manifests.update({p: text for p, text in files.items() if p.endswith(MANIFESTS)})

    def stream(self) -> bytes:
        return b"---\n".join(text.removeprefix(MARK.encode()) for text in self.manifests.values())

    def add_notes(self, kustomization: FluxKustomization, *, with_place: bool) -> None:
        built, prefix = kustomization.built(), f"{kustomization.place}: " * with_place
        self.notes += (
            [f"{prefix}{note}" for note in built.run_once().notes] if built.has_work else []
        )

    def releases(self) -> Counter[bool]:
        """Count the releases that are wholly inline under True, and the others under False."""
        items = (
            item
            for kustomization in self.kustomizations
            for item in kustomization.built().manifests()
        )
        return Counter(
            not (
                (item.changed or "valuesFrom" in item.text)
                and item.mapping_at("spec").get("valuesFrom")
            )
            for item in items
            if item.kind == "HelmRelease"
        )


def render_alone(directories: list[str], builds: Builds) -> RenderedTree:
    """One directory is rendered at the output's top. Several keep their paths from the root."""
    paths = [os.path.realpath(directory) for directory in directories]
    root = os.path.commonpath([*map(root_of, paths), *paths]) if paths[1:] else paths[0]
    tree, errors = RenderedTree(), list[InlayError]()
    kustomizations = [Cluster.alone(path_build_alone(path, builds)).root for path in paths]
    for one in kustomizations:
        one.path_build.start()
    for path, one in zip(paths, kustomizations, strict=True):
        with Collect(errors, lambda: one.place, scope=one.place if paths[1:] else ""):  # noqa: B023
            if file := one.path_build.decrypted_first:
                raise InlayError(
                    "Flux decrypts this file before it builds, and could not do so afterwards",
                    file,
                    remedy=(
                        "use --flux, which leaves such a path to Flux, list the file under "
                        "`files` of a secretGenerator, or encrypt a whole Secret"
                    ),
                )
            place = os.path.relpath(path, root)
            tree.sources[place] = path
            files = files_for(as_text(one.built().manifests()))
            tree.add(".", one, {join(place, name): text for name, text in files.items()})
            tree.add_notes(one, with_place=bool(paths[1:]))
    if errors:
        raise RunError(errors)
    return tree
