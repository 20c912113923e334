"""This expands a ResourceSet into the objects that flux-operator makes, as far as Git tells.

The operator runs each template once for each input. If we cannot be sure of a template's objects,
we make none of them, and list the template as not followed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from helm_inlay.fleet.resource_sets.input_providers import OPERATOR_GROUP
from helm_inlay.fleet.resource_sets.inputs import SetContext, has_selector, inputs_of
from helm_inlay.fleet.resource_sets.template import Placeholders, is_fixed, run
from helm_inlay.fleet.resource_sets.template_functions import NotFollowedError
from helm_inlay.model.data import Data, KeyPath, Map, get, strings
from helm_inlay.model.flux_fields import why_not_understood
from helm_inlay.model.once import Once
from helm_inlay.model.typed_fields import listed, text_at

_FILLED_IN_THE_CLUSTER = ("copyFrom", "convertKubeConfigFrom")
_IDENTITY = (("kind",), ("metadata", "namespace"), ("metadata", "name"))
_SELECTED = "its selector may also match input providers that only the cluster has"


@dataclass
class MadeObject:
    """A made object is the result of a template, before the ResourceSet's `commonMetadata`.

    `is_applied` is false if the operator drops it, as a duplicate or because it is disabled.
    """

    template: KeyPath  # This is a path in the spec, such as ("resources", 0).
    input: int  # This is the index among the combined inputs, or 0 if there are none.
    document: int  # This is its index among the objects that the template makes of this input.
    data: Map
    is_applied: bool = True

    @property
    def origin(self) -> tuple[KeyPath, int, int]:
        return self.template, self.input, self.document

    @property
    def is_of_text(self) -> bool:
        return self.template[-1] == "resourcesTemplate"


@dataclass
class Expansion:
    """An expansion has the objects that a ResourceSet makes.

    `unfollowed` has each template that may make further objects, with the reason.
    """

    made: list[MadeObject] = field(default_factory=list)
    unfollowed: list[tuple[Map | str, str]] = field(default_factory=list)


def expand(spec: Map, context: SetContext, placeholders: Placeholders) -> Expansion:
    """A template is followed for all of its inputs or for none."""
    steps: dict[KeyPath, Data] = {("steps", n): s for n, s in enumerate(listed(spec, "steps"))}
    if reason := _why_not_followed(spec):
        return _not_followed(spec, reason)
    expansion = Expansion()
    of_earlier_steps: set[tuple[str, ...]] = set()
    for path, step in (steps or {(): spec}).items():
        part = _expand_step(dict(_templates(step, path)), spec, context, placeholders)
        identities = {_identity(one.data) for one in part.made if one.is_applied}
        if identities & of_earlier_steps:
            return _not_followed(spec, "the operator refuses an object that two steps make")
        of_earlier_steps |= identities
        expansion.made += part.made
        expansion.unfollowed += part.unfollowed
    return expansion


def _why_not_followed(spec: Map) -> str:
    if unknown := why_not_understood("ResourceSet", spec):
        return f"it has {unknown}"
    steps = spec.get("steps")
    if steps and (spec.get("resources") or spec.get("resourcesTemplate")):
        return "the operator refuses resources beside steps"
    if steps and not (isinstance(steps, list) and all(any(_templates(s, ())) for s in steps)):
        return "one of its steps has no resources"
    return ""


def _not_followed(spec: Map, reason: str) -> Expansion:
    steps = (spec, *listed(spec, "steps"))
    templates = [template for step in steps for _, template in _templates(step, ())]
    return Expansion([], [(_shown(template), reason) for template in templates or [""]])


def _templates(step: Data, path: KeyPath) -> Iterator[tuple[KeyPath, Data]]:
    """Yield the templates of a step, or of a spec without steps, in order of precedence."""
    resources = get(step, ("resources",)) or []
    for number, template in enumerate(resources if isinstance(resources, list) else [resources]):
        yield (*path, "resources", number), template
    if text := get(step, ("resourcesTemplate",)):
        yield (*path, "resourcesTemplate"), text


def _expand_step(
    templates: dict[KeyPath, Data], spec: Map, context: SetContext, placeholders: Placeholders
) -> Expansion:
    expansion = Expansion()
    seen: set[tuple[str, ...]] = set()
    skipped: list[Data] = []
    for path, template in templates.items():
        try:
            inputs = _inputs_for(template, spec, context)
            made = list(_made(path, template, inputs, placeholders, context.parsed_templates))
            for one in made:
                _check(one.data, spec)
                if any(_may_make(earlier, one.data) for earlier in skipped):
                    raise NotFollowedError("an earlier template may make the same object")
        except NotFollowedError as error:
            skipped.append(template)
            expansion.unfollowed.append((_shown(template), error.reason))
            continue
        for one in made:
            # Without inputs, the operator takes every entry of `resources` as it is.
            if one.is_of_text or inputs != [None]:
                is_disabled = _annotation(one.data, "reconcile") == "disabled"
                one.is_applied = not is_disabled and _identity(one.data) not in seen
            if one.is_applied:
                seen.add(_identity(one.data))
        expansion.made += made
        if has_selector(spec) and not (made and is_fixed(template)):
            expansion.unfollowed.append((_shown(template), _SELECTED))
    return expansion


def _inputs_for(template: Data, spec: Map, context: SetContext) -> list[Map | None]:
    try:
        return inputs_of(spec, context)
    except NotFollowedError:
        # Whatever the providers export, the set's own inputs are sure to make a fixed object.
        is_flat = (get(spec, ("inputStrategy", "name")) or "Flatten") == "Flatten"
        if is_fixed(template) and is_flat and spec.get("inputs"):
            return [{}]
        raise


def _made(
    path: KeyPath,
    template: Data,
    inputs: list[Map | None],
    placeholders: Placeholders,
    parsed: Once,
) -> Iterator[MadeObject]:
    is_text = path[-1] == "resourcesTemplate"
    if not isinstance(template, str if is_text else dict):
        raise NotFollowedError("a template is not of the type that the operator wants")
    for index, documents in enumerate(run(template, inputs, placeholders, parsed)):
        objects = _objects_among(documents) if is_text else documents
        if not is_text and len(objects) != 1:
            raise NotFollowedError("an entry of resources makes several documents")
        yield from (MadeObject(path, index, number, data) for number, data in enumerate(objects))


def _objects_among(documents: list[Data]) -> list[Data]:
    """The operator unwraps a list, and passes over empty documents and kustomize's own."""
    objects = []
    for document in documents:
        is_kustomizes = text_at(document, ("apiVersion",)).startswith("kustomize.config.k8s.io/")
        if text_at(document, ("kind",)) and isinstance(document.get("items"), list):
            objects += document["items"]
        elif document is not None and not (
            is_kustomizes and text_at(document, ("kind",)).lower() == "kustomization"
        ):
            objects.append(document)
    return objects


def _check(data: Data, spec: Map) -> None:
    if not all(text_at(data, path) for path in (("apiVersion",), ("kind",), _IDENTITY[2])):
        raise NotFollowedError("it lacks an apiVersion, a kind or a name that is text")
    common = {"metadata": spec.get("commonMetadata")}
    if any(_annotation(one, name) for one in (data, common) for name in _FILLED_IN_THE_CLUSTER):
        raise NotFollowedError("the operator copies its data from the cluster")
    in_values = strings(get(data, ("spec", "values")))
    if data["kind"] == "HelmRelease" and f"{OPERATOR_GROUP}/checksumFrom" in in_values:
        raise NotFollowedError("the operator adds a checksum to its values")


def _identity(data: Map) -> tuple[str, ...]:
    return data["apiVersion"].rpartition("/")[0], *(text_at(data, path) for path in _IDENTITY)


def _may_make(template: Data, data: Map) -> bool:
    """Whether a template that is not followed may make an object with this kind and name.

    Of two such objects the operator takes the first, even if we cannot tell what that one holds.
    """
    if not text_at(template, ("kind",)):
        return False
    is_open = isinstance(template.get("metadata"), str)
    for path in _IDENTITY[:1] if is_open else _IDENTITY:
        pattern, text = text_at(template, path), text_at(data, path)
        start, opening, rest = pattern.partition("<<")
        end = rest.rpartition(">>")[2]
        fits = text.startswith(start.strip()) and text.endswith(end.strip())
        if not (fits if opening else text == pattern):
            return False
    return True


def _annotation(data: Map, name: str) -> str:
    return text_at(data, ("metadata", "annotations", f"{OPERATOR_GROUP}/{name}"))


def _shown(template: Data) -> Map | str:
    return template if isinstance(template, dict) else str(template)
