"""`helm-inlay render` prints the objects that helm-controller would apply for each release."""

from __future__ import annotations

from argparse import Namespace
from base64 import b64encode
from collections.abc import Iterator

from helm_inlay.charts.check.cluster_helm import other_helm_notes
from helm_inlay.charts.check.release_install import install_of, reason_to_leave_out
from helm_inlay.charts.check.stand_ins import stand_in_notes
from helm_inlay.charts.render.install import STAND_IN, Install
from helm_inlay.charts.render.post_render import ChartObject
from helm_inlay.cli.common.builds import builds_for
from helm_inlay.cli.common.charts import chart_jobs_for
from helm_inlay.cli.common.console import count, say
from helm_inlay.cli.common.releases import picked_releases, require_directory
from helm_inlay.cli.common.terminal import printable
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.views.release_view import ReleaseView
from helm_inlay.yamlio.dump import dump

_HIDDEN = {"data": b64encode(b"hidden").decode(), "stringData": "hidden"}


def run(arguments: Namespace) -> int:
    require_directory(arguments)
    # Someone may use a password that a chart makes up, so it must not be given out a second time.
    is_cached = not arguments.plain_secrets
    with chart_jobs_for(arguments, is_cached=is_cached) as jobs, builds_for(arguments) as builds:
        picked, coverage = picked_releases(arguments, builds)
        coverage.require_releases(arguments.directory)
        reasons = {view: reason_to_leave_out(view) for view in picked}
        views = [view for view in picked if not reasons[view]]
        installs = [install_of(view, is_upgrade=arguments.is_upgrade) for view in views]
        results = jobs.rendered(list(zip(jobs.charts(views), installs, strict=True)))
        notes = [f"{view.label} is left out: {why}" for view, why in reasons.items() if why]
        errors, secrets = list(coverage.errors), 0
        for view, install, result in zip(views, installs, results, strict=True):
            notes += _notes(view, install)
            if isinstance(result, InlayError):
                errors.append(
                    result.copy().at(scope=view.cluster, release=view.id, where=view.locate())
                )
                continue
            notes += [f"{view.label} is rendered for {each}" for each in result.assumptions]
            for one in result.objects:
                data = one.data if arguments.plain_secrets else _with_secret_hidden(one)
                secrets += data != one.data
                print(f"---\n# Release: {printable(view.label)}")
                print(f"# Source: {printable(one.template)}\n" * bool(one.template), end="")
                print(dump(data), end="")
        notes += other_helm_notes(views, jobs.helm_version)
    if secrets:
        notes.append(f"the values of {count(secrets, 'Secret')} are hidden; see --plain-secrets")
    say(map(printable, notes))
    coverage._replace(errors=errors).report()
    return int(bool(errors))


def _notes(view: ReleaseView, install: Install) -> Iterator[str]:
    yield from stand_in_notes(view, install)
    if install.post_rendering.has_stand_ins:
        yield f"{view.label} has stand-ins in its postRenderers or commonMetadata"
    if STAND_IN in install.name + install.namespace:
        yield f"{view.label} is rendered as the release {install.namespace}/{install.name}"


def _with_secret_hidden(one: ChartObject) -> Map:
    """Replace the values of a Secret, also of one in a list that a hook holds."""
    data = one.data
    if str(data.get("kind")).endswith("List") and isinstance(data.get("items"), list):
        items = (one._replace(data=item) for item in data["items"] if isinstance(item, dict))
        return {**data, "items": list(map(_with_secret_hidden, items))}
    if data.get("kind") != "Secret":
        return data
    return data | {
        field: dict.fromkeys(data[field], text) if isinstance(data[field], dict) else text
        for field, text in _HIDDEN.items()
        if data.get(field)
    }
