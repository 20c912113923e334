"""`helm-inlay install` puts a launcher into kustomize's plugin directory."""

from __future__ import annotations

import shlex
import sys
from argparse import Namespace
from pathlib import Path

from helm_inlay.files.atomic import write_atomically
from helm_inlay.kustomize.build.plugin_home import plugin_home
from helm_inlay.model.spec import API_VERSION


def run(_: Namespace) -> int:
    plugin = Path(plugin_home(), API_VERSION, "helmvalues/HelmValues")
    # The script starts this installation. -P keeps the user's folders off Python's path.
    command = shlex.join([sys.executable, "-P", "-m", "helm_inlay", "plugin"])
    write_atomically(plugin, f'#!/bin/sh\nexec {command} "$@"\n', executable=True)
    print(f"Installed {plugin}")
    print("A HelmValues without a function annotation now runs with just --enable-alpha-plugins.")
    return 0
