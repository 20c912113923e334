"""This finds the version of Flux that a cluster runs, and the feature gates of its controllers.

They come from the first of these that the cluster has: a FluxInstance, the Deployments of
gotk-components.yaml, or a Kustomization that installs one of Flux's published releases.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from helm_inlay.fleet.clusters.cluster import Cluster, path_of, source_of
from helm_inlay.fleet.clusters.flux_instance import Instance, SyncObject, instances_applied_by
from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject, FluxKustomization
from helm_inlay.fleet.clusters.own_sources import repository_of
from helm_inlay.fleet.discovery.flux_releases import (
    CONTROLLERS,
    HELM,
    KUSTOMIZE,
    NEWEST,
    Minor,
    default_gates,
    minor_of,
    release_with,
)
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.model.patch_targets import Subject
from helm_inlay.kustomize.model.steps import PATCH, FieldRef, Step
from helm_inlay.model.data import Data, get, strings
from helm_inlay.model.errors import InlayError, UserError
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.model.typed_fields import listed
from helm_inlay.sources.flux import semver

_NAMES = (
    *CONTROLLERS,
    "notification-controller",
    "image-reflector-controller",
    "image-automation-controller",
    "source-watcher",
)
_GATES = "--feature-gates"
_REMOTE_RELEASE = re.compile(r"github\.com/fluxcd/flux2\b.*?[=/](v\d+\.\d+\.\d+)")
# Go's strconv.ParseBool accepts these as the value of a gate.
_BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True) | dict.fromkeys(
    ("0", "f", "F", "false", "False", "FALSE"), False
)


class Controller(NamedTuple):
    """This describes one of Flux's controllers. `version` is empty unless its image gives it.

    `gates` has every gate that we know it to have, and `set_gates` those that the repository sets.
    """

    version: str
    gates: dict[str, bool]
    set_gates: dict[str, bool]


class Flux(NamedTuple):
    """This describes the Flux that one cluster runs.

    `version` is such as `2.8.3`, or `2.8` if the patch number is not known. `wanted` is the version
    or range in the repository, and `where` locates it. If `is_assumed`, `version` is the newest
    that we know within that range. `doubts` name what may set the version or a gate, and could not
    be read.
    """

    version: str
    is_assumed: bool
    wanted: str
    where: Location
    controllers: dict[str, Controller]
    doubts: list[str]


class _Install(NamedTuple):
    """An install is what the repository says of Flux: its version or range, arguments and tags."""

    wanted: str
    where: Location
    arguments: dict[str, list[str]]
    tags: dict[str, str]


def flux_of(cluster: Cluster) -> Flux:
    """Describe the Flux of a walked cluster. Only the paths that may install it are built."""
    doubts: list[str] = []
    install = _install_of(cluster, doubts) or _Install("", NOWHERE, {}, {})
    version, is_assumed = _version_of(install)
    if install.wanted and not _is_a_range(install.wanted):
        doubts.append(f"{install.where}: the version {install.wanted} cannot be understood")
    controllers = {}
    for name in _NAMES:
        tag, arguments = install.tags.get(name, ""), install.arguments.get(name, [])
        chosen = _gates_in(arguments, name, doubts)
        if name in CONTROLLERS or tag or chosen:
            release = release_with(name, tag) or minor_of(version) or NEWEST
            controllers[name] = Controller(tag, default_gates(name, release) | chosen, chosen)
    return Flux(version, is_assumed, install.wanted, install.where, controllers, doubts)


def _install_of(cluster: Cluster, doubts: list[str]) -> _Install | None:
    paths = [
        kustomization for kustomization in cluster.kustomizations if not kustomization.kube_config
    ]
    likely = [
        one
        for one in paths
        if re.search("FluxInstance|flux-instance|/kustomize-c", one.path_build.text)
    ]
    doubts += [
        f"{one.label} may install Flux, and cannot be built"
        for one in likely
        if one.find_build_errors()
    ]
    try:
        if instance := _instance_of(cluster, likely):
            if not instance.is_parsed:
                doubts.append(f"{instance.where}: the FluxInstance cannot be parsed")
            return _by_operator(instance)
        installs = (
            *filter(None, map(_by_deployments, likely)),
            *_by_published_artifact(cluster),
            *_by_remote_base(paths),
        )
    except UserError as failure:
        doubts += map(str, failure.errors)
        return None
    return next(iter(installs), None)


def _instance_of(cluster: Cluster, paths: list[FluxKustomization]) -> Instance | None:
    """Find the FluxInstance as the cluster builds it, or else as it is written for a script."""
    built = (
        instance for kustomization in paths for instance in instances_applied_by(kustomization)
    )
    written = (one.instance for one in cluster.sync_objects.values() if isinstance(one, SyncObject))
    return next(built, None) or next(written, None)


def _by_operator(instance: Instance) -> _Install:
    spec = instance.spec
    arguments: dict[str, list[str]] = {name: [] for name in _NAMES}
    # The operator sets these two gates itself, before the patches.
    if "source-watcher" in listed(spec, "components"):
        for name in (KUSTOMIZE, HELM):
            arguments[name].append(f"{_GATES}=ExternalArtifact=true")
    if get(spec, ("cluster", "objectLevelWorkloadIdentity")) is True:
        for name in CONTROLLERS:
            arguments[name].append(f"{_GATES}=ObjectLevelWorkloadIdentity=true")
    for name, added in _added_by(_as_steps(listed(spec.get("kustomize"), "patches"))).items():
        arguments[name] += added
    wanted = get(spec, ("distribution", "version")) or ""
    return _Install(str(wanted), instance.where, arguments, {})


def _by_deployments(kustomization: FluxKustomization) -> _Install | None:
    found = {
        o.item.name: o for o in kustomization.objects("Deployment") if o.raw.quick_name in _NAMES
    }
    if KUSTOMIZE not in found:
        return None
    arguments, tags = {}, {}
    for name, deployment in found.items():
        container = _manager_of(deployment)
        arguments[name] = list(map(str, listed(container, "args")))
        tag = re.search(r":v?(\d+\.\d+\.\d+)[^/]*$", str(get(container, ("image",))))
        tags[name] = tag[1] if tag else ""
    label = str(found[KUSTOMIZE].item.labels.get("app.kubernetes.io/version") or "")
    wanted, by_image = label if minor_of(label) else "", release_with(KUSTOMIZE, tags[KUSTOMIZE])
    if by_image and by_image != minor_of(wanted):  # A patch of the image leaves the label as it is.
        wanted = "{}.{}.x".format(*by_image)
    return _Install(wanted, found[KUSTOMIZE].locate(), arguments, tags)


def _manager_of(deployment: ClusterObject) -> Data:
    containers = listed(get(deployment.spec, ("template", "spec")), "containers")
    named = [one for one in containers if get(one, ("name",)) == "manager"]
    return next(iter(named or containers), None)


def _by_published_artifact(cluster: Cluster) -> Iterator[_Install]:
    """Find Kustomizations of the artifact `flux-manifests` or of Flux's own Git repository."""
    for subject in (one.subject for one in cluster.unfollowed):
        if subject.kustomization.kube_config or subject.raw.kind != "Kustomization":
            continue
        source = cluster.find(source_of(subject.item))
        url = repository_of(source.spec.get("url")) if source else ""
        is_install = url.endswith("/fluxcd/flux2") and path_of(subject.item) == "manifests/install"
        if source and (is_install or url.endswith("/flux-manifests")):
            ref = get(source.spec, ("ref", "semver")) or get(source.spec, ("ref", "tag")) or ""
            wanted = str(ref).partition("@")[0].removeprefix("latest")
            arguments = _added_by(_as_steps(listed(subject.spec, "patches")))
            yield _Install(wanted, source.locate("spec", "ref"), arguments, {})


def _by_remote_base(paths: list[FluxKustomization]) -> Iterator[_Install]:
    for tree in (kustomization.path_build.tree for kustomization in paths):
        for node in tree.top.nodes:
            for found in filter(None, map(_REMOTE_RELEASE.search, node.remote)):
                text = tree.inputs.text(node.file)
                line = text.count("\n", 0, max(text.find(found[0]), 0)) + 1
                where = Location(tree.name(node.file), line)
                yield _Install(found[1], where, _added_by(tree.steps_of(PATCH)), {})


def _as_steps(patches: list[Data]) -> Iterator[Step]:
    for patch in patches:
        if isinstance(patch, dict):
            step = Step(PATCH, patch, FieldRef(""), "")
            step.text = str(patch.get("patch") or "")
            yield step


def _added_by(patches: Iterable[Step]) -> dict[str, list[str]]:
    """Return the strings that patches put into each controller's Deployment.

    We do not have those Deployments, so the patches are matched against stand-ins.
    """
    with_gates = [step for step in patches if _GATES in step.text]
    added = {}
    for name in _NAMES:
        labels = {"app.kubernetes.io/part-of": "flux", "app.kubernetes.io/component": name}
        labels |= {"app.kubernetes.io/instance": "flux-system", "control-plane": "controller"}
        item = Item({"metadata": {"name": name, "namespace": "flux-system", "labels": labels}})
        deployment = Subject("Deployment", "apps", [name], item)
        documents = (one for step in with_gates for _, one in deployment.patched_by(step))
        added[name] = [text for document in documents for text in strings(document)]
    return added


def _gates_in(arguments: list[str], controller: str, doubts: list[str]) -> dict[str, bool]:
    """Read `--feature-gates`. The flag may be repeated, and the last value of a gate wins."""
    gates = {}
    for before, argument in zip(["", *arguments], arguments, strict=False):
        if before != _GATES and not argument.startswith(f"{_GATES}="):
            continue
        for pair in filter(None, argument.removeprefix(f"{_GATES}=").split(",")):
            gate, _, value = map(str.strip, pair.partition("="))
            if value in _BOOLEANS:
                gates[gate] = _BOOLEANS[value]
            else:
                doubts.append(f"the feature gate {pair} of {controller} is neither true nor false")
    return gates


def _version_of(install: _Install) -> tuple[str, bool]:
    """Return the version, and whether it is assumed."""
    if semver.parse(install.wanted):
        return install.wanted.removeprefix("v"), False
    allowed = _releases_in(install.wanted) if _is_a_range(install.wanted) else []
    known = [release for release in allowed if release <= NEWEST]
    release = max(known) if known else min(allowed, default=NEWEST)
    return "{}.{}".format(*release), len(allowed) != 1


def _releases_in(wanted: str) -> list[Minor]:
    """List the minor releases of Flux 2 that a range allows, future ones too."""
    tags = (f"2.{minor}.{patch}" for minor in range(NEWEST[1] + 10) for patch in range(20))
    return sorted({(2, one.numbers[1]) for one in semver.matching(wanted, tags).values()})


def _is_a_range(wanted: str) -> bool:
    try:
        semver.matching(wanted, [])
    except InlayError:
        return False
    return True
