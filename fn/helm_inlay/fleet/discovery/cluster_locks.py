"""This tells live reads which clusters a command has selected, and what the locks know of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from helm_inlay.files.paths import LOCK_FILE
from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.fleet.discovery.discovery import Discovery
from helm_inlay.fleet.paths.read_policy import CautiousPolicy
from helm_inlay.fleet.paths.repository import Repository
from helm_inlay.model.data import to_json
from helm_inlay.model.errors import InlayError, UserError, suggestion
from helm_inlay.sources.cluster_contexts import REMOTE, cluster_name
from helm_inlay.sources.lock import Lock, read_lock
from helm_inlay.yamlio.load import load_one


def before_walk(repository: Repository, directories: list[str]) -> None:
    """Call this before the clusters are walked, which can already make reads."""
    options, checkout = repository.builds.options, repository.checkout
    contexts = options.contexts
    if contexts.is_settled:
        return
    for name in contexts.given:
        if not repository.files.is_dir(name.partition(REMOTE)[0]):
            raise InlayError(
                f"--context names {name}, which is no cluster's directory",
                remedy=suggestion(name, directories) or "give its path from the repository's root",
            )
    contexts.selected = set(directories)
    # Under a cautious `diff`, an edited lock must not be able to redirect a read.
    if isinstance(options.reads, CautiousPolicy) and options.reads.allowed is not None:
        return
    for path in sorted(path for path in checkout.files if path.endswith(LOCK_FILE)):
        with suppress(InlayError):  # A path that uses a damaged lock reports it.
            document = load_one(checkout.read(path).decode(errors="replace"), path)
            contexts.remembered += [
                binding
                for binding in Lock("", [(path, document)], recording=True).remembered.values()
                if binding.target.cluster
                and repository.files.is_dir(binding.target.cluster.partition(REMOTE)[0])
            ]


def after_walk(repository: Repository, clusters: list[Cluster]) -> None:
    """Call this with the clusters that turn out to be selected."""
    contexts = repository.builds.options.contexts
    if contexts.is_settled:
        return
    users: dict[str, set[str]] = {}
    if any(any(_loose_locks(one)) for cluster in clusters for one in cluster.kustomizations):
        discovery, everyone = Discovery(repository), {one.name: one for one in clusters}
        for directory in discovery.find_directories():
            with suppress(UserError):
                everyone[directory] = everyone.get(directory) or discovery.cluster(directory)
        copies: dict[str, set[str]] = {}
        for cluster in everyone.values():
            for one in cluster.kustomizations:
                for folder in folders_of(one):
                    users.setdefault(folder, set()).add(cluster_name(cluster.name, one.kube_config))
                for folder, reads in _loose_locks(one):
                    copies.setdefault(reads, set()).add(folder)
        # A lock that was copied with its directory is still one lock, of only one of the clusters.
        for folders in copies.values():
            names = {name for folder in folders for name in users[folder]}
            users.update((folder, names) for folder in folders)
    contexts.settle({cluster.name for cluster in clusters}, users)


def folders_of(kustomization: FluxKustomization) -> Iterable[str]:
    """List the directories on disk in which a path's reads may be locked."""
    tree = kustomization.path_build.tree
    return map(tree.on_disk, {*tree.locked, *(node.directory for node in tree.top.nodes)})


def _loose_locks(kustomization: FluxKustomization) -> Iterator[tuple[str, str]]:
    """Yield the directory and the reads, as JSON, of each lock with reads that name no cluster."""
    path_build = kustomization.path_build
    for folder in path_build.tree.locked if path_build.needs_function else ():
        with suppress(InlayError):
            document = read_lock(directory := path_build.tree.on_disk(folder))
            if document and (lock := Lock("", [document], recording=False)).loose_contexts:
                yield directory, to_json([lock.reads[key].to_data() for key in sorted(lock.reads)])
