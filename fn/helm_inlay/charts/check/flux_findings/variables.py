"""This finds the post-build variables at which Flux fails a Kustomization."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from helm_inlay.charts.check.flux_findings.objects import (
    fault_in,
    flux_objects,
    is_exact,
    is_selected,
)
from helm_inlay.charts.check.object_findings import ObjectFault, Scope
from helm_inlay.expr.envsubst import names_in, without_default
from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject
from helm_inlay.fleet.clusters.post_build import refused_variables, substitute_from_of
from helm_inlay.fleet.discovery.flux_releases import KUSTOMIZE, minor_of
from helm_inlay.fleet.discovery.flux_version import Flux, flux_of
from helm_inlay.kustomize.origins.tree_origins import TreeOrigins
from helm_inlay.model.data import Data, KeyPath, get
from helm_inlay.model.errors import UserError, suggestion
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.views.built_releases import SelectedPath
from helm_inlay.views.release_view import views_of

_STRICT = "StrictPostBuildSubstitutions"
_GOOD_NAME = re.compile(r"[_A-Za-z]\w*", re.ASCII)


def variable_faults(scope: Scope) -> Iterator[ObjectFault]:
    """Look at every selected path, as a change to Flux's version affects even unchanged ones."""
    flux_in = cache(flux_of)
    for path in scope.paths:
        for declared in flux_objects(path, "Kustomization"):
            for field, reason in refused_variables(declared):
                yield fault_in(path, declared, field, reason)
    for path in (*scope.paths, *scope.others):
        if not path.kustomization.variables.is_surely_on:
            continue
        with suppress(UserError):  # The path's failure is reported as an error.
            yield from _bad_names(path)
            if _may_use_unset(path):
                yield from _unset(path, flux_in(path.cluster), scope.unseen)


def _substituted_objects(path: SelectedPath) -> list[ClusterObject]:
    kustomization = path.kustomization
    if kustomization.find_flux_errors():
        return []
    built = kustomization.built()
    items = built.manifests() if kustomization.path_build.needs_function else built.items
    return [ClusterObject(item, kustomization) for item in items if item.is_substituted_by_flux]


def _bad_names(path: SelectedPath) -> Iterator[ObjectFault]:
    kustomization = path.kustomization
    declared, settings = kustomization.declared, kustomization.variables.settings
    bad = [name for name in settings if not _GOOD_NAME.fullmatch(name) and "${" not in name]
    if not bad or not declared or not _substituted_objects(path):
        return
    places: list[tuple[ClusterObject, KeyPath]] = [(declared, ("spec", "postBuild", "substitute"))]
    for key in substitute_from_of(declared.item):
        if holder := path.cluster.find(key, declared.kustomization.kube_config):
            places += [(holder, ("data",)), (holder, ("stringData",))]
    for one, field in places:
        for name in bad:
            if is_exact(one) and name in one.item.mapping_at(*map(str, field)):
                reason = (
                    f"Flux refuses the variable name {name}, even if nothing uses it; "
                    "use letters, digits and _, and no digit first"
                )
                where = one.locate(*field, name) or settings[name].locate()
                yield fault_in(path, one, (*field, name), reason, where)


def _may_use_unset(path: SelectedPath) -> bool:
    """Tell without a build whether the path may use a variable that nothing can set."""
    variables, path_build = path.kustomization.variables, path.kustomization.path_build
    if variables.outside or path.kustomization.doubt:
        return False
    return path_build.needs_function or bool({*names_in(path_build.text)} - {*variables.settings})


def _unset(path: SelectedPath, flux: Flux, unseen: list[str]) -> Iterator[ObjectFault]:
    controller, known = flux.controllers[KUSTOMIZE], path.kustomization.variables.settings
    if not controller.gates.get(_STRICT):
        return
    assumed = (
        "" if flux.wanted or _STRICT in controller.set_gates else f" (assuming Flux {flux.version})"
    )
    # We know only of Flux 2.9 and later that an operator such as `^^` needs its variable too.
    needs_all = (minor_of(flux.version) or (0, 0)) >= (2, 9)
    for one in _substituted_objects(path):
        if path.kustomization.may_alter(one.raw.kind):
            continue
        for field, text in _texts(one.raw.data, ()):
            for part in without_default(text):
                name = part.name
                if name in known or (part.operator and not needs_all) or not is_selected(path, one):
                    continue
                where = _line_of(path, one, field, text.count("\n", 0, part.start) + 1)
                remedy = suggestion(name, known) or (
                    f"set it, give it a default, or write $${{{name}}} to keep the text"
                )
                reason = (
                    f"the variable {name} is not set, which strict substitution refuses{assumed}"
                )
                found = fault_in(path, one, field, f"{reason}; {remedy}", where)
                note = (
                    f"whether the Flux of {path.cluster.name} refuses the unset variable {name} "
                    f"({found.source}), as 2.9 and later do: its version or gates are not known"
                )
                if not flux.doubts:
                    yield found
                elif note not in unseen:
                    unseen.append(note)


def _texts(data: Data, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    """Yield each string and key that may hold a variable, with its path."""
    if isinstance(data, str) and "${" in data:
        yield path, data
    elif isinstance(data, dict):
        for key, value in data.items():
            yield from _texts(key, (*path, key))
            yield from _texts(value, (*path, key))
    elif isinstance(data, list):
        for index, value in enumerate(data):
            yield from _texts(value, (*path, index))


def _line_of(path: SelectedPath, one: ClusterObject, field: KeyPath, line: int) -> Location:
    """Locate a line of the text at `field`. It may have been inlined from a values file."""
    origins = one.load_origins()
    if one.raw.kind == "ConfigMap" and len(field) == 2 and field[0] == "data":
        return origins.locate_text(one.raw, str(field[1]), line)
    if field[:2] == ("spec", "values") and one.kustomization.path_build.needs_function:
        for view in views_of(path.cluster, one.kustomization)[0]:
            if view.id == one.item.id and view.stacked.builder:
                view.trace_values()
                for row in view.trace.rows:
                    if field[2:][: len(row.path)] == row.path:
                        return row.source
    if line > 1 and isinstance(origins, TreeOrigins):
        positions = origins.positions(one.raw, field, get(one.raw.data, field))
        return positions[-1][0].line_of_text(line) if positions else NOWHERE
    return NOWHERE
