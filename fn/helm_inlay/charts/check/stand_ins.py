"""This says where a release, as we give it to Helm, may differ from the one in the cluster."""

from __future__ import annotations

from collections.abc import Iterator

from helm_inlay.charts.render.install import STAND_IN, Install
from helm_inlay.model.data import get, show_path, strings
from helm_inlay.views.release_view import ReleaseView


def stand_in_notes(view: ReleaseView, install: Install) -> Iterator[str]:
    """Yield a line for the stand-ins in the values, and one for each thing that they leave out."""
    trace = view.trace
    filled = [
        show_path(path)
        for path in install.unknown - install.extensible
        if any(STAND_IN in text for text in strings(get(install.values, path)))
    ]
    filled += [show_path(row.path) for row in trace.unlocated if row.unread]
    if filled:
        yield f"{view.label} has stand-ins for {', '.join(sorted(set(filled)))}"
    for path in sorted(map(show_path, install.unknown & install.extensible)):
        yield f"{view.label} may lack keys that are not known in {path or 'its values'}"
    for entry in trace.unread:
        yield f"{view.label} lacks the values of {entry.source}, which is not read"
    doubted = {(v.name, v.doubt) for row in trace.unlocated for v in row.variables if v.doubt}
    for name, holder in sorted(doubted):
        yield f"{view.label} has another ${{{name}}} if {holder} sets it"
