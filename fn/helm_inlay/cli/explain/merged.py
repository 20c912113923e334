"""`explain -o yaml` prints one release's merged values, as a file for `helm --values`."""

from __future__ import annotations

from helm_inlay.charts.check.release_install import install_of
from helm_inlay.charts.check.stand_ins import stand_in_notes
from helm_inlay.cli.common.console import say
from helm_inlay.cli.common.terminal import printable
from helm_inlay.model.data import show_path
from helm_inlay.model.errors import InlayError
from helm_inlay.views.diff import concealed
from helm_inlay.views.release_view import ReleaseView
from helm_inlay.yamlio.dump import dump

_NAMED_RELEASES = 5


def print_merged_values(views: list[ReleaseView]) -> None:
    if len(views) > 1:
        named = ", ".join(view.label for view in views[:_NAMED_RELEASES])
        raise InlayError(
            f"-o yaml is for one release, and these are {len(views)}, such as {named}",
            remedy="name its cluster's directory as DIR, and the release as RELEASE",
        )
    install = install_of(views[0])
    values = concealed.conceal(install.values)
    print(dump(concealed.printable(values)), end="")
    notes = list(stand_in_notes(views[0], install))
    if hidden := sorted(show_path(path) for path, _ in concealed.concealed_parts(values)):
        notes.append(f"{views[0].label} has stand-ins for {', '.join(hidden)}, which may be secret")
    say(map(printable, notes))
