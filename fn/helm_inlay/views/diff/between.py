"""This compares what two clusters get from the work tree: their values, charts and objects."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from helm_inlay.fleet.paths.builds import Builds
from helm_inlay.fleet.paths.repository import check_directory
from helm_inlay.model.data import KeyPath, Map, map_strings
from helm_inlay.model.errors import InlayError
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.views.diff.applied_objects import AppliedObject, applied_by
from helm_inlay.views.diff.compare import ReleasePair
from helm_inlay.views.diff.field_changes import field_changes
from helm_inlay.views.diff.object_change import ObjectId
from helm_inlay.views.diff.value_carriers import ValueCarriers, without_fields
from helm_inlay.views.diff.value_changes import Change, change_of, change_of_field
from helm_inlay.views.selection import Request, Selection, open_repository

# An object's key starts with the `kube_config` of a remote cluster that it is sent to, if any.
_Key = tuple[str, ObjectId]


class Difference(NamedTuple):
    """This holds all that differs in one object. In each change, `old` is the first cluster's.

    If just one cluster is seen to have the object, that is `only_in`, and `source` is its line.
    Unless `is_sure`, the other may have it in a path that could not be seen.
    """

    object: ObjectId
    kube_config: str
    values: list[Change]
    chart: list[Change]
    fields: list[Change]
    only_in: str = ""
    source: Location = NOWHERE
    is_sure: bool = True


class ClusterContent:
    """This builds and holds what one cluster gets of the selected directory."""

    def __init__(self, selection: Selection, name: str) -> None:
        self.name = name
        self.built = selection.built_releases()
        paths = [one for one in selection.picked if not one.kustomization.find_flux_errors()]
        applied = [one for path in paths for one in applied_by(path, with_layers=True)]
        self.carriers = ValueCarriers(self.built.views, applied)
        self.objects = {
            (one.kustomization.kube_config, one.id): one for one in applied if one.is_selected()
        }
        self.views = {
            (view.kustomization.kube_config, ObjectId.of(view.manifest)): view
            for view in self.built.views
        }
        self.is_wholly_seen = not (
            self.built.failures
            or any(one.kustomization.is_inexact for one in selection.picked)
            or any(cluster.unfollowed for cluster in selection.clusters.values())
        )
        self._unhashed = {
            one.item.name: one.id.name for one in applied if one.id.kind in ("ConfigMap", "Secret")
        }

    def data_of(self, one: AppliedObject, skipped: list[KeyPath]) -> Map:
        """A hash suffix only repeats that an object's content differs, so it is left out."""
        data = without_fields(one.compared, skipped)
        found: Map = map_strings(data, lambda text: self._unhashed.get(text, text))
        return found


def open_clusters(request: Request, builds: Builds) -> list[ClusterContent]:
    for directory in (request.directory, *request.clusters):
        check_directory(directory)
    repository = open_repository(request, builds)
    place = repository.place_of(request.directory)
    names = list(map(repository.place_of, request.clusters))
    if names[0] == names[1]:
        raise InlayError("--between names one cluster twice", remedy="name two clusters")
    if place in names and place != ".":
        raise InlayError("DIR is one of the two clusters", place, remedy="leave it out")
    return [ClusterContent(Selection(repository, place, [name]), name) for name in names]


def differences(first: ClusterContent, second: ClusterContent) -> list[Difference]:
    keys = {*first.objects, *first.views, *second.objects, *second.views}
    ordered = sorted(keys, key=lambda key: (key[1].kind != "HelmRelease", key[1][1:], key))
    return [found for key in ordered for found in _difference(key, first, second)]


def _difference(key: _Key, first: ClusterContent, second: ClusterContent) -> Iterator[Difference]:
    found = Difference(key[1], key[0], [], [], [])
    for side, other in ((first, second), (second, first)):
        if key not in other.objects and key not in other.views:
            one = side.objects.get(key)
            if not one or not side.carriers.carries_only_values(one):
                source = one.locate(()) if one else side.views[key].locate()
                yield found._replace(only_in=side.name, source=source, is_sure=other.is_wholly_seen)
            return
    views = first.views.get(key), second.views.get(key)
    if all(views) and (change := change_of(ReleasePair(*views))):
        found = found._replace(values=change.values, chart=change.chart)
    if key in first.objects and key in second.objects:
        found = found._replace(fields=_fields(key, first, second))
    if found.values or found.chart or found.fields:
        yield found


def _fields(key: _Key, first: ClusterContent, second: ClusterContent) -> list[Change]:
    one, other = first.objects[key], second.objects[key]
    if one.is_surely_like(other) or (one.is_inlined and other.is_inlined):
        return []
    carried = first.carriers.fields_of(one), second.carriers.fields_of(other)
    is_release = key[1].kind == "HelmRelease"
    as_values = {*carried[0], *carried[1]} if is_release else {*carried[0]} & {*carried[1]}
    skipped: list[KeyPath] = [("sops",), *as_values]
    changes = field_changes(
        first.data_of(one, skipped), second.data_of(other, skipped), one.locate, other.locate
    )
    return list(map(change_of_field, changes))
