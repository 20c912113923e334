"""`helm-inlay clusters` lists the clusters, and the Kustomizations that none of them applies."""

from __future__ import annotations

from argparse import Namespace
from typing import NamedTuple

from helm_inlay.cli.common.builds import builds_for
from helm_inlay.cli.common.console import count, say
from helm_inlay.cli.common.terminal import Terminal, print_json
from helm_inlay.files.paths import is_within
from helm_inlay.fleet.discovery.cluster_locks import before_walk
from helm_inlay.fleet.discovery.discovery import Discovery, Unreached
from helm_inlay.fleet.discovery.flux_version import Flux, flux_of
from helm_inlay.fleet.discovery.self_sync import Reason
from helm_inlay.fleet.paths.repository import check_directory
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError, RunError, UserError
from helm_inlay.views.failures import fails_without_its_base
from helm_inlay.views.selection import Request, open_repository


class _ClusterReport(NamedTuple):
    """This is what we found out about one cluster.

    `flux` is None if not even the cluster's own directory can be read. `unseen` names the paths
    that fail here without their remote bases, which Flux would fetch.
    """

    directory: str
    reason: Reason
    flux: Flux | None
    errors: list[InlayError]
    unseen: list[str]


def run(arguments: Namespace) -> int:
    check_directory(arguments.directory)
    with builds_for(arguments) as builds:
        repository = open_repository(Request(arguments.directory, [], arguments.source), builds)
        place = repository.place_of(arguments.directory)
        discovery = Discovery(repository, eager=True)
        before_walk(repository, discovery.find_directories())
        clusters = [
            _report_on(discovery, d) for d in discovery.find_directories() if is_within(d, place)
        ]
        unreached = [one for one in discovery.unreached() if is_within(one.file, place)]
    if arguments.output == "json":
        print_json(
            {
                "clusters": list(map(_as_json, clusters)),
                "unreached": [
                    {"name": o.name, "source": o.where} for o in unreached if not o.error
                ],
                "unparsed": [{"source": o.where, "error": o.error} for o in unreached if o.error],
            }
        )
    else:
        _print(clusters, unreached)
    if not clusters:
        say([f"no cluster is found at or below {arguments.directory}"])
    if errors := [error for one in clusters for error in one.errors]:
        raise RunError(errors)
    return 0


def _report_on(discovery: Discovery, directory: str) -> _ClusterReport:
    flux, errors, unseen = None, [], []
    try:
        cluster = discovery.cluster(directory)
        errors += [error for broken in cluster.broken for error in broken.errors]
        for kustomization in cluster.kustomizations:
            if fails_without_its_base(cluster, kustomization):
                unseen.append(
                    f"{kustomization.label} does not build here: {kustomization.path_build.unseen}"
                )
            else:
                errors += kustomization.find_build_errors()
        flux = flux_of(cluster)
    except UserError as failure:
        errors += failure.errors
    errors = RunError(error.copy().at(scope=directory) for error in errors).errors
    return _ClusterReport(directory, discovery.find_reasons()[directory], flux, errors, unseen)


def _as_json(found: _ClusterReport) -> Map:
    return {
        "path": found.directory,
        "reason": found.reason.text,
        "source": found.reason.where,
        "flux": found.flux and _flux_as_json(found.flux),
        "errors": list(map(str, found.errors)),
        "unseen": found.unseen,
    }


def _flux_as_json(flux: Flux) -> Map:
    return {
        "version": flux.version,
        "assumed": flux.is_assumed,
        "wanted": flux.wanted or None,
        "source": flux.where or None,
        "controllers": {
            name: {"version": one.version or None, "gates": one.gates, "setGates": one.set_gates}
            for name, one in flux.controllers.items()
        },
        "unknown": flux.doubts,
    }


def _print(clusters: list[_ClusterReport], unreached: list[Unreached]) -> None:
    terminal = Terminal()
    for found in clusters:
        terminal.line(found.directory, colour="bold")
        terminal.line(f"{found.reason.text}  {found.reason.where}", 2)
        for line in (_flux_lines(found.flux) if found.flux else []) + found.unseen:
            terminal.line(line, 2)
        if found.errors:
            terminal.line(f"{count(len(found.errors), 'error')}, listed below", 2, "red")
    sections = {
        "Reached by no cluster": [f"{o.name}  {o.where}" for o in unreached if not o.error],
        "Cannot be parsed": [f"{o.where}: {o.error}" for o in unreached if o.error],
    }
    for title, lines in sections.items():
        if lines:
            print()
            terminal.line(title, colour="bold")
        for line in lines:
            terminal.line(line, 2)


def _flux_lines(flux: Flux) -> list[str]:
    newest = f"the newest known for {flux.wanted}" if flux.wanted else "the newest known"
    assumed = f" (assumed: {newest})" if flux.is_assumed else ""
    lines = [f"Flux {flux.version}{assumed}  {flux.where}".rstrip()]
    for name, controller in flux.controllers.items():
        gates = ", ".join(f"{g}={str(on).lower()}" for g, on in controller.set_gates.items())
        if gates or controller.version:
            lines.append(f"{name} {controller.version}".rstrip() + (gates and f": {gates}"))
    return lines + [f"not known: {doubt}" for doubt in flux.doubts]
