"""`explain` and `render` pick releases by their arguments `DIR` and `RELEASE` in the same way."""

from __future__ import annotations

import os
from argparse import Namespace
from fnmatch import fnmatchcase

from helm_inlay.cli.common.console import say
from helm_inlay.cli.common.coverage import Coverage, request_of
from helm_inlay.cli.common.terminal import printable
from helm_inlay.fleet.paths.builds import Builds
from helm_inlay.model.errors import InlayError, suggestion
from helm_inlay.views.built_releases import BuiltReleases
from helm_inlay.views.release_view import ReleaseView
from helm_inlay.views.selection import Selection

_NAMED_RELEASES = 10


def require_directory(arguments: Namespace) -> None:
    if not os.path.exists(arguments.directory):
        example = f"{arguments.command} . {arguments.directory}"
        raise InlayError(
            "there is no such directory",
            arguments.directory,
            remedy=f"for a release of that name, write `{example}`",
        )


def picked_releases(arguments: Namespace, builds: Builds) -> tuple[list[ReleaseView], Coverage]:
    selection = Selection.of(request_of(arguments), builds)
    views, built_releases = _matching(selection, arguments.release or "*")
    clusters = sorted({view.cluster for view in views} - {""})
    return views, Coverage(len(views), clusters, built_releases.unseen, built_releases.errors)


def _matching(selection: Selection, pattern: str) -> tuple[list[ReleaseView], BuiltReleases]:
    """Return the releases that match the pattern, and the builds in which they were found."""
    namespace, _, name = pattern.rpartition("/")
    built_releases = selection.built_releases(
        None if name == "*" else lambda other: fnmatchcase(other, name)
    )
    views = [v for v in built_releases.views if fnmatchcase(v.manifest.namespace, namespace or "*")]
    is_misspelt = (
        not (views or built_releases.unreadable or built_releases.errors) and pattern != "*"
    )
    if is_misspelt and (known := selection.release_names()):
        hint = (
            f"did you mean '{built_releases.views[0].id}'?"
            if built_releases.views
            else suggestion(name, known)
        )
        say(map(printable, built_releases.unseen))
        raise InlayError(
            f"there is no HelmRelease {pattern}",
            remedy=hint or f"there are {', '.join(known[:_NAMED_RELEASES])}",
        )
    return views, built_releases
