"""What a Kptfile's pipeline says about this function."""

from __future__ import annotations

import os

from helm_inlay.krm.item import Item
from helm_inlay.model.data import Map, get
from helm_inlay.model.spec import GROUP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helm_inlay.hosts.kpt.host import KptHost


def function_configs(kptfile: Item, host: KptHost) -> list[Item | None]:
    """The config of each step that runs this function, in order."""
    steps = get(kptfile.data, ("pipeline", "mutators"))
    return [
        _config_of(step, host.directory_of(kptfile), host)
        for step in (steps if isinstance(steps, list) else [])
        if isinstance(step, dict) and "helm-inlay" in str(step.get("exec") or step.get("image"))
    ]


def _config_of(step: Map, directory: str, host: KptHost) -> Item | None:
    if step.get("configMap"):
        return Item({"kind": "ConfigMap", "data": step["configMap"]})
    if not step.get("configPath"):
        return None
    file = os.path.normpath(os.path.join(directory, step["configPath"]))
    kinds = ("HelmValues", GROUP), ("ConfigMap", "")
    items = (item for kind in kinds for item in host.package.of_kind(*kind))
    return next((item for item in items if host.file_of(item) == file), None)
