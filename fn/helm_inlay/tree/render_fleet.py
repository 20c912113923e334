"""This is the work of `build --flux`: it builds the clusters, and lays out their rendered tree."""

from __future__ import annotations

from helm_inlay.files.checkouts import Checkouts
from helm_inlay.files.root import root_of
from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.contested_config_maps import doubt_users_of_contested_config_maps
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.fleet.discovery.cluster_locks import after_walk, before_walk
from helm_inlay.fleet.discovery.discovery import Discovery
from helm_inlay.fleet.paths.builds import Builds
from helm_inlay.fleet.paths.repository import Repository
from helm_inlay.kustomize.build.final_run import clusters_sharing
from helm_inlay.kustomize.build.locate_failure import UnknownFieldError
from helm_inlay.model.errors import InlayError, RunError, UserError
from helm_inlay.tree.layout.copied_files import add_copies
from helm_inlay.tree.layout.exactness import why_not_exact
from helm_inlay.tree.layout.layout import Layout
from helm_inlay.tree.layout.other_clusters import OtherClustersFiles
from helm_inlay.tree.render import RenderedTree


def checked_clusters(
    directories: list[str], sources: list[str], builds: Builds
) -> tuple[Repository, list[Cluster], list[str]]:
    """Build the clusters, and return them with notes about what none of them reaches.

    Each directory is a cluster's, unless it only holds the directories of clusters.
    """
    checkout = Checkouts.of(builds.options.caches).open(root_of([*directories, "."][0]))
    repository = Repository(checkout, builds, sources)
    discovery = Discovery(repository, eager=True)
    places = [below for d in directories for below in discovery.meant_by(repository.place_of(d))]
    if not (places := places or discovery.find_directories()):
        raise InlayError("no cluster is found in this repository", remedy="name its directory")
    before_walk(repository, places)
    clusters = list(map(discovery.cluster, dict.fromkeys(places)))
    after_walk(repository, clusters)
    for cluster in clusters:
        doubt_users_of_contested_config_maps(cluster)
        for one in cluster.kustomizations:
            target = one.variables.for_specs(cluster.name, one.kube_config)
            clusters_sharing(one.path_build.tree, builds.options).append(target)
    _raise_any({cluster: _errors_in(cluster) for cluster in clusters})
    return repository, clusters, [] if directories else discovery.notes()


def render_fleet(
    repository: Repository, clusters: list[Cluster], other_clusters: OtherClustersFiles
) -> RenderedTree:
    layout, tree = Layout(repository, clusters, other_clusters), RenderedTree()
    errors: dict[Cluster, list[InlayError]] = {cluster: [] for cluster in clusters}
    for kustomization, reason in layout.left.items():
        errors[layout.paths[kustomization]] += _unless_flux_can_build(kustomization, reason)
    _raise_any(errors, *layout.errors)
    tree.files = {cluster.name: {} for cluster in clusters}
    for kustomization, cluster in layout.paths.items():
        if reason := layout.left.get(kustomization, ""):
            tree.notes.append(f"{kustomization.label} is left for Flux to build: {reason}")
        else:
            tree.add(cluster.name, kustomization, layout.files_of(kustomization))
            tree.add_notes(kustomization, with_place=True)
    tree.left = len(layout.left)
    for cluster in clusters:
        unfollowed = cluster.unfollowed
        tree.notes += [f"{o.item.label} is not followed: {why}" for o, why, _ in unfollowed]
        tree.unfollowed += len({one.subject for one in unfollowed})
    add_copies(tree.files, clusters, layout, repository.checkout)
    return tree


def _raise_any(errors: dict[Cluster, list[InlayError]], *others: InlayError) -> None:
    """Raise the errors, if any. One that several clusters share is given once, with their names."""
    distinct: dict[str, InlayError] = {}
    names: dict[str, dict[str, None]] = {}
    for cluster, found in errors.items():
        for error in found:
            distinct.setdefault(str(error), error)
            names.setdefault(str(error), {})[cluster.name] = None
    named = [
        error.copy().at(scope=_some_of(list(names[text])) if len(errors) > 1 else "")
        for text, error in distinct.items()
    ]
    if named or others:
        raise RunError([*named, *others])


def _some_of(names: list[str]) -> str:
    return f"{names[0]} and {len(names) - 1} more" if names[2:] else ", ".join(names)


def _errors_in(cluster: Cluster) -> list[InlayError]:
    """Build and inline every path of a cluster, and return the errors."""
    broken = [error for one in cluster.broken for error in one.errors]
    return broken + [
        error for kustomization in cluster.kustomizations for error in _errors_of(kustomization)
    ]


def _errors_of(kustomization: FluxKustomization) -> list[InlayError]:
    if kustomization.find_build_errors():
        return [] if _may_flux_succeed(kustomization) else kustomization.find_build_errors()
    try:
        if not kustomization.is_inexact:
            kustomization.built().manifests()
        if kustomization.path_build.needs_function and (reason := why_not_exact(kustomization)):
            return _unless_flux_can_build(kustomization, reason)
    except UserError as failure:
        return kustomization.in_context(failure)
    return []


def _may_flux_succeed(kustomization: FluxKustomization) -> bool:
    """Whether Flux may build a path on which our build fails. Such a path is left to Flux."""
    path_build = kustomization.path_build
    lacks_files = any(
        not gap.filled_by_flux for node in path_build.tree.top.nodes for gap in node.gaps
    )
    if (
        path_build.needs_function
        or lacks_files
        or (path_build.tree.problems() and not kustomization.doubt)
    ):
        return False
    return kustomization.is_inexact or all(
        isinstance(e, UnknownFieldError) for e in kustomization.find_build_errors()
    )


def _unless_flux_can_build(kustomization: FluxKustomization, why_left: str) -> list[InlayError]:
    """Return an error if a path that is left to Flux needs the function, which Flux cannot run."""
    if not kustomization.path_build.needs_function:
        return []
    remedy = "move the part that needs the function into a path of its own"
    return kustomization.in_context(
        InlayError(f"its path needs the function, but {why_left}", remedy=remedy)
    )
