"""This module finds the steps of a Kptfile's pipeline that run this function."""

from __future__ import annotations

import os

from helm_inlay.kpt.package_host import PackageHost
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Map, get
from helm_inlay.model.spec import GROUP

NAME = "helm-inlay"


def is_ours(step: Map) -> bool:
    """Say whether a step is this function and nothing more, so that we can run in its place."""
    if step.get("image"):
        # What follows the last slash is `NAME:TAG@DIGEST`.
        last = str(step["image"]).partition("@")[0].rpartition("/")[2]
        return not step.get("exec") and last.partition(":")[0] == NAME
    return _programs(step) == [NAME]


def _programs(step: Map) -> list[str]:
    command = str(step.get("exec") or "")
    words = command.split()
    if any(char in command for char in "'\"\\"):
        import shlex

        try:
            words = shlex.split(command)
        except ValueError:
            return []
    return [os.path.basename(word) for word in words]


def function_configs(kptfile: Item, host: PackageHost) -> list[Item | None]:
    """Return the config of each step that runs this function, even through a wrapper, in order."""
    steps = get(kptfile.data, ("pipeline", "mutators"))
    return [
        _config_of(step, host.directory_of(kptfile), host)
        for step in (steps if isinstance(steps, list) else [])
        if isinstance(step, dict) and (is_ours(step) or NAME in _programs(step))
    ]


def _config_of(step: Map, directory: str, host: PackageHost) -> Item | None:
    if step.get("configMap"):
        return Item({"kind": "ConfigMap", "data": step["configMap"]})
    if not step.get("configPath"):
        return None
    file = os.path.normpath(os.path.join(directory, step["configPath"]))
    kinds = ("HelmValues", GROUP), ("ConfigMap", "")
    items = (item for kind in kinds for item in host.package.of_kind(*kind))
    return next((item for item in items if host.file_of(item) == file), None)
