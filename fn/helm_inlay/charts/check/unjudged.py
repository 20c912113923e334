"""This words the notes on the keys that may be mistakes, though `check` cannot tell."""

from __future__ import annotations

from helm_inlay.charts.check.findings import JudgedRelease
from helm_inlay.charts.check.release_install import accepted, is_accepted
from helm_inlay.charts.render.install import Verdict
from helm_inlay.model.data import show_path


def unjudged_notes(judged: JudgedRelease) -> list[str]:
    """Return one note for each reason. It names no cluster, so that clusters can share it."""
    view, verdict = judged.view, judged.verdict
    by_reason: dict[str, list[str]] = {}
    for path, reason in verdict.unjudged.items() if isinstance(verdict, Verdict) else ():
        if not is_accepted(path, accepted(view)):
            by_reason.setdefault(reason, []).append(show_path(path))
    return [
        f"whether the chart of {view.id} reads {', '.join(keys)}: {reason}"
        for reason, keys in by_reason.items()
    ]
