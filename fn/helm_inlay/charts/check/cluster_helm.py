"""This tells which Helm a cluster's helm-controller has, and what follows from that."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from helm_inlay.fleet.discovery.flux_releases import HELM, minor_of, release_with
from helm_inlay.fleet.discovery.flux_version import Flux, flux_of
from helm_inlay.views.release_view import ReleaseView

# These are the versions of Helm in the patch releases of each minor release of Flux.
_HELM_IN_FLUX = {
    (2, 0): ("3.12",),
    (2, 1): ("3.12",),
    (2, 2): ("3.13",),
    (2, 3): ("3.14",),
    (2, 4): ("3.16",),
    (2, 5): ("3.17",),
    (2, 6): ("3.17",),
    (2, 7): ("3.19",),
    (2, 8): ("4.1", "4.2"),
    (2, 9): ("4.2",),
}
_APPLIES_SERVER_SIDE = (2, 8)
_COMBINES_HOOKS = (2, 9)


def default_post_render_strategy(view: ReleaseView) -> str:
    """Where the version of Flux is not known, this is `nohooks`, under which the least can fail."""
    flux = _flux_of(view)
    if not flux or _release_of(flux) < _COMBINES_HOOKS:
        return "nohooks"
    return "nohooks" if flux.controllers[HELM].gates.get("UseHelm3Defaults") else "combined"


def may_apply_server_side(view: ReleaseView) -> bool:
    """This is false only if the cluster's Flux is known to be too old for that."""
    flux = _flux_of(view)
    return not flux or not (0, 0) < _release_of(flux) < _APPLIES_SERVER_SIDE


def other_helm_notes(views: Iterable[ReleaseView], ours: Callable[[], str]) -> Iterator[str]:
    """Name the clusters whose Flux has another minor version of Helm than the one on `PATH`."""
    clusters: dict[tuple[int, int], set[str]] = {}
    for view in views:
        if (flux := _flux_of(view)) and _release_of(flux) in _HELM_IN_FLUX:
            clusters.setdefault(_release_of(flux), set()).add(view.around.cluster.name)
    for release, names in sorted(clusters.items()):
        theirs = _HELM_IN_FLUX[release]
        if minor_of(ours()) not in map(minor_of, theirs):
            yield (
                f"Helm {ours()} rendered the charts, but Flux {release[0]}.{release[1]} in "
                f"{', '.join(sorted(names))} has Helm {' or '.join(theirs)}, which may differ"
            )


def _flux_of(view: ReleaseView) -> Flux | None:
    """Return the Flux of the release's cluster, if the repository gives its version."""
    cluster = view.around.cluster
    if not cluster.name:
        return None
    table = view.kustomization.path_build.builds.options.caches.table("flux of a cluster")
    flux: Flux = table.answer(cluster, lambda: flux_of(cluster))
    return flux if flux.wanted else None


def _release_of(flux: Flux) -> tuple[int, int]:
    return release_with(HELM, flux.controllers[HELM].version) or minor_of(flux.version) or (0, 0)
