"""This module refuses YAML whose aliases expand too far, since kustomize has no such limit."""

from __future__ import annotations

import re
from collections.abc import Iterator

import yaml

from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.steps import FieldRef
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.model.errors import InlayError
from helm_inlay.model.location import Location
from helm_inlay.model.typed_fields import listed
from helm_inlay.yamlio.nodes import AliasError, compose


def alias_problems(tree: KustomizeTree) -> list[InlayError]:
    """Return an error for each file or inline text of the tree that would expand too far."""
    problems = []
    for path in _yaml_files(tree):
        if error := _refusal(tree, tree.inputs.text(path)):
            problems.append(error.moved_to(Location(tree.name(path), error.line)))
    for text, place in _inline_texts(tree):
        if error := _refusal(tree, text):
            position = tree.file_objects.position(place)
            where = (
                position.line_of_text(error.line) if position else tree.file_objects.where(place)
            )
            problems.append(error.moved_to(where) if place.file else _in_flux(error, place))
    return problems


def _yaml_files(tree: KustomizeTree) -> list[str]:
    """List the files that kustomize parses, which are all but those that a generator copies."""
    generators = tree.steps_of(kinds.GENERATOR)
    copied = {path for s in generators for path in (*s.data["files"].values(), *s.data["envs"])}
    copied -= {*tree.resources, *(step.file for step in tree.top.all_steps)}
    return [path for path in tree.top.all_paths if path not in copied]


def _inline_texts(tree: KustomizeTree) -> Iterator[tuple[str, FieldRef]]:
    yield from ((step.text, step.place) for step in tree.steps_of(kinds.PATCH) if not step.file)
    for node in tree.top.nodes:
        for field in ("generators", "transformers", "validators", "patchesStrategicMerge"):
            for index, entry in enumerate(listed(node.listing, field)):
                yield str(entry), FieldRef(node.file, (field, index))


def _in_flux(error: AliasError, place: FieldRef) -> InlayError:
    from helm_inlay.kustomize.build.locate_failure import FluxFieldError

    located = FluxFieldError(error.reason, remedy=error.remedy)
    located.field = place.path
    return located


def _refusal(tree: KustomizeTree, text: str) -> AliasError | None:
    if "*" not in text or "&" not in text:
        return None
    return tree.inputs.caches.table("alias errors").answer(text, lambda: _parsed_refusal(text))


def _parsed_refusal(text: str) -> AliasError | None:
    if set(re.findall(r"&([\w-]+)", text)).isdisjoint(re.findall(r"\*([\w-]+)", text)):
        return None
    try:
        for _ in compose(text):
            pass
    except AliasError as error:
        return error
    except yaml.YAMLError:  # kustomize will refuse this file before it expands any of it.
        pass
    return None
