"""This module defines every command's arguments and help, and starts the chosen command."""

from __future__ import annotations

import argparse
import posixpath
from importlib import import_module
from typing import NoReturn

from helm_inlay import __version__
from helm_inlay.model.errors import InlayError

_COMMANDS_WITH_A_FOLDER = ("check", "diff", "explain", "follow")
_DESCRIPTION = """\
Explain, compare and check what a Flux repository deploys, and inline a HelmRelease's values
without changing what its chart sees.

With no command this is a KRM function: kustomize or kpt sends it a ResourceList on stdin."""
_EPILOG = """\
environment:
  HELM_INLAY_ROOT     the directory that files may not leave (default: the Git work tree)
  HELM_INLAY_CONTEXT  the kubeconfig context for live reads, if one cluster is selected
  HELM_INLAY_TIMEOUT  seconds that a server may stay silent (default: 10)
  HELM_INLAY_CACHE    where sources and charts are cached (default: ~/.cache/helm-inlay)
  HELM_INLAY_MIRRORS  mirrors for charts: ADDRESS=MIRROR, with spaces between entries
  NO_COLOR            turn colour off"""


class _ArgumentParser(argparse.ArgumentParser):
    """This parser raises our own error for a bad argument, where argparse would exit."""

    def error(self, message: str) -> NoReturn:
        raise InlayError(message, remedy=f"see `{self.prog} --help`")


def run_command(arguments: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if not options.command:
        parser.print_help()
        return 0
    # Only the chosen command is imported, which keeps the start short.
    module = options.command + ".command" * (options.command in _COMMANDS_WITH_A_FOLDER)
    return int(import_module(f"helm_inlay.cli.{module}").run(options))


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"write {text!r} as name=value")
    return name, value


def _context(text: str) -> tuple[str, str]:
    cluster, _, context = text.partition("=")
    if not cluster or not context:
        raise argparse.ArgumentTypeError(f"write {text!r} as CLUSTER=NAME")
    return posixpath.normpath(cluster), context


def _add_build_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--var",
        action="append",
        default=[],
        type=_variable,
        metavar="NAME=VALUE",
        help="set one of the specs' `vars`, over their own; this does not set Flux's ${VAR}",
    )
    parser.add_argument(
        "--context",
        action="append",
        default=[],
        type=_context,
        metavar="CLUSTER=NAME",
        help="the kubeconfig context that reaches a cluster, such as clusters/prod=prod-admin",
    )
    parser.add_argument(
        "--source",
        action="append",
        default=[],
        metavar="[[KIND/]NAMESPACE/]NAME",
        help="one more Flux source that is this repository",
    )
    parser.add_argument(
        "--allow-exec",
        action="store_true",
        help="run the other functions and plugins that the checkout names",
    )


def _add_formats(parser: argparse.ArgumentParser, *others: str) -> None:
    parser.add_argument(
        "-o",
        "--output",
        choices=["text", *others],
        default="text",
        help="the format (default: text)",
    )


def _add_view_options(parser: argparse.ArgumentParser, *, is_cautious: bool = True) -> None:
    parser.add_argument(
        "directory",
        metavar="DIR",
        nargs="?",
        default=".",
        help="the releases of the clusters and paths at or below it (default: .)",
    )
    parser.add_argument(
        "--cluster",
        action="append",
        default=[],
        metavar="DIR",
        help="a cluster's directory (default: they are found)",
    )
    _add_build_options(parser)
    if is_cautious:
        _add_allow_reads(parser)


def _add_release(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "release",
        metavar="RELEASE",
        nargs="?",
        help="NAME or NAMESPACE/NAME, or a glob (default: all)",
    )


def _add_allow_reads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow-reads",
        action="store_true",
        help="make every read that a spec asks for: secrets, ignored files and remote bases too",
    )


def _add_chart_options(parser: argparse.ArgumentParser, *, renders: bool = True) -> None:
    parser.add_argument("--offline", action="store_true", help="take charts only from the cache")
    if renders:
        parser.add_argument(
            "--kube-version",
            default="",
            metavar="VERSION",
            help="the clusters' Kubernetes (default: any that the chart takes)",
        )
        parser.add_argument(
            "--api-versions",
            action="append",
            default=[],
            metavar="GROUP/VERSION",
            help="an API that the clusters have, besides those that a chart asks about",
        )


def _add_follow_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--namespace",
        action="append",
        default=[],
        help="fill the ConfigMaps of this namespace (default: of all)",
    )
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="NAMESPACE=[OTHER/]KIND[.GROUP]",
        help="let a namespace follow a kind in another one, or a cluster-scoped kind",
    )
    parser.add_argument(
        "--health", metavar="[HOST]:PORT", help="serve /healthz and /readyz at this address"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--once", action="store_true", help="make one pass, and exit 1 if any value fails"
    )
    mode.add_argument(
        "--manifests",
        nargs="?",
        const=".",
        metavar="DIR",
        help="print what installs the follower for the releases at or below DIR (default: .)",
    )
    parser.add_argument("--image", help="with --manifests, the image of helm-inlay")
    parser.add_argument(
        "--resource",
        action="append",
        default=[],
        type=_variable,
        metavar="KIND.GROUP=PLURAL",
        help="with --manifests, RBAC's name for a kind whose CRD is not in the repository",
    )
    _add_build_options(parser)
    _add_allow_reads(parser)


def _parser() -> argparse.ArgumentParser:
    parser = _ArgumentParser(
        prog="helm-inlay",
        description=_DESCRIPTION,
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"helm-inlay {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        description = summary[0].upper() + summary[1:] + "."
        return commands.add_parser(name, help=summary, description=description)

    build = command("build", "render manifests that Flux can apply")
    build.add_argument(
        "directory", metavar="DIR", nargs="*", help="a kustomization, a kpt package or manifests"
    )
    _add_build_options(build)
    build.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help="write a tree into this directory instead of to stdout",
    )
    build.add_argument(
        "--flux",
        action="store_true",
        help="DIR is a cluster's directory (default: every cluster): render all that Flux applies",
    )
    build.add_argument(
        "--plain-secrets",
        action="store_true",
        help="with -o, also write secrets that are not in the clear in Git",
    )

    explain = command(
        "explain", "show each value of a release, with what set it and what it overrode"
    )
    _add_view_options(explain)
    _add_release(explain)
    explain.add_argument(
        "path",
        metavar="PATH",
        nargs="?",
        help="only the values at or below this path, such as image.tag or controllers.*.image",
    )
    _add_formats(explain, "json", "yaml")
    explain.add_argument(
        "--charts", action="store_true", help="fetch each chart, and show its defaults too"
    )
    _add_chart_options(explain, renders=False)

    diff = command(
        "diff", "show what changes in each cluster; exits 1 if anything does, 2 on an error"
    )
    _add_view_options(diff)
    other_side = diff.add_mutually_exclusive_group()
    other_side.add_argument(
        "--between",
        nargs=2,
        metavar="CLUSTER",
        help="compare two clusters of the work tree, named by their directories",
    )
    other_side.add_argument(
        "--against",
        default="HEAD",
        metavar="REV",
        help="the revision, or with REV... its merge base with HEAD (default: HEAD)",
    )
    diff.add_argument(
        "--values", action="store_true", help="show only the releases' values and charts"
    )
    _add_formats(diff, "markdown", "json")
    diff.add_argument(
        "--charts",
        action="store_true",
        help="also show the rendered objects that change, and for a new chart the keys that stop "
        "working and the defaults that change",
    )
    _add_chart_options(diff)

    check = command(
        "check",
        "find what a chart, the API server or Flux would refuse or ignore; "
        "exits 1 if there is any, 2 on an error",
    )
    _add_view_options(check)
    earlier = check.add_mutually_exclusive_group()
    earlier.add_argument(
        "--against",
        default="",
        metavar="REV",
        help="report only what this revision, or with REV... its merge base, did not have",
    )
    earlier.add_argument(
        "--pre-commit",
        action="store_true",
        help="as pre-commit's hook, report what is new in a commit or a range, and otherwise all",
    )
    _add_formats(check, "markdown", "json", "github")
    _add_chart_options(check)

    render = command("render", "print the objects that Flux would apply for each release's chart")
    _add_view_options(render)
    _add_release(render)
    render.add_argument(
        "--is-upgrade", action="store_true", help="render an upgrade instead of an install"
    )
    render.add_argument(
        "--plain-secrets", action="store_true", help="print the values of the charts' Secrets too"
    )
    _add_chart_options(render)

    lock = command(
        "lock", "record what is read from clusters and Flux sources, so that builds repeat offline"
    )
    _add_view_options(lock, is_cautious=False)
    lock.add_argument(
        "--check",
        action="store_true",
        help="write nothing; show what has drifted, and exit 1 if anything has",
    )
    lock.add_argument(
        "--rebind",
        action="append",
        default=[],
        type=posixpath.normpath,
        metavar="CLUSTER",
        help="accept another server for this cluster or context, as after a rebuild",
    )
    _add_formats(lock, "markdown", "json")

    clusters = command(
        "clusters",
        "list the clusters, their Flux versions, and the Kustomizations that none reaches",
    )
    clusters.add_argument(
        "directory",
        metavar="DIR",
        nargs="?",
        default=".",
        help="only what is at or below it (default: .)",
    )
    _add_build_options(clusters)
    _add_allow_reads(clusters)
    _add_formats(clusters, "json")

    _add_follow_options(
        command("follow", "keep the values that have `follow: true` up to date in a cluster")
    )

    command("install", "set up kustomize's plugin directory, for kubectl kustomize")
    command("schema", "print the JSON Schema of HelmValues")
    return parser
