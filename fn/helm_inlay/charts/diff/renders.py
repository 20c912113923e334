"""This renders releases into a form in which two renders can be compared."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.check.chart_jobs import ChartJobs
from helm_inlay.charts.diff.noise import without_random
from helm_inlay.charts.render.helm import is_crd_file
from helm_inlay.charts.render.install import Install
from helm_inlay.charts.render.objects import Rendered
from helm_inlay.charts.render.post_render import ChartObject, RefusedError
from helm_inlay.krm.item import Item
from helm_inlay.model.errors import InlayError
from helm_inlay.views.diff.object_change import ObjectId

Case = tuple[Chart, Install]


class Render(NamedTuple):
    """A render has a release's objects by their identity, with all that is random masked."""

    objects: dict[ObjectId, ChartObject]
    assumptions: Sequence[str] = ()
    has_random: bool = False

    @property
    def templated(self) -> dict[ObjectId, ChartObject]:
        return {key: one for key, one in self.objects.items() if not is_crd_file(one.template)}


def renders(
    cases: Sequence[Case], jobs: ChartJobs, twice: Sequence[bool] | None = None
) -> list[Render | InlayError]:
    """Render each case twice, to see what is random, unless `twice` says that nothing is."""
    first = jobs.rendered(cases)
    again = [n for n, one in enumerate(first) if isinstance(one, Rendered)]
    again = [n for n in again if twice is None or twice[n]]
    if any(jobs.may_read_the_clock(*cases[n]) for n in again):
        time.sleep(1)  # A timestamp must differ between the two renders.
    second = dict(zip(again, jobs.rendered([cases[n] for n in again], attempt=2), strict=True))
    return [_joined(one, second.get(n, one), cases[n][1]) for n, one in enumerate(first)]


def _joined(
    first: Rendered | InlayError, second: Rendered | InlayError, install: Install
) -> Render | InlayError:
    if isinstance(first, InlayError):
        return first
    if isinstance(second, InlayError):
        return second
    if [one.template for one in first.objects] != [one.template for one in second.objects]:
        return RefusedError("the chart renders other objects each time")
    objects: dict[ObjectId, ChartObject] = {}
    for one, other in zip(_in_order(first), _in_order(second), strict=True):
        masked = one._replace(data=without_random(one.data, other.data))
        key = ObjectId.of(Item(masked.data))
        # Helm puts an object that names no namespace into the release's.
        key = key._replace(namespace=key.namespace or install.namespace)
        # Two hooks may have one name, as Helm deletes the first before it creates the second.
        while key in objects:
            key = key._replace(name=f"{key.name} (again)")
        objects[key] = masked
    return Render(objects, first.assumptions, _in_order(first) != _in_order(second))


def _in_order(rendered: Rendered) -> list[ChartObject]:
    """A template that ranges over `keys` writes its objects in another order each time."""
    return sorted(rendered.objects, key=lambda one: (one.template, ObjectId.of(Item(one.data))))
