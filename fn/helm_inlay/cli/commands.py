"""The command line."""

from __future__ import annotations

import argparse
from importlib import import_module
from typing import NoReturn

from helm_inlay import __version__
from helm_inlay.model.errors import InlayError

_DESCRIPTION = """\
Inline a Flux HelmRelease's values without changing what its chart sees.

With no command this is a KRM function: kustomize or kpt sends it a ResourceList on stdin."""
_EPILOG = """\
environment:
  HELM_INLAY_ROOT     the directory that files may not leave (default: the Git work tree)
  HELM_INLAY_CONTEXT  the kubeconfig context for live reads
  HELM_INLAY_TIMEOUT  seconds that a server may stay silent (default: 10)
  HELM_INLAY_CACHE    where Flux sources are cached (default: ~/.cache/helm-inlay)
  NO_COLOR            turn colour off"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InlayError(f"{message}", remedy=f"see `{self.prog} --help`")


def run_command(arguments: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if not options.command:
        parser.print_help()
        return 0
    return int(import_module(f"helm_inlay.cli.{options.command}").run(options))


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"write {text!r} as name=value")
    return name, value


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="helm-inlay",
        description=_DESCRIPTION,
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"helm-inlay {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def command(
        name: str, summary: str, *, builds: bool = True, many: bool = False
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name, help=summary, description=summary[0].upper() + summary[1:] + "."
        )
        if builds:
            sub.add_argument(
                "directory",
                metavar="DIR",
                nargs="+" if many else None,
                help="a kustomization or a kpt package",
            )
            sub.add_argument(
                "--var",
                action="append",
                default=[],
                type=_variable,
                metavar="NAME=VALUE",
                help="set a variable, over those of the specs",
            )
        return sub

    build = command("build", "render manifests that Flux can apply", many=True)
    build.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help="write a tree into this directory instead of to stdout",
    )
    build.add_argument(
        "--flux",
        action="store_true",
        help=(
            "DIR is a cluster's directory: also render every path that its Flux Kustomizations name"
        ),
    )
    build.add_argument(
        "--source",
        action="append",
        default=[],
        metavar="NAME",
        help="with --flux, a Flux source that is this repository (default: worked out)",
    )

    explain = command(
        "explain", "show each value of a release, with what set it and what it overrode"
    )
    explain.add_argument(
        "release", metavar="RELEASE", nargs="?", help="NAME or NAMESPACE/NAME (default: all)"
    )
    explain.add_argument(
        "path",
        metavar="PATH",
        nargs="?",
        help="only the values at or below this path, such as image.tag",
    )
    explain.add_argument(
        "-o",
        "--output",
        choices=["text", "json"],
        default="text",
        help="the format (default: text)",
    )

    diff = command(
        "diff", "show which values change against a Git revision; exits 1 if any do, 2 on an error"
    )
    diff.add_argument(
        "--against", default="HEAD", metavar="REV", help="the revision (default: HEAD)"
    )
    diff.add_argument(
        "-o",
        "--output",
        choices=["text", "markdown", "json"],
        default="text",
        help="the format (default: text)",
    )

    lock = command(
        "lock", "record what is read from clusters and Flux sources, so that builds repeat offline"
    )
    lock.add_argument(
        "--check",
        action="store_true",
        help="write nothing; show what has drifted, and exit 1 if anything has",
    )

    command("install", "set up kustomize's plugin directory, for kubectl kustomize", builds=False)
    command("schema", "print the JSON Schema of HelmValues", builds=False)
    return parser
