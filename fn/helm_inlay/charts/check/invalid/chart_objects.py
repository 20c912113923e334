"""This validates the objects of one release, and finds what the user wrote to cause each fault."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from helm_inlay.charts.check import render_failure
from helm_inlay.charts.check.invalid.cluster_schemas import ClusterSchemas
from helm_inlay.charts.check.invalid.suspects import removed, suspects
from helm_inlay.charts.check.invalid.wording import fault_of
from helm_inlay.charts.render.helm import HelmOutput
from helm_inlay.charts.render.install import STAND_IN, Fault, PostRendering
from helm_inlay.charts.render.objects import Rendering, release_objects
from helm_inlay.charts.render.post_render import ChartObject, RefusedError
from helm_inlay.charts.validate.schema import Violation
from helm_inlay.model.data import KeyPath, Map, get, to_json

# After this many suspects, halving the values finds the cause with fewer renders.
_MOST_SUSPECTS = 4


class _Found(NamedTuple):
    """This is a violation with the object that has it."""

    one: ChartObject
    violation: Violation

    @property
    def identity(self) -> tuple[str, ...]:
        """This stays equal from one render to the next, in which names and indexes may change."""
        keys = (step for step in self.violation.path if isinstance(step, str))
        return self.one.template, self.violation.problem, *keys


class ReleaseValidation:
    """This is the validation of one rendered release.

    `doubts` collects the violations that something unknown may cause.
    """

    def __init__(self, rendering: Rendering, schemas: ClusterSchemas) -> None:
        self.doubts: list[str] = []
        self._rendering = rendering
        self._install = rendering.render.install
        self._schemas = schemas
        self._found = list(self._violations(rendering.objects))
        self._counts = Counter(each.identity for each in self._found)
        self._outputs: dict[str, HelmOutput] = {}
        self._variants: dict[str, Counter[tuple[str, ...]] | None] = {}
        self._blamed: set[tuple[tuple[str, ...], KeyPath]] = set()

    def faults(self) -> list[Fault]:
        """Return one fault for each mistake, however many objects it reaches."""
        faults: dict[tuple[KeyPath | str, ...], Fault] = {}
        for found in self._found:
            if not self._shows_a_stand_in(found) and (fault := self._fault_of(found)):
                what = found.violation.problem, found.violation.path[-1:]
                faults.setdefault((fault.path, fault.field, *what), fault)
        return list(faults.values())

    def _violations(self, objects: list[ChartObject]) -> Iterator[_Found]:
        for one in objects:
            for violation in [] if one.is_test else self._schemas.violations(one.data):
                yield _Found(one, violation)

    def _shows_a_stand_in(self, found: _Found) -> bool:
        has_stand_ins = self._install.unknown or self._install.post_rendering.has_stand_ins
        value = get(found.one.data, found.violation.written)
        shown = [*found.violation.path, value if found.violation.rule == "value" else ""]
        # The release's name and namespace may hold a stand-in too.
        has_stand_ins = has_stand_ins or STAND_IN in self._install.name + self._install.namespace
        return bool(has_stand_ins) and any(isinstance(s, str) and STAND_IN in s for s in shown)

    def _fault_of(self, found: _Found) -> Fault | None:
        kind, violation, values = found.one.data["kind"], found.violation, self._install.values
        if field := self._post_rendering_step(found):
            return replace(fault_of(kind, violation, ()), field=field)
        if path := self._proved_suspect(found):
            return None if self._may_differ(path, violation) else fault_of(kind, violation, path)
        with_defaults = self._counts_with({})
        is_the_charts = with_defaults is not None and found.identity in with_defaults
        if is_the_charts and violation.rule == "unknown":
            return None
        if self._rendering.is_unsure:
            self.doubts.append(fault_of(kind, violation, ()).reason)
            return None
        if is_the_charts:
            fault = fault_of(kind, violation, ())
            return replace(fault, reason=f"{fault.reason}, as with the chart's own defaults")

        def attempt(variant: Map) -> HelmOutput:
            return HelmOutput(self._is_cured(found, self._counts_with(variant)), "")

        path = render_failure.culprit(values, lambda _: True, attempt)
        # A switch only turns on a template of the chart, whose unknown field is the chart's own.
        if violation.rule == "unknown" and (not path or isinstance(get(values, path), bool)):
            return None
        return fault_of(kind, violation, path)

    def _proved_suspect(self, found: _Found) -> KeyPath:
        """Prefer a suspect that is not blamed yet, since two lines may hold the same mistake."""
        values = self._install.values
        paths = suspects(values, found.violation, found.one.data)
        paths.sort(key=lambda path: (found.identity, path) in self._blamed)
        needed: KeyPath = ()
        for path in paths[:_MOST_SUSPECTS]:
            counts = self._counts_with(removed(values, path))
            if self._is_cured(found, counts):
                self._blamed.add((found.identity, path))
                return path
            if counts is None and path[-1:] == found.violation.written[-1:]:
                needed = needed or path  # The chart does not render without it.
        return needed

    def _may_differ(self, path: KeyPath, violation: Violation) -> bool:
        if violation.rule == "missing":
            return self._install.may_differ((*path, violation.path[-1]))
        if violation.rule == "unknown":
            return any(path[: len(each)] == each != path for each in self._install.unknown)
        return self._install.has_unknown_at(path)

    def _post_rendering_step(self, found: _Found) -> KeyPath:
        """Return the field of the HelmRelease that brings the violation in, if Helm does not."""
        steps, values = self._install.post_rendering, self._install.values
        bare = replace(steps, labels={}, annotations={})
        if bare != steps and self._is_cured(found, self._counts_with(values, bare)):
            return "spec", "commonMetadata"
        for index in reversed(range(len(steps.post_renderers))):
            fewer = replace(steps, post_renderers=steps.post_renderers[:index])
            if self._is_cured(found, self._counts_with(values, fewer)):
                return "spec", "postRenderers", index
        return ()

    def _is_cured(self, found: _Found, counts: Counter[tuple[str, ...]] | None) -> bool:
        return counts is not None and counts[found.identity] < self._counts[found.identity]

    def _counts_with(
        self, values: Map, steps: PostRendering | None = None
    ) -> Counter[tuple[str, ...]] | None:
        """Count the violations of a variant of the release. The result is None if it fails."""
        install = replace(self._install, post_rendering=steps or self._install.post_rendering)
        text, variant = to_json(values), replace(install, values=values).fingerprint
        if text not in self._outputs:
            self._outputs[text] = self._rendering.render(values)
        if variant not in self._variants:
            try:
                objects = release_objects(install, self._outputs[text])
                self._variants[variant] = Counter(f.identity for f in self._violations(objects))
            except RefusedError:
                self._variants[variant] = None
        return self._variants[variant]
