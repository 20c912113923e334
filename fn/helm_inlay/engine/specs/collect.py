"""These functions decode the specs of one run, in the order in which they apply."""

from __future__ import annotations

import os

from helm_inlay.engine.host_inputs import HostInputs
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath, same, show_path
from helm_inlay.model.errors import InlayError, RunError
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.model.spec import HelmValues, SpecBody
from helm_inlay.model.struct import Problems, decode


class Spec:
    """A spec is one validated HelmValues. Its relative paths start in `directory`."""

    def __init__(
        self, body: SpecBody, directory: str, host: HostInputs, item: Item | None = None
    ) -> None:
        self.body = body
        self.directory = directory
        self.host = host
        self.item = item
        self.is_config = False
        self.is_item = True  # This is false for a functionConfig from outside the package.
        self.label = f"HelmValues {item.name}".strip() if item else "the function's config"

    @classmethod
    def empty(cls, directory: str, host: HostInputs) -> Spec:
        return cls(SpecBody(), directory, host)

    def reaches(self, directory: str) -> bool:
        """A spec applies only below its package. The host decides for its config."""
        return self.is_config or f"{directory}/".startswith(os.path.join(self.directory, ""))

    def written_in(self) -> str:
        """Return the directory of the spec's own file, if it came as an item and the host knows."""
        return self.host.written_in(self.item) if self.item and not self.is_config else ""

    def locate(self, path: KeyPath) -> Location:
        return self.host.origins.locate(self.item, ("spec", *path)) if self.item else NOWHERE


def decode_specs(
    listed: list[tuple[Item, str]], config: Item | None, host: HostInputs
) -> list[Spec]:
    """Decode the specs among the items, each with its directory, and last the functionConfig.

    A spec that is both an item and the functionConfig counts once.
    """
    duplicates = [
        item
        for item, directory in listed
        if config and directory == host.top and is_same_spec(item, config)
    ]
    errors: list[InlayError] = []
    specs = [
        _decode(item, directory, host, errors)
        for item, directory in listed
        if item not in duplicates
    ]
    specs.append(_decode(config or Item({"kind": "ConfigMap"}), host.top, host, errors))
    specs[-1].is_config, specs[-1].is_item = True, bool(duplicates)
    if errors:
        raise RunError(errors)
    return specs


def decode_spec(item: Item, directory: str, host: HostInputs) -> Spec:
    body = decode_or_fail(HelmValues, item.data, item, (), host).spec or SpecBody()
    return Spec(body, directory, host, item)


def decode_or_fail(shape: Data, value: Data, item: Item, path: KeyPath, host: HostInputs) -> Data:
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


def is_same_spec(item: Item, config: Item) -> bool:
    return config.name in item.names and same(item.data.get("spec"), config.data.get("spec"))


def _decode(item: Item, directory: str, host: HostInputs, errors: list[InlayError]) -> Spec:
    body = SpecBody()
    if item.kind == "ConfigMap":
        body.vars = item.mapping_at("data")
        return Spec(body, directory, host)
    if item.kind != "HelmValues":
        kind = item.kind or "map without a kind"
        errors.append(InlayError(f"the functionConfig is a {kind}, not a HelmValues or ConfigMap"))
        return Spec(body, directory, host)
    try:
        return decode_spec(item, directory, host)
    except RunError as failure:
        errors += failure.errors
    return Spec(body, directory, host, item)
