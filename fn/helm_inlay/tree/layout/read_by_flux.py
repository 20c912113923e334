"""What one cluster's Flux reads from the repository by itself, and so claims in the tree."""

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
    mentions_in,
    mentions_in_patches,
    mentions_in_text,
)

_PLACEHOLDER = r"\$\{[^}]*\}|<<.*?>>"
_VALUES = re.compile(r"(?m)^  values:\n(?:(?:    .*)?\n)*")
_NAMES_A_SOURCE = "GitRepository|Bucket|OCIRepository|ExternalArtifact"
# The first two are followed, and the others only mention a source.
_NO_READERS = {"Kustomization", "ArtifactGenerator", "ResourceSet", "CustomResourceDefinition"}


class ReadByFlux:
    """`errors` are about what Flux may read, and no tree could give it."""

    def __init__(self, repository: Repository, cluster: Cluster, claims: KeptFiles) -> None:
        self.repository = repository
        self.cluster = cluster
        self.claims = claims
        self.errors: list[InlayError] = []
        self._done: set[tuple[Listing, str, bool]] = set()

    def add_left(self, kustomization: FluxKustomization) -> None:
        """All that Flux needs to build a path by itself."""
        path_build, declared = kustomization.path_build, kustomization.declared
        assert isinstance(path_build.files, Listing)
        self._add_tree(path_build.files, path_build.tree.top)
        if kustomization.find_build_errors():  # so what it applies is not known
            self._guess(_mentions_of(path_build.tree), declared)
        elif path_build.tree.remote:  # whose objects its patches may point at this repository
            self._guess(self._not_followed(_mentions_of_patches(path_build.tree)), declared)
        if declared and kustomization.doubt:
            self._guess(_unsure_mentions(declared), declared)

    def add_unfollowed(self, unfollowed: Unfollowed) -> None:
        written = unfollowed.may_read
        found = mentions_in_text(written) if isinstance(written, str) else mentions_in(written)
        self._guess(found, unfollowed.subject)

    def add_readers(self, kustomization: FluxKustomization) -> None:
        """Charts, and whatever else another controller reads from this repository."""
        for reader in _readers(kustomization):
            item = _as_applied(reader)
            for mention in (one for one in mentions_in(item.data) if one.ref):
                for files in self._sources(
                    mention, item, kustomization.kube_config, is_placed=True
                ):
                    self._add_read(files, mention.fixed_part, reader)

    def _not_followed(self, mentions: Iterable[NamedPath]) -> Iterator[NamedPath]:
        followed = {
            kustomization.path_build.directory for kustomization in self.cluster.kustomizations
        }
        return (one for one in mentions if one.fixed_part not in followed)

    def _sources(
        self, mention: NamedPath, user: Item, kube_config: str, *, is_placed: bool
    ) -> set[Listing]:
        """Those of this repository that it may mean. `is_placed`: it is in `user`'s namespace."""
        cluster, ref = self.cluster, mention.ref
        key = key_of(ref, user)
        if files := cluster.source_files(key, kube_config):
            return {files}
        if (is_placed or ref.get("namespace")) and not re.search(_PLACEHOLDER, str(key)):
            return set()
        kind, name = (_as_glob(ref.get(field)) for field in ("kind", "name"))
        return {
            files
            for (_, other), files in cluster.sources.items()
            if fnmatchcase(other.kind, kind) and fnmatchcase(other.name, name)
        }

    def _guess(self, mentions: Iterable[NamedPath], subject: ClusterObject | None) -> None:
        user = subject.item if subject else Item({"metadata": {"namespace": BOOTSTRAP}})
        kube_config = subject.kustomization.kube_config if subject else ""
        for mention in mentions:
            for files in self._sources(mention, user, kube_config, is_placed=False):
                if mention.is_built and files.is_dir(mention.fixed_part):
                    self._add_built(files, mention.fixed_part, subject)
                else:
                    self._add_read(files, mention.fixed_part, subject)

    def _add_whole(self, files: Listing, folder: str, subject: ClusterObject | None) -> list[str]:
        for gap in files.gaps:
            if not gap.filled_by_flux and overlap(gap.path, folder):
                where = subject.locate() if subject else self.cluster.name
                self.errors.append(InlayError(gap.reason, where, remedy=gap.remedy))
        below = [folder] if files.is_file(folder) else files.below(folder)
        self.claims.add_files(self.cluster.name, files, below)
        if files.is_dir(folder):
            self.claims.add_scan(self.cluster.name, files, Scan(folder))
        return below

    def _add_read(self, files: Listing, path: str, reader: ClusterObject | None) -> None:
        """A file or a directory, with the charts that its charts depend on."""
        if not self._is_new(files, path, is_built=False):
            return
        for file in self._add_whole(files, path, reader):
            if posixpath.basename(file) == CHART_FILE:
                for near in with_dependencies(folder_of(file), files.paths, files.read):
                    self._add_read(files, near, reader)

    def _add_built(self, files: Listing, folder: str, subject: ClusterObject | None) -> None:
        """Any path at or below a directory, and whatever those may name in their turn."""
        if not self._is_new(files, folder, is_built=True):
            return
        below = self._add_whole(files, folder, subject)
        folders = {folder_of(file) for file in below if posixpath.basename(file) in NAMES}
        inputs = self.repository.inputs(files)
        trees = [KustomizeTree(inputs, inputs.node(one)) for one in sorted({folder, *folders})]
        for tree in trees:
            self._add_tree(files, tree.top)
            self._guess(_mentions_of(tree), subject)
        if needy := [tree for tree in trees if tree.uses_function]:
            self.errors.append(self._needs_function(needy[-1], subject))

    def _add_tree(self, files: Listing, top: KustomizeDir) -> None:
        cluster = self.cluster.name
        self.claims.add_files(cluster, files, top.all_paths)
        if not top.file:
            skipped = tuple(base.directory for base in top.bases)
            self.claims.add_scan(cluster, files, Scan(top.directory, skipped))
            if not top.all_paths and not top.gaps:
                self.claims.folders[files.origin(top.directory)].add(cluster)
        if isinstance(files, GeneratedArtifact) and any(node.gaps for node in top.nodes):
            for path in files.inputs:
                self.claims.files[path].add(cluster)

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


def _mentions_of(tree: KustomizeTree) -> Iterator[NamedPath]:
    for file in tree.resources:
        yield from mentions_in_text(tree.inputs.text(file))
    yield from _mentions_of_patches(tree)


def _mentions_of_patches(tree: KustomizeTree) -> Iterator[NamedPath]:
    for step in tree.steps_of(PATCH):
        yield from mentions_in_text(step.text)


def _unsure_mentions(declared: ClusterObject) -> Iterator[NamedPath]:
    """What a Kustomization names besides, if its variables have other values."""
    data = declared.sure.item.data
    in_patches = list(mentions_in_patches(data["spec"]))
    if not declared.is_sure("spec", "patches"):
        yield from in_patches
    if not all(declared.is_sure("spec", name) for name in ("path", "components", "sourceRef")):
        yield from (one for one in mentions_in(data) if one not in in_patches)


def _as_applied(reader: ClusterObject) -> Item:
    raw = reader.raw
    try:
        if raw.kind == "HelmRelease" and not (raw.changed or raw.listed):
            # Its values are most of its text, and name no chart.
            rest = Item(text=_VALUES.sub("", raw.text), listed=False)
            return reader.kustomization.variables.apply(rest, surely=True).item
        return reader.sure.item
    except InlayError:  # Flux fails on it in any tree, unless it has no variable to substitute
        return raw


def _readers(kustomization: FluxKustomization) -> list[ClusterObject]:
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
