"""This finds the hazards among the objects that a release's chart renders."""

from __future__ import annotations

from collections.abc import Iterator

from helm_inlay.charts.check.cluster_helm import may_apply_server_side
from helm_inlay.charts.render.helm import is_crd_file
from helm_inlay.charts.render.post_render import HOOK
from helm_inlay.model.data import get, show_path
from helm_inlay.model.typed_fields import as_map
from helm_inlay.views.diff.compare import ReleasePair
from helm_inlay.views.diff.hazards import LOSSES
from helm_inlay.views.diff.immutable_fields import immutable_changes
from helm_inlay.views.diff.object_change import Hazard, ObjectChange
from helm_inlay.views.release_view import ReleaseView

_POLICY = "helm.sh/resource-policy"


def chart_hazards(pair: ReleasePair, changes: list[ObjectChange], is_upgrade: bool) -> list[Hazard]:
    view = pair.view
    # Helm deletes a hook and creates it anew, and never updates it.
    lasting = [one for one in changes if one.old and HOOK not in one.old.item.annotations]
    found = [hazard for one in lasting for hazard in _deleted(pair, one, is_upgrade)]
    if is_upgrade:
        found += [hazard for one in lasting for hazard in _immutable(view, one)]
        found += _skipped_crds(view, changes)
    return found


def _deleted(pair: ReleasePair, change: ObjectChange, is_upgrade: bool) -> Iterator[Hazard]:
    """An uninstall deletes an object even if the release that follows renders it again."""
    assert change.old
    view, loss = pair.view, LOSSES.get(change.object[:2])
    is_kept = str(change.old.item.annotations.get(_POLICY)).strip().lower() == "keep"
    if not loss or is_kept or is_crd_file(change.old.source.file) or (is_upgrade and change.new):
        return
    if is_upgrade:
        why = f"the chart of {view.id} no longer renders it, so Helm deletes it"
    else:
        why = f"Helm deletes it if {view.id} is uninstalled"
    yield Hazard("prune", view.cluster, change.object.label, f"{why}: {loss}", view.locate())


def _immutable(view: ReleaseView, change: ObjectChange) -> Iterator[Hazard]:
    if not change.old or not change.new or is_crd_file(change.source.file):
        return
    for path in immutable_changes(change.old.item.data, change.new.item.data):
        message = (
            f"{show_path(path)} cannot change in this way, so the API server refuses the update, "
            "and the release's upgrade fails"
        )
        yield Hazard("immutable", view.cluster, change.object.label, message, view.locate())


def _skipped_crds(view: ReleaseView, changes: list[ObjectChange]) -> Iterator[Hazard]:
    """Tell which changes to `crds/` an upgrade leaves out.

    helm-controller takes an unset policy for `Create`, whatever its manual says. That adds new
    CRDs, and also updates the others if the upgrade uses server-side apply. By default, an upgrade
    is applied in the same way as the release's last revision, which only the cluster knows.
    """
    upgrade = as_map(get(view.manifest.data, ("spec", "upgrade")))
    policy = upgrade.get("crds")
    server_side = upgrade.get("serverSideApply") if may_apply_server_side(view) else "disabled"
    crds = [one for one in changes if one.fields and is_crd_file(one.source.file)]
    skipped = [one for one in crds if one.old or policy == "Skip"]
    if not skipped or policy == "CreateReplace":
        return
    if policy == "Skip":
        outcome = "does not arrive, as spec.upgrade.crds is Skip"
    elif server_side == "enabled":
        return
    elif server_side == "disabled":
        outcome = "does not arrive, unless spec.upgrade.crds is CreateReplace"
    else:
        outcome = (
            "arrives only if the release uses server-side apply, as by default one does that "
            "Flux 2.8 or later installed; to be sure, set spec.upgrade.crds to CreateReplace"
        )
    which = skipped[0].object.name + (f" and {len(skipped) - 1} more" if skipped[1:] else "")
    message = f"the change to the chart's crds/ ({which}) {outcome}"
    yield Hazard("crds-not-upgraded", view.cluster, view.manifest.label, message, view.locate())
