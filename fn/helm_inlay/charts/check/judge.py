"""This judges the values of releases against one chart, with the real Helm.

A release is rendered once, with the schema check. If the schema refuses it, Helm's report gives the
faults. If a template fails, further renders find the key that causes it. Last come the keys that
have no effect.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.chart.coalesce import coalesce
from helm_inlay.charts.chart.defaults import Defaults
from helm_inlay.charts.chart.schemas import Schemas
from helm_inlay.charts.check import render_failure
from helm_inlay.charts.check.known_keys import KnownKeys
from helm_inlay.charts.check.no_effect import NoEffectSearch
from helm_inlay.charts.check.post_render_failure import judge_post_rendering
from helm_inlay.charts.check.schema_errors import schema_faults
from helm_inlay.charts.check.trials import Trials
from helm_inlay.charts.check.wrong_types import wrong_types
from helm_inlay.charts.render.capabilities import add_ons, with_stable_apis
from helm_inlay.charts.render.chart_copy import ChartCopy
from helm_inlay.charts.render.helm import Capabilities, Helm, HelmOutput, Renderer
from helm_inlay.charts.render.install import STAND_IN, Fault, Install, Verdict
from helm_inlay.charts.render.objects import Rendered, release_crds, release_objects
from helm_inlay.charts.render.post_render import RefusedError
from helm_inlay.charts.render.quoted_secrets import REFUSED_BY_SCHEMA
from helm_inlay.charts.templates.chart_reads import ChartReads
from helm_inlay.charts.templates.reads import KeysRead, overlap
from helm_inlay.charts.templates.values import CAPABILITIES
from helm_inlay.model.data import KeyPath, Map, get, merge, nest, put
from helm_inlay.model.errors import InlayError
from helm_inlay.model.once import Once

_NOT_TEXT = (int, float, list, dict)
_OLDER_KUBERNETES = ("1.33.0", "1.30.0", "1.27.0", "1.24.0")


class Judge:
    """A judge checks any number of releases against one chart. Threads may share it.

    `cluster` is what the user has said about the clusters. `parsed` holds the parsed templates that
    the judges of one command share.
    """

    def __init__(
        self,
        chart: Chart,
        helm: Helm,
        fetch: Callable[[str], bytes],
        cluster: Capabilities,
        parsed: Once | None = None,
    ) -> None:
        if chart.is_library:
            raise InlayError(f"{chart} is a library chart, which cannot be installed")
        for dependency in chart.dependencies:
            if dependency.key not in chart.subcharts:
                raise InlayError(f"the chart {chart} lacks its dependency {dependency.name}")
        self.chart = chart
        self._helm = helm
        self._cluster = cluster
        folder = helm.new_folder()
        self._schemas = Schemas(chart, folder, fetch)
        any_kubernetes = not cluster.kube_version
        self._copy = ChartCopy(
            chart, folder / "chart", self._schemas, any_kubernetes=any_kubernetes
        )
        self._defaults = Defaults(chart).values
        self._declared = [self._defaults, chart.own_values.data]
        for member, prefix, _ in chart.with_subcharts():
            self._declared.append(nest(prefix, {key: {} for key in member.subcharts}))
            if member.is_library:  # A library's templates run on the values of its parent.
                self._declared.append(nest(prefix[:-1], member.values))
        self._templates = ChartReads(chart, parsed or Once(), helm.results)
        # Istio's charts keep their defaults under one key, and merge the values into that.
        for reader, source in sorted(self._templates.log.links):
            if not source and isinstance(kept := get(self._defaults, reader), dict):
                self._declared.append(kept)

    def renderer(self, install: Install) -> Renderer:
        """Give a renderer for trials, whose cluster has every API that the chart asks about."""
        install = self._with_typed_stand_ins(install)
        asked = {*self._templates.log.api_versions, *self._cluster.api_versions}
        offered = replace(self._cluster, api_versions=tuple(sorted(asked)))
        return Renderer(self._helm, self._copy, install, offered)

    def judge(self, install: Install) -> Verdict:
        render = self.renderer(install)
        install = render.install
        merged = merge(self._defaults, install.values)
        known = KnownKeys(self._declared, self._schemas, self._templates.reads(merged))
        verdict = Verdict()
        usual = render(install.values, validate=install.validates)
        if not usual.succeeded and usual.text.startswith(REFUSED_BY_SCHEMA):
            verdict.faults += self._schema_faults(usual.text, install, merged, known)
            usual = render(install.values)
        if not usual.succeeded and not verdict.faults:
            render, usual, verdict = self._judge_failure(render, usual, merged)
        if usual.succeeded:
            calls_lookup = self._templates.log.calls_lookup
            later = judge_post_rendering(render, usual, known.reads, calls_lookup=calls_lookup)
            faults, doubt = verdict.faults + later.faults, verdict.doubt or later.doubt
            verdict = replace(later, faults=faults, doubt=doubt)
        refused = {fault.path for fault in verdict.faults if fault.kind == "schema"}
        hidden = any(map(self._templates.may_evaluate, install.extensible))
        if usual.succeeded:
            mistyped = wrong_types(render, usual, reduce(merge, self._declared[::-1]), known.reads)
            verdict.faults += [fault for fault in mistyped if fault.path not in refused]
        trials = Trials(install.values, render, usual)
        search = NoEffectSearch(self.chart, known, lambda: self._direct_reads(install), trials)
        idle = search.verdict(refused, hidden)
        if usual.succeeded or verdict.doubt:
            verdict.unjudged = idle.unjudged
        verdict.faults += idle.faults
        return verdict

    def _direct_reads(self, install: Install) -> KeysRead:
        seen = coalesce(self.chart, install.values).values

        def is_filled(path: KeyPath) -> bool:
            """A switch does not count, as its other branch is a feature and not a fallback."""
            both = get(self._defaults, path), get(seen, path)
            has_content = all(isinstance(each, dict | list | str) and each for each in both)
            return has_content and not install.may_differ(path)

        return self._templates.direct_reads(merge(self._defaults, install.values), is_filled)

    def rendered(self, install: Install) -> Rendered:
        """Give the release's objects without judging them. Raises `RefusedError`."""
        trial = self.renderer(install)
        install, with_all, asked = trial.install, trial.offered, {*trial.offered.api_versions}
        plain = with_stable_apis(self._cluster, asked)
        failures = []
        for offered in dict.fromkeys([plain, with_all, *self._other_clusters(plain)]):
            render = Renderer(self._helm, self._copy, install, offered)
            if (output := render(install.values, with_crds=install.applies_crds)).succeeded:
                break
            failures.append(output)
        else:
            raise RefusedError(f"helm template fails: {render_failure.summary(failures[0])}")
        assumptions = []
        if apis := ", ".join(add_ons(asked - {*self._cluster.api_versions})):
            has = "with" if offered == with_all else "without"
            assumptions.append(f"a cluster {has} {apis}; see --api-versions")
        if offered.kube_version != self._cluster.kube_version:
            assumptions.append(f"Kubernetes {offered.kube_version}; see --kube-version")
        if self._templates.log.calls_lookup:
            assumptions.append("a cluster in which `lookup` finds nothing")
        return Rendered(
            release_crds(install, output) + release_objects(install, output), assumptions
        )

    def _with_typed_stand_ins(self, install: Install) -> Install:
        """Replace the stand-in of an unknown value by the default, where that is not a string."""
        values = install.values
        for path in install.unknown:
            default = get(self._defaults, path)
            is_key = all(isinstance(step, str) for step in path)
            if is_key and get(values, path) == STAND_IN and isinstance(default, _NOT_TEXT):
                values = put(values, path, default)
        return replace(install, values=values)

    def _schema_faults(
        self, report: str, install: Install, merged: Map, known: KnownKeys
    ) -> list[Fault]:
        for name, error in self._schemas.missing.items():
            if name in report:
                raise error.copy()
        if "is not valid against metaschema" in report:
            raise InlayError(f"a schema of {self.chart} is not valid JSON Schema")
        faults = schema_faults(
            report, self.chart, install, merged, known, lambda p: self._may_be_off(p, install)
        )
        if faults is None:
            said = render_failure.summary(HelmOutput(False, report.partition("\n")[2]))
            raise InlayError(
                f"Helm cannot apply the schema of {self.chart}: {said}",
                remedy="use Helm 3.19 or later if yours is older",
            )
        return faults

    def _judge_failure(
        self, render: Renderer, failed: HelmOutput, merged: Map
    ) -> tuple[Renderer, HelmOutput, Verdict]:
        """A failure is a fault only if it would be the same whatever the cluster holds."""
        install = render.install
        file, line = render_failure.place_of(failed)
        found = self._templates.analysed(lambda t: t.reads_before(file, line, merged))
        log, reads = found or (self._templates.log, self._templates.reads(merged))
        needs_lookup = log.calls_lookup and (
            not found or self._templates.analysed(lambda t: t.lookup_may_reach(file, line, merged))
        )
        for offered in self._other_clusters(render.offered) if reads.reaches(CAPABILITIES) else []:
            other = replace(render, offered=offered)
            if (rendering := other(install.values)).succeeded:
                return other, rendering, Verdict()
        owners = [
            p for _, p, folder in self.chart.with_subcharts() if file.startswith(f"{folder}/")
        ]
        said = render_failure.summary(failed)
        if (
            log.asks_about_unknown_api
            or any(self._may_be_off(prefix, install) for prefix in owners)
            or any(not found or reads.overlaps(p) for p in install.unknown | install.extensible)
            or (
                needs_lookup
                and replace(render, chart=self._chart_without_lookup())(install.values) != failed
            )
        ):
            doubt = f"it fails without what only the cluster has: {said}"
            return render, failed, Verdict(doubt=doubt)
        path = render_failure.culprit(install.values, reads.reaches, render)
        return render, failed, Verdict([Fault("render", path, f"helm template fails: {said}")])

    def _chart_without_lookup(self) -> ChartCopy:
        """Give a copy of the chart that fails in another way as soon as it calls `lookup`."""
        chart = render_failure.without_lookup(self.chart)
        return ChartCopy(chart, self._helm.new_folder(), None, any_kubernetes=True)

    def _may_be_off(self, path: KeyPath, install: Install) -> bool:
        """Whether something unknown may turn off a subchart that `path` belongs to."""
        return any(
            install.may_differ(switch)
            for member, prefix, _ in self.chart.with_subcharts()
            for dependency in member.dependencies
            if len(path) > len(prefix) and overlap(path, (*prefix, dependency.key))
            for switch in dependency.switches(prefix)
        )

    def _other_clusters(self, offered: Capabilities) -> list[Capabilities]:
        """List other capabilities to try: a chart may refuse an API, or a Kubernetes too new."""
        fewer = [self._cluster] if self._cluster != offered else []
        versions = () if self._cluster.kube_version else _OLDER_KUBERNETES
        return fewer + [replace(offered, kube_version=version) for version in versions]
