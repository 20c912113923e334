"""This validates the objects that a path of the repository applies."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from helm_inlay.charts.check.invalid.cluster_schemas import ClusterSchemas
from helm_inlay.charts.check.invalid.wording import fault_of
from helm_inlay.charts.check.object_findings import ObjectFault
from helm_inlay.charts.check.release_install import accepted_by, is_accepted
from helm_inlay.charts.validate.schema import Violation
from helm_inlay.engine.specs.short_forms import is_in_short_form
from helm_inlay.expr.envsubst import names_in
from helm_inlay.fleet.clusters.flux_kustomization import ClusterObject
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, get, to_json
from helm_inlay.model.dollars import has_placeholder
from helm_inlay.model.errors import InlayError
from helm_inlay.model.location import Location
from helm_inlay.views.built_releases import SelectedPath
from helm_inlay.views.diff.pruning import is_marked_to_stay, spec_of
from helm_inlay.views.release_view import name_of


def faults_of_path(path: SelectedPath, schemas: ClusterSchemas) -> Iterator[ObjectFault]:
    kustomization = path.kustomization
    if kustomization.find_flux_errors():
        return
    objects = [ClusterObject(item, kustomization) for item in kustomization.built().items]
    objects += [made for each in kustomization.resource_sets() for made in each.made]
    for one in objects:
        if kustomization.may_alter(one.raw.kind) or one.raw.is_local_config:
            continue
        with suppress(InlayError):  # If Flux cannot substitute in it, it is never sent.
            item = one.sure.item
            data = {key: value for key, value in item.data.items() if key != "sops"}
            is_hidden = _is_unknown(data.get("apiVersion")) or _is_unknown(data.get("kind"))
            for violation in [] if is_hidden else schemas.violations(data):
                if item.kind == "HelmRelease" and is_in_short_form(data, violation.path):
                    continue  # The function reads and checks these, and Flux does not get them.
                if _is_certain(violation, one) and not is_accepted(
                    violation.path, accepted_by(item)
                ):
                    yield ObjectFault(
                        name_of(path.cluster, kustomization),
                        one.item.label,
                        _line_of(one, violation),
                        fault_of(item.kind, violation, violation.written),
                    )


def _is_certain(violation: Violation, one: ClusterObject) -> bool:
    """Whether no variable, no decryption and no object in the cluster can put it right."""
    value = get(one.sure.item.data, violation.written)
    if any(map(_is_unknown, violation.path)):
        return False
    if violation.rule == "missing":
        return not _may_be_partial(one) and not any(map(_is_unknown, value or ()))
    return violation.rule == "unknown" or not _is_unknown(value) or _stays_as_written(value, one)


def _may_be_partial(one: ClusterObject) -> bool:
    """Whether the object may be only a part, which is merged into one that the cluster has."""
    # What a ResourceSet makes has that set's `commonMetadata` already, and no Kustomization's.
    common = spec_of(one.kustomization).get("commonMetadata") if one.written_in is one else None
    marked = one.sure.item, Item({"metadata": common})
    return is_marked_to_stay(one) or any(item.is_cluster_owned for item in marked)


def _stays_as_written(value: Data, one: ClusterObject) -> bool:
    """Whether a `${VAR}` reaches the API server, because Flux does not substitute in the object."""
    kustomization, declared = one.kustomization, one.kustomization.declared
    if not declared or declared.raw.is_cluster_owned or one.written_in is not one:
        return False
    if kustomization.variables.is_on and one.raw.is_substituted_by_flux:
        return False
    # A parent may fill in a variable that stands in the Kustomization's own patches.
    names = set(names_in(str(value)))
    return bool(names) and names.isdisjoint(names_in(to_json(declared.item.data)))


def _is_unknown(value: Data) -> bool:
    return isinstance(value, str) and (has_placeholder(value) or value.startswith("ENC["))


def _line_of(one: ClusterObject, violation: Violation) -> Location:
    """An object that no file holds, such as a generated one, is located at its Kustomization."""
    where, declared = one.locate(*violation.written), one.kustomization.declared
    if where.line:
        return where
    return declared.locate() if declared else where or Location(one.kustomization.place)
