"""This checks the releases of a selection, or those that a change reaches.

A values file may serve several releases. So a key is reported as having no effect only if it has
none in any release that gets that line, even in those outside the selection.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from helm_inlay.charts.check.chart_jobs import ChartJobs
from helm_inlay.charts.check.cluster_helm import other_helm_notes
from helm_inlay.charts.check.findings import Finding, JudgedRelease, finding_order, findings_of
from helm_inlay.charts.check.flux_findings.references import namespace_faults, reference_faults
from helm_inlay.charts.check.flux_findings.variables import variable_faults
from helm_inlay.charts.check.invalid.validation import Validation
from helm_inlay.charts.check.object_findings import (
    Finder,
    ObjectFault,
    Scope,
    findings_of_objects,
    new_faults,
)
from helm_inlay.charts.check.release_install import (
    LeftOutError,
    accepted,
    install_of,
    is_accepted,
    is_upgrade_of,
    reason_to_leave_out,
)
from helm_inlay.charts.check.unjudged import unjudged_notes
from helm_inlay.charts.render.install import Fault, Verdict
from helm_inlay.kustomize.model.without_building import layers_may_read
from helm_inlay.model.data import show_path
from helm_inlay.model.errors import InlayError, RefusedByFluxError
from helm_inlay.model.location import Location
from helm_inlay.views.built_releases import SelectedPath
from helm_inlay.views.diff.compare import Comparison, ReleasePair
from helm_inlay.views.diff.value_changes import is_reached
from helm_inlay.views.release_view import ReleaseView
from helm_inlay.views.selection import Request, Selection, open_repository


class Unchecked(NamedTuple):
    """This release could not be checked, for `reason`.

    Unless it `is_error`, it is left out on purpose, and the run does not fail.
    """

    cluster: str
    release: str
    source: Location
    reason: str
    is_error: bool

    @classmethod
    def of(cls, view: ReleaseView, error: InlayError) -> Unchecked:
        return cls(
            view.cluster, view.id, view.locate(), str(error), not isinstance(error, LeftOutError)
        )


@dataclass
class Report:
    """A report is the answer of `check`.

    `unseen` names what it could not tell, without an error.
    """

    findings: list[Finding] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)

    def add(self, faults: list[ObjectFault]) -> None:
        self.findings = sorted([*self.findings, *findings_of_objects(faults)], key=finding_order)
        # If a finding says why a release has no chart, that is not an error as well.
        charts = ("spec", "chart"), ("spec", "chartRef")
        explained = {(f.cluster, f.label) for f in faults if f.fault.path[:2] in charts}
        self.unchecked = [
            one._replace(is_error=False)
            if (one.cluster, f"HelmRelease {one.release}") in explained
            else one
            for one in self.unchecked
        ]


class Checker:
    """A checker judges releases, and turns their faults into a report."""

    def __init__(self, jobs: ChartJobs, request: Request) -> None:
        self._jobs = jobs
        self._request = request
        self._validation = Validation(jobs.kube_version)

    def _finders(self) -> list[Finder]:
        """List what looks for faults in the repository's own objects."""
        return [
            variable_faults,
            namespace_faults,
            partial(reference_faults, self._jobs),
            self._validation.of_paths,
        ]

    def check(self, selection: Selection, views: list[ReleaseView]) -> Report:
        judged = self._judge(views)
        report = self._report(judged, judged, is_everything=selection.place == ".")
        faults = self._object_faults(Scope(selection.picked, [], report.unseen))
        report.add([*faults, *_refusals(judged)])
        return report

    def check_changes(self, changes: Comparison) -> Report:
        """Report only the findings that the earlier revision did not have."""
        report = self._check_changed_releases(changes.pairs)
        if faults := self._object_faults(Scope(*changes.after, report.unseen)):
            report.add(new_faults(faults, self._object_faults(Scope(*changes.before, []))))
        return report

    def _object_faults(self, scope: Scope) -> list[ObjectFault]:
        faults = [fault for finder in self._finders() for fault in finder(scope)]
        # Where a schema refuses the same field, the `flux` finding says more.
        by_flux = {(f.cluster, f.label, f.fault.path) for f in faults if f.fault.kind == "flux"}
        return [
            f
            for f in faults
            if f.fault.kind == "flux" or (f.cluster, f.label, f.fault.path) not in by_flux
        ]

    def _check_changed_releases(self, pairs: list[ReleasePair]) -> Report:
        pairs = [pair for pair in pairs if pair.new and is_reached(pair)]
        upgraded = {pair.view for pair in pairs if is_upgrade_of(pair.old, pair.view)}
        judged = self._judge([pair.view for pair in pairs], upgraded.__contains__)
        earlier = {
            n: old
            for n, (old, *_) in enumerate(pairs)
            if old and (judged[n].faults or isinstance(judged[n].verdict, RefusedByFluxError))
        }
        before = self._judge(list(earlier.values()), lambda _: True)
        fresh, unseen = list(judged), []
        for n, old in zip(earlier, before, strict=True):
            if not judged[n].faults:
                continue
            fresh[n] = judged[n]._replace(verdict=_new_faults_only(judged[n], old))
            if isinstance(old.verdict, InlayError):
                unseen.append(f"which findings of {old.view.label} are old: {old.verdict}")
        report = self._report(fresh, judged, is_everything=False)
        report.unseen += unseen
        report.add(new_faults(_refusals(judged), _refusals(before)))
        return report

    def _judge(
        self,
        views: Sequence[ReleaseView],
        is_upgrade: Callable[[ReleaseView], bool | None] = lambda _: None,
    ) -> list[JudgedRelease]:
        reasons = list(map(reason_to_leave_out, views))
        fetched = iter(self._jobs.charts([v for v, r in zip(views, reasons, strict=True) if not r]))
        charts = [reason or next(fetched) for reason in reasons]
        installs = [install_of(view, is_upgrade=is_upgrade(view)) for view in views]
        verdicts = self._jobs.verdicts(list(zip(charts, installs, strict=True)))
        return self._validation.of_releases(list(map(JudgedRelease, views, charts, verdicts)))

    def _report(
        self, shown: list[JudgedRelease], judged: list[JudgedRelease], is_everything: bool
    ) -> Report:
        report = Report()
        for view, _, verdict in judged:
            if isinstance(verdict, RefusedByFluxError):
                continue
            if isinstance(verdict, InlayError):
                report.unchecked.append(Unchecked.of(view, verdict))
            elif verdict.doubt:
                report.unseen.append(f"whether {view.label} renders: {verdict.doubt}")
        report.unseen += dict.fromkeys(note for each in judged for note in unjudged_notes(each))
        rendered = (each.view for each in judged if isinstance(each.verdict, Verdict))
        report.unseen += other_helm_notes(rendered, self._jobs.helm_version)
        findings = findings_of(shown)
        no_effect = [finding for finding in findings if finding.kind == "no-effect"]
        if no_effect and not is_everything and any(each.view.cluster for each in judged):
            judged = judged + self._judge(
                list(self._other_releases_with(no_effect, judged, report))
            )
        for finding in findings:
            is_no_effect = finding.kind == "no-effect"
            users = [each for each in judged if is_no_effect and finding.may_have_effect_in(each)]
            if not users:
                report.findings.append(finding)
            elif all(isinstance(each.verdict, InlayError) for each in users):
                report.unseen.append(
                    f"whether {show_path(finding.path)} ({finding.source}) has an effect in "
                    f"{users[0].view.label}: {users[0].verdict}"
                )
        return report

    def _other_releases_with(
        self, findings: list[Finding], judged: list[JudgedRelease], report: Report
    ) -> Iterator[ReleaseView]:
        """Yield the releases outside the selection that also get the line of a finding."""
        files = {row.source.file for finding in findings for row, *_ in finding.rows}
        seen = {(each.view.cluster, each.view.kustomization.id, each.view.id) for each in judged}
        repository = open_repository(self._request, judged[0].view.kustomization.path_build.builds)
        everything = Selection(
            repository, ".", list(map(repository.place_of, self._request.clusters))
        )
        picked = [one for one in everything.picked if _may_read(one, files)]
        for one in picked:
            one.kustomization.path_build.start()
        for one in picked:
            built_releases = everything.built_releases(picked=[one])
            if any(
                failure.kustomization is one.kustomization for failure in built_releases.failures
            ):
                report.unseen.append(
                    f"whether {one.kustomization.label}, which fails, shares a finding"
                )
            for view in built_releases.views:
                is_new = (view.cluster, view.kustomization.id, view.id) not in seen
                if is_new and any(any(finding.places_in(view)) for finding in findings):
                    yield view


def _refusals(judged: list[JudgedRelease]) -> list[ObjectFault]:
    """Return a fault for each release whose chart Flux would refuse."""
    faults = []
    for view, _, verdict in judged:
        if isinstance(verdict, RefusedByFluxError):
            path = "spec", "chartRef" if view.manifest.mapping_at("spec", "chartRef") else "chart"
            source = verdict.where if verdict.where.line else view.locate(*path)
            named = "" if verdict.where.line else verdict.where
            fault = Fault("flux", path, ": ".join(filter(None, (named, verdict.message))))
            faults.append(ObjectFault(view.cluster, view.manifest.label, source, fault))
    return faults


def _may_read(one: SelectedPath, files: set[str]) -> bool:
    """Whether a path's releases may get values from one of `files`. This builds nothing."""
    path_build = one.kustomization.path_build
    if not one.kustomization.may_hold("HelmRelease", bool):
        return False
    parents = {one.kustomization.declared.locate().file} if one.kustomization.declared else set()
    return (
        "valuesFrom" in path_build.text
        or not files.isdisjoint(
            {*map(path_build.tree.name, path_build.tree.top.all_paths), *parents}
        )
        or (path_build.needs_function and layers_may_read(path_build.tree, files))
    )


def _new_faults_only(new: JudgedRelease, old: JudgedRelease) -> Verdict:
    """Drop the faults that the old release had too. List indexes are ignored, as items move."""

    def identity(fault: Fault) -> tuple[str, ...]:
        return fault.kind, *(step for step in fault.field or fault.path if isinstance(step, str))

    assert isinstance(new.verdict, Verdict)
    patterns = accepted(old.view)
    known = Counter(identity(f) for f in old.faults if not is_accepted(f.path, patterns))
    faults = []
    for fault in sorted(new.faults, key=lambda fault: fault not in old.faults):
        known[identity(fault)] -= 1
        if known[identity(fault)] < 0:
            faults.append(fault)
    return replace(new.verdict, faults=faults)
