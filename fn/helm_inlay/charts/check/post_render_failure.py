"""This finds why helm-controller refuses a release that Helm itself renders."""

from __future__ import annotations

from helm_inlay.charts.check import render_failure
from helm_inlay.charts.render.helm import HelmOutput, Renderer
from helm_inlay.charts.render.install import Fault, Verdict
from helm_inlay.charts.render.objects import RenderedVerdict, Rendering, release_objects
from helm_inlay.charts.render.post_render import RefusedError
from helm_inlay.charts.templates.reads import KeysRead
from helm_inlay.model.data import Map


def judge_post_rendering(
    render: Renderer, usual: HelmOutput, reads: KeysRead, *, calls_lookup: bool
) -> Verdict:
    """`usual` is Helm's output for the release, and `reads` are the keys that the chart reads."""
    install = render.install

    def as_flux(values: Map) -> HelmOutput:
        output = render(values)
        try:
            release_objects(install, output)
        except RefusedError as error:
            return HelmOutput(False, error.reason)
        return output

    is_unsure = any(map(reads.overlaps, install.unknown | install.extensible))
    try:
        objects = release_objects(install, usual)
    except RefusedError as error:
        if is_unsure or (error.field and install.post_rendering.has_stand_ins):
            return Verdict(doubt=f"it fails without what only the cluster has: {error.reason}")
        path = () if error.field else render_failure.culprit(install.values, reads.reaches, as_flux)
        return Verdict(
            [Fault("render", path, error.reason, field=error.field, template=error.template)]
        )
    return RenderedVerdict(rendering=Rendering(render, objects, is_unsure or calls_lookup))
