"""`build --flux`: a tree that Flux can use in place of the repository."""

from __future__ import annotations

import hashlib
import posixpath

from helm_inlay.engine.host import root_of
from helm_inlay.fleet.applied import Applied
from helm_inlay.fleet.artifacts import Artifact
from helm_inlay.fleet.builds import Builds
from helm_inlay.fleet.checkout import Checkout
from helm_inlay.fleet.cluster import Cluster
from helm_inlay.fleet.discovery import Discovery
from helm_inlay.fleet.layout import Layout
from helm_inlay.fleet.output_file import File
from helm_inlay.fleet.render import Rendering
from helm_inlay.fleet.repository import Repository
from helm_inlay.fleet.served import Served
from helm_inlay.hosts.files import is_within
from helm_inlay.hosts.kustomize.failure import UnknownFieldError
from helm_inlay.hosts.kustomize.inputs import NAMES, join
from helm_inlay.model.errors import InlayError, RunError
from helm_inlay.sources.ignore import IGNORE_FILE

_KEEP = File(b"")
_NO_DEFAULTS = File(
    b"# Any pattern turns off Flux's own, which would hide a file of this tree.\n!*\n"
)


def checked_clusters(
    directories: list[str], sources: list[str], builds: Builds
) -> tuple[Repository, list[Cluster]]:
    """Each directory is a cluster's, unless it only holds those of others."""
    repository = Repository(Checkout.of_work_tree(root_of([*directories, "."][0])), builds, sources)
    discovery = Discovery(repository, eager=True)
    places = [below for d in directories for below in discovery.meant_by(repository.place_of(d))]
    if not (places := places or discovery.directories):
        raise InlayError("no cluster is found in this repository", remedy="name its directory")
    clusters = list(map(discovery.cluster, dict.fromkeys(places)))
    _check(clusters)
    return repository, clusters


def _check(clusters: list[Cluster]) -> None:
    """Build and inline every path. Raises every error of every cluster."""
    errors: dict[str, tuple[InlayError, list[str]]] = {}
    for cluster in clusters:
        found = [error for broken in cluster.broken for error in broken.errors]
        for error in (*found, *(e for applied in cluster.applied for e in _errors_of(applied))):
            errors.setdefault(str(error), (error, []))[1].append(cluster.name)
    if errors:
        several = len(clusters) > 1
        raise RunError(
            e.copy().at(scope=", ".join(dict.fromkeys(names)) * several)
            for e, names in errors.values()
        )


def render_fleet(
    repository: Repository, clusters: list[Cluster], held: dict[str, str]
) -> Rendering:
    layout, rendering = Layout(repository, clusters, held), Rendering()
    errors = layout.claims.errors + [
        applied.in_context(
            InlayError(
                f"its path needs the function, but {reason}",
                remedy="move the part that needs the function into a path of its own",
            )
        )[0]
        for applied, reason in layout.left.items()
        if applied.recipe.needs_function
    ]
    if errors:
        raise RunError(errors)
    for applied, cluster in layout.paths.items():
        rendering.files.setdefault(cluster.name, {})
        if applied in layout.left:
            rendering.notes.append(
                f"{applied.label} is left for Flux to build: {layout.left[applied]}"
            )
        else:
            rendering.add(cluster.name, applied, layout.files_of(applied))
            rendering.add_notes(applied, with_place=True)
    rendering.left = len(layout.left)
    for cluster in clusters:
        lines = {
            f"{s.item.label} is not followed: {reason}": s for s, reason, _ in cluster.unfollowed
        }
        rendering.notes += lines
        rendering.unfollowed += len(set(lines.values()))
        _add_copies(rendering, cluster, layout, repository)
    return rendering


def _errors_of(applied: Applied) -> list[InlayError]:
    """A path that Flux may be able to build is left to it, not refused."""
    if applied.errors:
        recipe = applied.recipe
        is_flux_only = applied.is_inexact or all(
            isinstance(e, UnknownFieldError) for e in applied.errors
        )
        is_sure = recipe.needs_function or (recipe.tree.problems() and not applied.doubt)
        has_hole = any(
            not gap.filled_by_flux for node in recipe.tree.top.nodes for gap in node.gaps
        )
        return applied.errors if is_sure or has_hole or not is_flux_only else []
    try:
        if not applied.is_inexact:
            applied.built().manifests()
    except (InlayError, RunError) as failure:
        return applied.in_context(failure)
    return []


def _add_copies(
    rendering: Rendering, cluster: Cluster, layout: Layout, repository: Repository
) -> None:
    checkout, claims, files = repository.checkout, layout.claims, rendering.files[cluster.name]

    def copy(path: str) -> File:
        return File(checkout.read(path), checkout.is_executable(path))

    files.update(
        {path: copy(path) for path, users in claims.files.items() if cluster.name in users}
    )
    rendered = {path: file for other in rendering.files.values() for path, file in other.items()}
    places = set(layout.places.values())
    # A generator fails if its inputs are gone, even where Flux now builds rendered files instead.
    for path in sorted(
        {
            p
            for artifact in cluster.generators
            if isinstance(artifact, Artifact)
            for p in artifact.inputs
        }
    ):
        folder, name = posixpath.split(path)
        if path in rendered:
            files[path] = rendered[path]
        elif not (name in NAMES and (folder or ".") in places):
            digest = hashlib.sha256(checkout.read(path)).hexdigest()
            if layout.held.get(path, digest) == digest:
                files[path] = copy(path)
    served = [files for files in cluster.sources.values() if isinstance(files, Served)]
    sparse = [
        p.rstrip("/")
        for s in served
        if s.settings.kind == "GitRepository"
        for p in s.settings.prefixes
    ]
    for folder in (*sparse, *(f for f, users in claims.folders.items() if cluster.name in users)):
        if not any(is_within(path, folder) for path in files):
            files[join(folder, ".keep")] = _KEEP
    if any(s.is_file(path) and not s.would_serve(path) for path in files for s in served):
        files[IGNORE_FILE] = _NO_DEFAULTS
