"""This finds the files that Flux itself will read from the rendered tree, so that they are kept.

Those are the inputs of the paths that are left to Flux, the charts that releases take from this
repository, and whatever an object that we do not follow may name. For a Kustomization with the path
`./tenants/${NAME}`, all of `tenants` is kept, with whatever its files name in their turn.

Keeping the whole source would be simpler. But a kept file takes the place of a rendered one, so a
single such object would leave every path of its cluster to Flux.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from helm_inlay.files.chart_dependencies import CHART_FILE, with_dependencies
from helm_inlay.files.listing import Listing
from helm_inlay.files.paths import folder_of, overlap
from helm_inlay.fleet.artifacts.generated_artifact import GeneratedArtifact
from helm_inlay.fleet.clusters.cluster import Cluster, Unfollowed
from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject, FluxKustomization
from helm_inlay.fleet.clusters.own_sources import BOOTSTRAP, key_of
from helm_inlay.fleet.paths.repository import Repository
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.model.inputs import NAMES, KustomizeDir
from helm_inlay.kustomize.model.steps import PATCH
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.model.errors import InlayError
from helm_inlay.tree.layout.kept_files import KeptFiles, Scan
from helm_inlay.tree.layout.named_paths import (
    NamedPath,
    paths_named_by,
    paths_named_in_patches,
    paths_named_in_text,
)

_PLACEHOLDER = r"\$\{[^}]*\}|<<.*?>>"
_VALUES = re.compile(r"(?m)^  values:\n(?:(?:    .*)?\n)*")
_NAMES_A_SOURCE = "GitRepository|Bucket|OCIRepository|ExternalArtifact"
# The walk follows the first two of these kinds, and the others only mention a source.
_NO_READERS = {"Kustomization", "ArtifactGenerator", "ResourceSet", "CustomResourceDefinition"}


class ReadByFlux:
    """This adds to `kept` what the Flux of one cluster reads.

    `errors` are about what Flux may read, and what no rendered tree could give it.
    """

    def __init__(self, repository: Repository, cluster: Cluster, kept: KeptFiles) -> None:
        self.repository = repository
        self.cluster = cluster
        self.kept = kept
        self.errors: list[InlayError] = []
        self._done: set[tuple[Listing, str, bool]] = set()

    def add_left(self, kustomization: FluxKustomization) -> None:
        """Keep all that Flux needs to build a path by itself."""
        path_build, declared = kustomization.path_build, kustomization.declared
        assert isinstance(path_build.files, Listing)
        self._add_tree(path_build.files, path_build.tree.top)
        if kustomization.find_build_errors():  # We do not know what it applies.
            self._add_named(_named_in_files(path_build.tree), declared)
        # Its patches may point the objects of a remote base at this repository.
        elif path_build.tree.remote:
            self._add_named(self._not_followed(_named_in_patches_of(path_build.tree)), declared)
        if declared and kustomization.doubt:
            self._add_named(_named_in_unsure_fields(declared), declared)

    def add_unfollowed(self, unfollowed: Unfollowed) -> None:
        """Keep whatever an object that is not followed may name."""
        written = unfollowed.may_read
        found = (
            paths_named_in_text(written) if isinstance(written, str) else paths_named_by(written)
        )
        self._add_named(found, unfollowed.subject)

    def add_readers(self, kustomization: FluxKustomization) -> None:
        """Keep the charts, and any other files, that the objects of a path name in a source."""
        for reader in _readers(kustomization):
            item = _as_applied(reader)
            for named in (one for one in paths_named_by(item.data) if one.ref):
                for files in self._sources(
                    named, item, kustomization.kube_config, is_in_its_namespace=True
                ):
                    self._add_read(files, named.fixed_part, reader)

    def _not_followed(self, named_paths: Iterable[NamedPath]) -> Iterator[NamedPath]:
        followed = {
            kustomization.path_build.directory for kustomization in self.cluster.kustomizations
        }
        return (one for one in named_paths if one.fixed_part not in followed)

    def _sources(
        self, named: NamedPath, user: Item, kube_config: str, *, is_in_its_namespace: bool
    ) -> set[Listing]:
        """Return the sources of this repository that a named path may lie in.

        With `is_in_its_namespace`, a reference without a namespace is known to mean that of `user`.
        """
        cluster, ref = self.cluster, named.ref
        key = key_of(ref, user)
        if files := cluster.source_files(key, kube_config):
            return {files}
        if (is_in_its_namespace or ref.get("namespace")) and not re.search(_PLACEHOLDER, str(key)):
            return set()
        kind, name = (_as_glob(ref.get(field)) for field in ("kind", "name"))
        return {
            files
            for (_, other), files in cluster.sources.items()
            if fnmatchcase(other.kind, kind) and fnmatchcase(other.name, name)
        }

    def _add_named(self, named_paths: Iterable[NamedPath], subject: ClusterObject | None) -> None:
        user = subject.item if subject else Item({"metadata": {"namespace": BOOTSTRAP}})
        kube_config = subject.kustomization.kube_config if subject else ""
        for named in named_paths:
            for files in self._sources(named, user, kube_config, is_in_its_namespace=False):
                if named.is_built and files.is_dir(named.fixed_part):
                    self._add_built(files, named.fixed_part, subject)
                else:
                    self._add_read(files, named.fixed_part, subject)

    def _add_whole(self, files: Listing, folder: str, subject: ClusterObject | None) -> list[str]:
        for gap in files.gaps:
            if not gap.filled_by_flux and overlap(gap.path, folder):
                where = subject.locate() if subject else self.cluster.name
                self.errors.append(InlayError(gap.reason, where, remedy=gap.remedy))
        below = [folder] if files.is_file(folder) else files.below(folder)
        self.kept.add_files(self.cluster.name, files, below)
        if files.is_dir(folder):
            self.kept.add_scan(self.cluster.name, files, Scan(folder))
        return below

    def _add_read(self, files: Listing, path: str, reader: ClusterObject | None) -> None:
        """Keep a file or a directory, with the charts that its charts depend on."""
        if not self._is_new(files, path, is_built=False):
            return
        for file in self._add_whole(files, path, reader):
            if posixpath.basename(file) == CHART_FILE:
                for near in with_dependencies(folder_of(file), files.paths, files.read):
                    self._add_read(files, near, reader)

    def _add_built(self, files: Listing, folder: str, subject: ClusterObject | None) -> None:
        """Keep what Flux needs to build any path in a directory, and whatever those paths name."""
        if not self._is_new(files, folder, is_built=True):
            return
        below = self._add_whole(files, folder, subject)
        folders = {folder_of(file) for file in below if posixpath.basename(file) in NAMES}
        inputs = self.repository.inputs(files)
        trees = [KustomizeTree(inputs, inputs.node(one)) for one in sorted({folder, *folders})]
        for tree in trees:
            self._add_tree(files, tree.top)
            self._add_named(_named_in_files(tree), subject)
        if with_function := [tree for tree in trees if tree.uses_function]:
            self.errors.append(self._needs_function(with_function[-1], subject))

    def _add_tree(self, files: Listing, top: KustomizeDir) -> None:
        cluster = self.cluster.name
        self.kept.add_files(cluster, files, top.all_paths)
        if not top.file:
            skipped = tuple(base.directory for base in top.bases)
            self.kept.add_scan(cluster, files, Scan(top.directory, skipped))
            if not top.all_paths and not top.gaps:
                self.kept.folders[files.origin(top.directory)].add(cluster)
        if isinstance(files, GeneratedArtifact) and any(node.gaps for node in top.nodes):
            for path in files.inputs:
                self.kept.files[path].add(cluster)

    def _is_new(self, files: Listing, path: str, *, is_built: bool) -> bool:
        is_new = (files, path, is_built) not in self._done
        self._done.add((files, path, is_built))
        return is_new

    def _needs_function(self, tree: KustomizeTree, subject: ClusterObject | None) -> InlayError:
        who = subject.item.label if subject else self.cluster.name
        return InlayError(
            f"{who} may apply {tree.name(tree.top.directory)}, which needs the function, but "
            "what it applies is not known here",
            subject.locate() if subject else self.cluster.name,
            remedy="write the path out, or set its variables in this repository",
        )


def _as_glob(text: object) -> str:
    return re.sub(_PLACEHOLDER, "*", text) if isinstance(text, str) else "*"


def _named_in_files(tree: KustomizeTree) -> Iterator[NamedPath]:
    for file in tree.resources:
        yield from paths_named_in_text(tree.inputs.text(file))
    yield from _named_in_patches_of(tree)


def _named_in_patches_of(tree: KustomizeTree) -> Iterator[NamedPath]:
    for step in tree.steps_of(PATCH):
        yield from paths_named_in_text(step.text)


def _named_in_unsure_fields(declared: ClusterObject) -> Iterator[NamedPath]:
    """Yield what else a Kustomization may name, if the cluster overrides its variables."""
    data = declared.sure.item.data
    in_patches = list(paths_named_in_patches(data["spec"]))
    if not declared.is_sure("spec", "patches"):
        yield from in_patches
    if not all(declared.is_sure("spec", name) for name in ("path", "components", "sourceRef")):
        yield from (one for one in paths_named_by(data) if one not in in_patches)


def _as_applied(reader: ClusterObject) -> Item:
    raw = reader.raw
    try:
        if raw.kind == "HelmRelease" and not (raw.changed or raw.listed):
            # Its values are most of its text, and name no chart.
            rest = Item(text=_VALUES.sub("", raw.text), listed=False)
            return reader.kustomization.variables.apply(rest, surely=True).item
        return reader.sure.item
    except InlayError:  # Flux fails on it in any tree, unless it has no variable to substitute.
        return raw


def _readers(kustomization: FluxKustomization) -> list[ClusterObject]:
    """Return the objects of a path that may make a controller read from a source."""
    path_build = kustomization.path_build
    if path_build.is_understood and not (
        path_build.needs_function or re.search(_NAMES_A_SOURCE, path_build.text)
    ):
        return []
    built = kustomization.built()
    kinds = {
        i.kind
        for i in built.items
        if not i.text or re.search("sourceRef|chartRef|include:", i.text)
    }
    kinds |= {made.raw.kind for one in kustomization.resource_sets() for made in one.made}
    readers = [one for kind in sorted(kinds - _NO_READERS) for one in kustomization.objects(kind)]
    if path_build.needs_function:
        generated = (each.release for each in built.run_once().releases if each.release.generation)
        readers += [ClusterObject(release.item, kustomization) for release in generated]
    return readers
