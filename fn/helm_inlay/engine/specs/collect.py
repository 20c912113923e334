"""The specs of one run, in the order in which they apply."""

from __future__ import annotations

import os

from helm_inlay.engine.host import Host
from helm_inlay.hosts.kpt.kptfile import function_configs
from helm_inlay.krm.item import LOCAL_CONFIG, Item
from helm_inlay.model.data import Data, KeyPath, same, show_path
from helm_inlay.model.errors import InlayError, RunError
from helm_inlay.model.spec import GROUP, HelmValues, SpecBody
from helm_inlay.model.struct import Problems, decode


class Spec:
    """`directory` is where its paths start."""

    def __init__(
        self, body: SpecBody, directory: str, host: Host, item: Item | None = None
    ) -> None:
        self.body = body
        self.directory = directory
        self.host = host
        self.item = item
        self.is_config = False
        self.is_item = True  # false for a functionConfig from outside the package
        self.label = f"HelmValues {item.name}".strip() if item else "the function's config"

    def reaches(self, directory: str) -> bool:
        """In place, a spec applies only below its package. The host decides for its config."""
        return self.is_config or f"{directory}/".startswith(os.path.join(self.directory, ""))

    def locate(self, path: KeyPath) -> str:
        return self.host.origins.locate(self.item, ("spec", *path)) if self.item else ""


def collect_specs(host: Host, config: Item | None) -> list[Spec]:
    """Items in list order, then the functionConfig. Items are kept from reaching the cluster."""
    items = host.package.of_kind("HelmValues", GROUP)
    twins = [item for item in items if config and _is_same_spec(item, config, host)]
    # A parent's run sees its subpackages' specs, and must apply them as their own steps did.
    steps = [
        (step, host.directory_of(kptfile))
        for kptfile in host.kptfiles
        for step in function_configs(kptfile, host)
        if step
    ]
    last = {step for step, _ in steps}
    listed = [(item, host.directory_of(item)) for item in items if item not in last] + steps
    errors: list[InlayError] = []
    specs = [
        _decode(item, directory, host, errors)
        for item, directory in dict.fromkeys(listed)
        if item not in twins
    ]
    specs.append(_decode(config or Item({"kind": "ConfigMap"}), host.top, host, errors))
    specs[-1].is_config, specs[-1].is_item = True, bool(twins)
    if errors:
        raise RunError(errors)
    for item in items:
        if not host.in_place:
            item.dropped = True
        elif not item.is_local_config:
            item.annotate({LOCAL_CONFIG: "true"})
    # A subpackage is to its parent as a base is to an overlay.
    return sorted(specs, key=lambda spec: (spec.is_config, -spec.directory.count("/")))


def decode_or_fail(shape: Data, value: Data, item: Item, path: KeyPath, host: Host) -> Data:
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


def _is_same_spec(item: Item, config: Item, host: Host) -> bool:
    return (
        config.name in item.names
        and same(item.data.get("spec"), config.data.get("spec"))
        and (not host.in_place or host.directory_of(item) == host.top)
    )


def _decode(item: Item, directory: str, host: Host, errors: list[InlayError]) -> Spec:
    body = SpecBody()
    if item.kind == "ConfigMap":
        body.vars = item.mapping_at("data")
        return Spec(body, directory, host)
    if item.kind != "HelmValues":
        kind = item.kind or "map without a kind"
        errors.append(InlayError(f"the functionConfig is a {kind}, not a HelmValues or ConfigMap"))
        return Spec(body, directory, host)
    try:
        body = decode_or_fail(HelmValues, item.data, item, (), host).spec or body
    except RunError as failure:
        errors += failure.errors
    return Spec(body, directory, host, item)
