"""This lists what a change does to the objects that each release's chart renders."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from helm_inlay.charts.chart.chart import METADATA, Chart
from helm_inlay.charts.check.chart_jobs import ChartJobs
from helm_inlay.charts.check.checker import Unchecked
from helm_inlay.charts.check.release_install import (
    LeftOutError,
    install_of,
    is_upgrade_of,
    reason_to_leave_out,
)
from helm_inlay.charts.check.upgrade import chart_may_differ
from helm_inlay.charts.diff.causes import Causes
from helm_inlay.charts.diff.chart_hazards import chart_hazards
from helm_inlay.charts.diff.edits import Edit, edits_between, with_equal_stand_ins, with_one_default
from helm_inlay.charts.diff.noise import repeats_version
from helm_inlay.charts.diff.renders import Case, Render, renders
from helm_inlay.charts.diff.summaries import ImageChange, image_changes, with_schemas_summed_up
from helm_inlay.charts.render.helm import is_crd_file
from helm_inlay.charts.render.post_render import ChartObject, RefusedError
from helm_inlay.krm.item import Item
from helm_inlay.model.data import get
from helm_inlay.model.errors import InlayError
from helm_inlay.model.location import Location
from helm_inlay.views.diff.compare import ReleasePair
from helm_inlay.views.diff.field_changes import field_changes
from helm_inlay.views.diff.object_change import Hazard, ObjectChange, ObjectId, ObjectVersion
from helm_inlay.views.diff.value_changes import Change, Side, is_reached
from helm_inlay.views.release_view import ReleaseView


@dataclass
class RenderedChange:
    """This holds all that differs in what one release of one cluster renders.

    `idle` are the edits that change no object. They may still do so in the cluster if there are
    `assumptions`. `not_compared` names what is known at only one revision.
    """

    objects: list[ObjectChange] = field(default_factory=list)
    hazards: list[Hazard] = field(default_factory=list)
    images: list[ImageChange] = field(default_factory=list)
    app_version: Change | None = None
    idle: list[Edit] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)


@dataclass
class _Release:
    """This is a release with what Helm is given at each revision, if it is there."""

    pair: ReleasePair
    old: Case | None
    new: Case | None
    not_compared: list[str] = field(default_factory=list)
    # Flux skips `crds/`, so those files are rendered only for the hazard that says so.
    skips_crds: bool = False


def rendered_changes(
    pairs: list[ReleasePair], jobs: ChartJobs
) -> dict[ReleaseView, RenderedChange | Unchecked]:
    found: dict[ReleaseView, RenderedChange | Unchecked] = {}
    wanted = []
    for pair in filter(_may_render_differently, pairs):
        if reason := next(filter(None, map(reason_to_leave_out, _views(pair))), None):
            found[pair.view] = Unchecked.of(pair.view, reason)
        else:
            wanted.append(pair)
    views = [view for pair in wanted for view in _views(pair)]
    charts = dict(zip(views, jobs.charts(views), strict=True))
    releases = []
    for pair in wanted:
        old, new = (charts[view] if view else None for view in pair[:2])
        if isinstance(old, InlayError) or isinstance(new, InlayError):
            found[pair.view] = _unchecked(pair, old, new)
        elif release := _release(pair, old, new):
            releases.append(release)
    rendered = iter(renders([c for one in releases for c in (one.old, one.new) if c], jobs))
    for one in releases:
        before, after = (next(rendered) if case else Render({}) for case in (one.old, one.new))
        if isinstance(before, InlayError) or isinstance(after, InlayError):
            found[one.pair.view] = _unchecked(one.pair, before, after)
        else:
            found[one.pair.view] = _compared(one, before, after, jobs)
    return found


def _may_render_differently(pair: ReleasePair) -> bool:
    if pair.old and pair.new:
        return is_reached(pair) or chart_may_differ(pair.old, pair.new)
    return not pair.is_repaired


def _views(pair: ReleasePair) -> list[ReleaseView]:
    return [view for view in (pair.old, pair.new) if view]


def _unchecked(pair: ReleasePair, old: object, new: object) -> Unchecked:
    """A render that fails is no error of the run, and nor is anything at the earlier revision."""
    if isinstance(new, InlayError):
        if isinstance(new, RefusedError):
            new = LeftOutError(f"its objects are not compared: {new}")
        return Unchecked.of(pair.view, new)
    reason = f"its objects are not compared: at the earlier revision, {old}"
    return Unchecked.of(pair.view, LeftOutError(reason))


def _release(pair: ReleasePair, old: Chart | None, new: Chart | None) -> _Release | None:
    """Both revisions are rendered for the same action, which must not itself show as a change."""
    is_upgrade = bool(pair.new) and is_upgrade_of(pair.old, pair.view)
    now = install_of(pair.view, is_upgrade=is_upgrade)
    if not (pair.old and old and new):
        return _Release(pair, (old, now) if old else None, (new, now) if new else None)
    skips_crds = is_upgrade and not now.applies_crds and old.digest != new.digest
    now = replace(now, applies_crds=True) if skips_crds else now
    was = install_of(pair.old, is_upgrade=is_upgrade)
    was, not_compared = with_equal_stand_ins(replace(was, applies_crds=now.applies_crds), now)
    if old.digest != new.digest:
        was, now = with_one_default(was, old, new), with_one_default(now, old, new)
    elif is_upgrade and not not_compared and not edits_between(was, now, (pair.old, pair.view)):
        return None
    return _Release(pair, (old, was), (new, now), not_compared, skips_crds)


def _compared(release: _Release, before: Render, after: Render, jobs: ChartJobs) -> RenderedChange:
    pair, old, new = release.pair, release.old, release.new
    before, after = _as_applied(before, pair.old), _as_applied(after, pair.new)
    every = list(_object_changes(release, before, after))
    applied = [one for one in every if not (release.skips_crds and is_crd_file(one.source.file))]
    is_upgrade = bool(new and new[1].is_upgrade)
    found = RenderedChange(
        objects=[one for one in applied if one.fields or one.kind != "changed"],
        hazards=chart_hazards(pair, list(map(_as_named, every)), is_upgrade),
        images=image_changes(before.objects.values(), after.objects.values()),
        assumptions=list(_assumptions(new, after)),
        not_compared=release.not_compared,
    )
    if not (pair.old and old and new):
        cause = f"the {'new' if new else 'removed'} release ({pair.view.locate()})"
        found.objects = [_as_named(one._replace(cause=cause)) for one in found.objects]
        return found
    causes = Causes(old, new, edits_between(old[1], new[1], (pair.old, pair.view)), after)
    causes.find(jobs, has_changes=bool(found.objects) or not is_upgrade)
    found.objects = [_as_named(_with_causes(one, causes)) for one in found.objects]
    found.idle = causes.idle
    found.app_version = _app_version_change(old[0], new[0])
    return found


def _as_applied(render: Render, view: ReleaseView | None) -> Render:
    """Leave out the chart's tests, unless the release runs them."""
    if view and get(view.manifest.data, ("spec", "test", "enable")) is True:
        return render
    objects = {key: one for key, one in render.objects.items() if not one.is_test}
    return render._replace(objects=objects)


def _object_changes(release: _Release, before: Render, after: Render) -> Iterator[ObjectChange]:
    """Yield each object that Helm touches, even if it has no changed field to show."""
    view = release.pair.view
    for key in sorted({*before.objects, *after.objects}, key=_order):
        was, now = before.objects.get(key), after.objects.get(key)
        if was and not now and is_crd_file(was.template):
            continue  # Helm never deletes what it has installed from `crds/`.
        fields = field_changes(*with_schemas_summed_up(was and was.data, now and now.data))
        if was and now and not fields and release.new and release.new[1].is_upgrade:
            continue
        if release.old and release.new:
            fields = [f for f in fields if not repeats_version(f, release.old[0], release.new[0])]
        yield ObjectChange(key, view.cluster, _version(was), _version(now), fields, "", view.id)


def _order(key: ObjectId) -> tuple[bool, str, ObjectId]:
    return key.kind == "CustomResourceDefinition", key.label, key


def _version(one: ChartObject | None) -> ObjectVersion | None:
    return ObjectVersion(Item(one.data), Location(one.template)) if one else None


def _as_named(change: ObjectChange) -> ObjectChange:
    """Show only a namespace that the chart gives, as an object without one may have none at all."""
    version = change.new or change.old
    assert version
    return change._replace(object=change.object._replace(namespace=version.item.namespace))


def _with_causes(change: ObjectChange, causes: Causes) -> ObjectChange:
    """An object has a cause of its own if it is added or removed, or if its fields share one."""
    if change.kind != "changed":
        return change._replace(cause=causes.of(change.object))
    fields = [one._replace(cause=causes.of(change.object, one.path)) for one in change.fields]
    shared = {one.cause for one in fields}
    return change._replace(fields=fields, cause=shared.pop() if len(shared) == 1 else "")


def _assumptions(case: Case | None, render: Render) -> Iterator[str]:
    yield from render.assumptions
    if case and (case[1].unknown or case[1].extensible or case[1].post_rendering.has_stand_ins):
        yield "stand-ins for the values that only Flux knows"
    if render.has_random:
        yield "no change in what the chart makes at random"


def _app_version_change(old: Chart, new: Chart) -> Change | None:
    was, now = (chart.metadata.get("appVersion") for chart in (old, new))

    def side(chart: Chart, version: object) -> Side | None:
        file = chart.values_file(METADATA)
        assert file
        return (
            Side(version, Location(file.name, file.line_of(("appVersion",)))) if version else None
        )

    return None if was == now else Change("appVersion", side(old, was), side(new, now))
