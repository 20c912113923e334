"""This module finds what a repository follows, and how RBAC names each of those kinds."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Iterator
from typing import NamedTuple

from helm_inlay.cli.common.builds import builds_for
from helm_inlay.engine import followed
from helm_inlay.follow.access import Grant, check_read, group_of, qualified
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, get
from helm_inlay.model.errors import Collect, InlayError, RunError
from helm_inlay.views.built_releases import BuiltReleases
from helm_inlay.views.selection import Request, Selection

_BUILT_IN_GROUPS = ("", "apps", "autoscaling", "batch", "policy")
_CLUSTER_SCOPED = (
    *("Namespace", "Node", "PersistentVolume", "APIService.apiregistration.k8s.io"),
    *("StorageClass.storage.k8s.io", "CSIDriver.storage.k8s.io", "CSINode.storage.k8s.io"),
    *("IngressClass.networking.k8s.io", "ServiceCIDR.networking.k8s.io"),
    *("PriorityClass.scheduling.k8s.io", "RuntimeClass.node.k8s.io"),
    *("ClusterRole.rbac.authorization.k8s.io", "CustomResourceDefinition.apiextensions.k8s.io"),
)


class Need(NamedTuple):
    """A need is a `read` that some ConfigMap asks for, with RBAC's names for its kind."""

    read: Grant
    group: str
    plural: str


def find_needs(arguments: Namespace, grants: list[Grant]) -> tuple[set[Need], list[str]]:
    """Build the selected paths. Return the needs, and notes on what was assumed or not seen."""
    needs: set[Need] = set()
    with builds_for(arguments) as builds:
        selection = Selection.of(Request(arguments.manifests, [], arguments.source), builds)
        releases = selection.built_releases()
        errors, notes = list(releases.errors), list(releases.unseen)
        kinds = _Kinds(selection, dict(arguments.resource), grants, notes)
        notes += _notes_on_other_clusters(releases)
        for item, annotation in _annotations(selection, releases):
            if arguments.namespace and item.namespace not in arguments.namespace:
                continue
            with Collect(errors, str, scope=item.label):
                need = kinds.need_of(item.namespace, followed.parse(annotation).object_)
                check_read(need.read, need.plural, grants)
                needs.add(need)
    if errors:
        raise RunError(errors)
    return needs, notes


def _notes_on_other_clusters(releases: BuiltReleases) -> Iterator[str]:
    """A follower serves only the cluster that it runs in."""
    for view in releases.views:
        entries = view.stacked.builder.stack.entries if view.stacked.builder else []
        if view.kustomization.kube_config and any(entry.followed for entry in entries):
            yield f"release {view.id} goes to {view.cluster}, so install a follower there too"


def _annotations(selection: Selection, releases: BuiltReleases) -> Iterator[tuple[Item, Data]]:
    """Yield each followed value's annotation, with the object whose namespace it is in."""
    for view in releases.views:
        builder = view.stacked.builder
        for entry in builder.stack.entries if builder else ():
            if entry.followed:
                yield view.manifest, entry.followed
    # What has been rendered before, as by kpt, has its ConfigMaps already.
    for one in selection.picked:
        for found in one.kustomization.objects("ConfigMap", ""):
            if followed.is_followed(found.raw.data):
                annotations = found.item.mapping_at("metadata", "annotations")
                yield found.item, annotations.get(followed.ANNOTATION)


class _Kinds:
    """This knows each kind's plural and scope, from the options, the CRDs or convention."""

    def __init__(
        self, selection: Selection, plurals: dict[str, str], grants: list[Grant], notes: list[str]
    ) -> None:
        self._notes = notes
        self._plurals: dict[str, str] = {}
        self._cluster_scoped = {*_CLUSTER_SCOPED, *(g.kind for g in grants if not g.namespace)}
        clusters = {*selection.clusters.values(), *(one.cluster for one in selection.picked)}
        for path in (path for cluster in clusters for path in cluster.kustomizations):
            for definition in path.objects("CustomResourceDefinition"):
                spec = definition.raw.data.get("spec")
                kind = f"{get(spec, ('names', 'kind'))}.{get(spec, ('group',))}"
                if isinstance(plural := get(spec, ("names", "plural")), str):
                    self._plurals[kind] = plural
                if get(spec, ("scope",)) == "Cluster":
                    self._cluster_scoped.add(kind)
        self._plurals |= plurals

    def need_of(self, reader: str, target: followed.FollowedObject) -> Need:
        if not re.fullmatch(r"[a-z0-9-]+", reader):
            raise InlayError("its namespace is not known", remedy="give the release a namespace")
        kind, group = qualified(target.api_version, target.kind), group_of(target.api_version)
        namespace = "" if kind in self._cluster_scoped else target.namespace or reader
        plural = self._plurals.get(kind) or _usual_plural(target.kind)
        if kind not in self._plurals and group not in _BUILT_IN_GROUPS:
            self._notes.append(
                f"no CRD of {kind} is in the repository, so it is taken to be the "
                f"{'namespaced' if namespace else 'cluster-scoped'} resource `{plural}`; if "
                f"`kubectl api-resources` says otherwise, add `--resource {kind}=PLURAL`"
                + f" or `--allow {reader}={kind}`"
                * bool(namespace)
            )
        return Need(Grant(reader, namespace, kind), group, plural)


def _usual_plural(kind: str) -> str:
    word = kind.lower()
    if word == "endpoints":
        return word
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return f"{word[:-1]}ies"
    return word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")
