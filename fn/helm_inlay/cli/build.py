"""`helm-inlay build` renders manifests that Flux can apply, to stdout or into a tree."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from contextlib import ExitStack

from helm_inlay.cli.common.builds import builds_for
from helm_inlay.cli.common.console import count, say
from helm_inlay.fleet.paths.builds import Builds
from helm_inlay.fleet.paths.repository import check_directory
from helm_inlay.model.errors import InlayError, RunError
from helm_inlay.tree.render import RenderedTree, render_alone

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helm_inlay.tree.output.directory import OutputDirectory


def run(arguments: Namespace) -> int:
    directories = list(dict.fromkeys(arguments.directory))
    if arguments.source and not arguments.flux:
        raise InlayError("--source needs --flux")
    if arguments.context and not arguments.flux:
        raise InlayError("--context needs --flux", remedy="or set HELM_INLAY_CONTEXT")
    if not directories and not arguments.flux:
        raise InlayError("there is no directory to build", remedy="name one, or pass --flux")
    if arguments.output and os.path.isfile(arguments.output):
        raise InlayError(
            "-o takes a directory", arguments.output, remedy="for one file, redirect the output"
        )
    for directory in directories:
        check_directory(directory)
    output = None
    if arguments.output:
        from helm_inlay.tree.output.directory import OutputDirectory

        output = OutputDirectory(arguments.output)
    with builds_for(arguments) as builds, ExitStack() as stack:
        if arguments.flux:
            rendered = _render_clusters(directories, arguments.source, builds, output, stack)
        else:
            rendered = render_alone(directories, builds)
        if output:
            _write(rendered, output, plain_secrets=arguments.plain_secrets)
    if not output:
        sys.stdout.buffer.write(rendered.stream())
    say([*rendered.notes, *([_summary(rendered)] if arguments.flux else [])])
    return 0


def _render_clusters(
    directories: list[str],
    sources: list[str],
    builds: Builds,
    output: OutputDirectory | None,
    stack: ExitStack,
) -> RenderedTree:
    from helm_inlay.tree.layout.other_clusters import OtherClustersFiles
    from helm_inlay.tree.render_fleet import checked_clusters, render_fleet

    repository, clusters, notes = checked_clusters(directories, sources, builds)
    if not output:
        rendered = render_fleet(repository, clusters, OtherClustersFiles({}))
        rendered.notes += notes
        return rendered
    _refuse_own_source(
        output,
        [os.path.join(repository.checkout.root, c.name) for c in clusters],
        [c.name for c in clusters],
    )
    stack.enter_context(output.locked())
    removed_clusters = (
        [] if directories else [o for o in output.owners() if not repository.files.is_dir(o)]
    )
    other_clusters = output.held_by_others(
        [*removed_clusters, *(cluster.name for cluster in clusters)]
    )
    rendered = render_fleet(repository, clusters, OtherClustersFiles(other_clusters, output.root))
    rendered.files.update({owner: {} for owner in removed_clusters})
    rendered.notes += notes
    return rendered


def _write(rendered: RenderedTree, output: OutputDirectory, *, plain_secrets: bool) -> None:
    from helm_inlay.tree.plain_secrets import plain_secrets as found_in

    _refuse_own_source(output, list(rendered.sources.values()), list(rendered.sources))
    if not plain_secrets and (
        errors := [e for kustomization in rendered.kustomizations for e in found_in(kustomization)]
    ):
        raise RunError(errors)
    kept = output.write(rendered.files)
    rendered.notes += [f"{path} is no longer rendered, but is kept: it was edited" for path in kept]


def _refuse_own_source(output: OutputDirectory, sources: list[str], places: list[str]) -> None:
    """Refuse an output directory in which a rendered path would overwrite its own source."""
    for source, place in zip(sources, places, strict=True):
        if os.path.realpath(output.root / place) == os.path.realpath(source):
            raise InlayError(
                "the output would land in its own source",
                output.directory,
                remedy="choose another -o",
            )


def _summary(rendered: RenderedTree) -> str:
    releases = rendered.releases()
    return (
        f"{count(len(rendered.kustomizations), 'path')} rendered, {rendered.left} left to Flux, "
        f"{rendered.unfollowed} not followed; {count(releases[True], 'release')} wholly inline, "
        f"{releases[False]} partly"
    )
