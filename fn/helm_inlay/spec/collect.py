"""The specs of one run, in the order in which they apply."""

from __future__ import annotations

import os

from helm_inlay.data import Data, Map, Path, get, same, show_path
from helm_inlay.errors import InlayError, RunError
from helm_inlay.krm.item import LOCAL_CONFIG, Item
from helm_inlay.sources.host import Host
from helm_inlay.spec.struct import Problems, decode
from helm_inlay.spec.types import GROUP, HelmValues, SpecBody


class Spec:
    """`directory` is where its paths start. In place it applies only to releases below there."""

    def __init__(
        self, body: SpecBody, directory: str, host: Host, item: Item | None = None
    ) -> None:
        self.body = body
        self.directory = directory
        self.host = host
        self.item = item
        self.is_item = True  # false for a functionConfig from outside the package
        self.label = f"HelmValues {item.name}".strip() if item else "the function's config"

    def locate(self, path: Path) -> str:
        return self.host.origins.locate(self.item, ("spec", *path)) if self.item else ""


def collect_specs(host: Host, config: Item | None) -> list[Spec]:
    """Items in list order, then the functionConfig. Items are kept from reaching the cluster."""
    items = host.package.of_kind("HelmValues", GROUP)
    errors: list[InlayError] = []
    specs = [
        _variables(data, host.directory_of(kptfile), host)
        for kptfile, data in _nested_configs(host)
    ]
    twins = [item for item in items if config and _is_same_spec(item, config, host)]
    specs += [
        _decode(item, host.directory_of(item), host, errors) for item in items if item not in twins
    ]
    if config is None or config.kind == "ConfigMap":
        specs.append(_variables(config.mapping_at("data") if config else {}, host.top, host))
    elif config.kind == "HelmValues":
        specs.append(_decode(config, host.top, host, errors))
        specs[-1].is_item = len(twins) > 0
    else:
        errors.append(
            InlayError(
                f"the functionConfig is a {config.kind or 'map without a kind'}; it must be a HelmValues or a ConfigMap"
            )
        )
    if errors:
        raise RunError(errors)
    for item in items:
        if not host.in_place:
            item.dropped = True
        elif not item.is_local_config:
            item.annotate({LOCAL_CONFIG: "true"})
    # A subpackage is to its parent as a base is to an overlay.
    return sorted(specs, key=lambda spec: -spec.directory.count("/"))


def decode_or_fail(shape: Data, value: Data, item: Item, path: Path, host: Host) -> Data:
    """Validate a part of an item. Raises a `RunError` with everything that is wrong with it."""
    problems: Problems = []
    result = decode(shape, value, path, problems)
    if problems:
        raise RunError(
            InlayError(f"{show_path(at) or 'it'} {problem}", host.origins.locate(item, at)).at(
                layer=item.label.strip()
            )
            for at, problem in problems
        )
    return result


def function_configs(kptfile: Item, host: Host) -> list[Item | None]:
    """The config of each step in a Kptfile's pipeline that runs this function."""
    steps = get(kptfile.data, ("pipeline", "mutators"))
    configs: list[Item | None] = []
    for step in steps if isinstance(steps, list) else []:
        if isinstance(step, dict) and "helm-inlay" in str(step.get("exec") or step.get("image")):
            file = os.path.normpath(
                os.path.join(host.directory_of(kptfile), step.get("configPath") or "")
            )
            named = host.package.of_kind("ConfigMap", "") + host.package.of_kind(
                "HelmValues", GROUP
            )
            inline = step.get("configMap") and Item(
                {"kind": "ConfigMap", "data": step["configMap"]}
            )
            configs.append(
                inline or next((item for item in named if host.file_of(item) == file), None)
            )
    return configs


def _nested_configs(host: Host) -> list[tuple[Item, Map]]:
    """A parent's run sees the specs of its subpackages, so it needs their variables too."""
    return [
        (kptfile, config.mapping_at("data"))
        for kptfile in host.kptfiles
        if host.directory_of(kptfile) != host.top
        for config in function_configs(kptfile, host)
        if config and config.kind == "ConfigMap"
    ]


def _variables(data: Map, directory: str, host: Host) -> Spec:
    body = SpecBody()
    body.vars = data
    return Spec(body, directory, host)


def _is_same_spec(item: Item, config: Item, host: Host) -> bool:
    return (
        config.name in item.names
        and same(item.data.get("spec"), config.data.get("spec"))
        and (not host.in_place or host.directory_of(item) == host.top)
    )


def _decode(item: Item, directory: str, host: Host, errors: list[InlayError]) -> Spec:
    try:
        body = decode_or_fail(HelmValues, item.data, item, (), host).spec
    except RunError as failure:
        errors += failure.errors
        body = None
    return Spec(body or SpecBody(), directory, host, item)
