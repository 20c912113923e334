"""This module finds the directory in which kustomize looks for plugins."""

from __future__ import annotations

import os

PLUGIN_HOME = "KUSTOMIZE_PLUGIN_HOME"


def plugin_home() -> str:
    """Return the one in use. kustomize takes the first that exists, so a new one could hide it."""
    home = os.path.expanduser("~")
    config = os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
    homes = [f"{folder}/kustomize/plugin" for folder in (config, f"{home}/.config", home)]
    return os.environ.get(PLUGIN_HOME) or next(filter(os.path.isdir, homes), homes[0])
