"""This adds the files of the tree that are not rendered: copies, and markers that Flux needs."""

from __future__ import annotations

import posixpath

from helm_inlay.files.checkout import Checkout
from helm_inlay.files.listing import parents_of
from helm_inlay.files.paths import folder_of, is_within, join
from helm_inlay.files.served import ServedFiles
from helm_inlay.files.sourceignore import IGNORE_FILE
from helm_inlay.fleet.artifacts.generated_artifact import GeneratedArtifact
from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.kustomize.model.inputs import NAMES
from helm_inlay.tree.layout.destinations import own_place
from helm_inlay.tree.layout.layout import Layout
from helm_inlay.tree.layout.other_clusters import record_of
from helm_inlay.tree.layout.path_files import SIGNPOST
from helm_inlay.tree.output.file import OutputFile

_NO_DEFAULTS = b"# Any pattern turns off Flux's own, which would hide a file of this tree.\n!*\n"

Tree = dict[str, dict[str, OutputFile]]  # The files are by cluster, and then by path.


def add_copies(tree: Tree, clusters: list[Cluster], layout: Layout, checkout: Checkout) -> None:
    rendered = {path: file for files in tree.values() for path, file in files.items()}
    for cluster in clusters:
        files = tree[cluster.name]
        kept = [path for path, users in layout.kept.files.items() if cluster.name in users]
        # A generator fails if its inputs are gone, even where Flux now builds rendered files.
        inputs = _generator_inputs(cluster)
        files.update({path: rendered[path] for path in inputs if path in rendered})
        spare = [path for path in inputs if _has_room(path, rendered, layout, checkout)]
        for path in (*kept, *spare):
            # A `.sourceignore` is not copied. What it hides is left out anyway, and it could hide a
            # rendered file.
            if posixpath.basename(path) != IGNORE_FILE:
                files[path] = OutputFile(checkout.read(path), checkout.is_executable(path))
        _add_markers(files, cluster, layout)
    _add_signposts(tree, layout)


def _generator_inputs(cluster: Cluster) -> list[str]:
    artifacts = (one for one in cluster.generators if isinstance(one, GeneratedArtifact))
    return sorted({path for artifact in artifacts for path in artifact.inputs})


def _has_room(
    path: str, rendered: dict[str, OutputFile], layout: Layout, checkout: Checkout
) -> bool:
    """Whether a copy of this file would clash with nothing that is in the tree already."""
    if path in rendered or layout.other_clusters.differs(path, checkout.read(path)):
        return False
    if posixpath.basename(path) not in NAMES:
        return True
    rivals = {join(folder_of(path), name) for name in NAMES} - {path}
    return not any(rival in rendered or rival in layout.other_clusters.digests for rival in rivals)


def _add_markers(files: dict[str, OutputFile], cluster: Cluster, layout: Layout) -> None:
    """Add `.keep` to empty directories, a `.sourceignore` if needed, and the cluster's record."""
    served = [source for source in cluster.sources.values() if isinstance(source, ServedFiles)]
    folders = [folder for folder, users in layout.kept.folders.items() if cluster.name in users]
    for source in served:
        # A sparse checkout fails without its directories.
        if source.settings.kind == "GitRepository":
            folders += [prefix.rstrip("/") for prefix in source.settings.prefixes]
    for folder in folders:
        if not any(is_within(path, folder) for path in files):
            files[join(folder, ".keep")] = OutputFile(b"")
    if any(s.is_file(path) and not s.would_serve(path) for path in files for s in served):
        files[IGNORE_FILE] = OutputFile(_NO_DEFAULTS)
    record = record_of(cluster.name, layout.kept.scans_of(cluster.name))
    files.update({path: OutputFile(content) for path, content in record.items()})


def _add_signposts(tree: Tree, layout: Layout) -> None:
    """Make the old place of a moved path fail, if other files keep it in being.

    Flux may build it once more, before it has the new Kustomization. It would then apply those
    other files, and prune the path's own objects.
    """
    paths = {*layout.other_clusters.digests, *(path for files in tree.values() for path in files)}
    folders = {".", *parents_of(paths)}
    for kustomization, place in layout.places.items():
        old = own_place(kustomization)
        is_vacant = old != place and not any(join(old, name) in paths for name in NAMES)
        if old in folders and is_vacant and layout.is_free(old):
            tree[layout.paths[kustomization].name][join(old, NAMES[0])] = OutputFile(SIGNPOST)
