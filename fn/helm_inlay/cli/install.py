"""`helm-inlay install`: kustomize's plugin-directory route."""

from __future__ import annotations

import os
import shlex
import sys
from argparse import Namespace
from pathlib import Path

from helm_inlay.cli.atomic import write_atomically
from helm_inlay.spec.types import API_VERSION

PLUGIN_HOME = "KUSTOMIZE_PLUGIN_HOME"


def run(_: Namespace) -> int:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    plugin = Path(
        os.environ.get(PLUGIN_HOME) or config / "kustomize/plugin",
        API_VERSION,
        "helmvalues/HelmValues",
    )
    write_launcher(plugin, "plugin")
    print(f"Installed {plugin}")
    print("A HelmValues without a function annotation now runs with just --enable-alpha-plugins.")
    return 0


def write_launcher(path: Path, *arguments: str) -> None:
    """A script that starts this installation. -P keeps the package's own folders off Python's path."""
    command = shlex.join([sys.executable, "-P", "-m", "helm_inlay", *arguments])
    write_atomically(path, f'#!/bin/sh\nexec {command} "$@"\n', executable=True)
