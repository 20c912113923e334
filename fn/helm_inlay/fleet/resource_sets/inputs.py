"""This combines a ResourceSet's own inputs with those of its providers, as flux-operator does.

With the inputs a and b, and a provider that exports c, the strategy Flatten runs each template for
a, for b and for c. Permute runs it for a with c, and for b with c.
"""

from __future__ import annotations

import itertools
import math
import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from helm_inlay.fleet.resource_sets.input_providers import OPERATOR_GROUP, PROVIDER, Provider
from helm_inlay.fleet.resource_sets.template import UnknownText
from helm_inlay.fleet.resource_sets.template_functions import Int64, NotFollowedError
from helm_inlay.krm.selectors import Selector
from helm_inlay.model.data import Data, Map, get
from helm_inlay.model.errors import InlayError
from helm_inlay.model.once import Once
from helm_inlay.model.typed_fields import listed

_VERSION = f"{OPERATOR_GROUP}/v1"
_MOST_PERMUTATIONS = 10_000
_OPERATORS = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
_ID = UnknownText("inputs.id comes from the UID that the cluster gives the provider")


class SetContext(NamedTuple):
    """The context has what the expansion of a ResourceSet needs besides its spec.

    `providers` are those of its namespace, and `parsed_templates` is a cache that a run shares.
    """

    name: str
    namespace: str
    providers: Sequence[Provider]
    parsed_templates: Once


def inputs_of(spec: Map, context: SetContext) -> list[Map | None]:
    """Return one entry for each time that the operator runs a template. None means no input."""
    if not all(isinstance(spec.get(name), list | None) for name in ("inputs", "inputsFrom")):
        raise NotFollowedError("its inputs or inputsFrom are not a list")
    own = [_input(one, "ResourceSet", context.name, context) for one in listed(spec, "inputs")]
    groups = [(context.name, own)]
    for provider in _providers(listed(spec, "inputsFrom"), context.providers):
        exported = _input(provider.shown.data, PROVIDER, provider.name, context)
        groups.append((provider.name, [{**exported, "id": _ID}]))
    strategy = get(spec, ("inputStrategy", "name")) or "Flatten"
    combined: list[Map | None]
    if strategy == "Flatten":
        combined = [one for _, inputs in groups for one in inputs]
    elif strategy == "Permute":
        keeps_empty = get(spec, ("inputStrategy", "includeEmptyProviders"))
        combined = _permuted([group for group in groups if group[1] or keeps_empty])
    else:
        raise NotFollowedError("its inputStrategy is neither Flatten nor Permute")
    return combined if combined or spec.get("inputsFrom") else [None]


def has_selector(spec: Map) -> bool:
    return any(not get(ref, ("name",)) for ref in listed(spec, "inputsFrom"))


def _providers(refs: list[Data], known: Sequence[Provider]) -> list[Provider]:
    """Find the providers that `inputsFrom` selects, each once and in the order of their names."""
    chosen: dict[str, Provider] = {}
    for ref in refs:
        if (get(ref, ("kind",)) or PROVIDER) != PROVIDER:
            raise NotFollowedError(f"its inputsFrom names another kind than {PROVIDER}")
        if name := get(ref, ("name",)):
            names = {str(name)}
        else:
            selector = _selector(get(ref, ("selector",)))
            names = {one.name for one in known if selector.matches(one.labels)}
        for name in sorted(names):
            found = [one for one in known if one.name == name]
            if not found:
                raise NotFollowedError(f"its input provider {name} is not in this repository")
            if problem := next((one.problem for one in found if one.problem), ""):
                raise NotFollowedError(f"its input provider {name} {problem}")
            if any((one.shown, one.labels) != (found[0].shown, found[0].labels) for one in found):
                raise NotFollowedError(f"more than one path declares its input provider {name}")
            chosen[name] = found[0]
    return [chosen[name] for name in sorted(chosen)]


def _selector(written: Data) -> Selector:
    try:
        terms = [f"{key}={value}" for key, value in (written.get("matchLabels") or {}).items()]
        for one in written.get("matchExpressions") or ():
            values = ",".join(one.get("values") or ())
            terms.append(_OPERATORS[one["operator"]].format(one["key"], values))
        if written.keys() <= {"matchLabels", "matchExpressions"}:
            return Selector(",".join(terms))
    except (AttributeError, LookupError, TypeError, InlayError):
        pass
    raise NotFollowedError("an entry of its inputsFrom has neither a name nor a valid selector")


def _input(written: Data, kind: str, name: str, context: SetContext) -> Map:
    if not isinstance(written, dict):
        raise NotFollowedError(f"an input of {kind} {name} is not a map")
    # The API server may drop a null here, and the operator cannot read one that stays.
    values = {
        key: UnknownText(f"inputs.{key} is null") if value is None else _as_go_reads(value)
        for key, value in written.items()
    }
    namespace = context.namespace or UnknownText("the set has no namespace")
    provider = {"apiVersion": _VERSION, "kind": kind, "name": name, "namespace": namespace}
    return {**values, "provider": provider}


def _as_go_reads(value: Data) -> Data:
    if isinstance(value, dict):
        return {key: _as_go_reads(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_as_go_reads, value))
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    if not abs(value) <= 2**53:
        return UnknownText("an input is a number that is too large to be exact")
    return Int64(value) if value == int(value) else value


def _permuted(groups: list[tuple[str, list[Map]]]) -> list[Map | None]:
    """List every choice of one input from each group. An input stands under its group's name."""
    if math.prod(len(inputs) for _, inputs in groups) > _MOST_PERMUTATIONS:
        raise NotFollowedError("it has more permutations than the operator allows")
    keys = [re.sub(r"[^a-z0-9]+", "_", name).strip("_") for name, _ in groups]
    permutations: list[Map | None] = []
    for choice in itertools.product(*(enumerate(inputs) for _, inputs in groups)) if groups else ():
        chosen = list(zip(keys, choice, strict=True))
        path = "/".join(f"{key}={index}" for key, (index, _) in chosen)
        inputs = {key: one for key, (_, one) in chosen}
        permutations.append({**inputs, "id": str(zlib.adler32(path.encode()))})
    return permutations
