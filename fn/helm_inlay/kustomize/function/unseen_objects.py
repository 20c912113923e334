"""This module reads from their files the objects that one run of the function is not shown."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from helm_inlay.kustomize.function.later_steps import LaterSteps
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.declared_objects import DeclaredObject, generated_in
from helm_inlay.kustomize.model.inputs import KustomizeDir
from helm_inlay.kustomize.model.steps import FieldRef, Step
from helm_inlay.model.data import Map, to_json
from helm_inlay.model.spec import DATA_KINDS


class UnseenObjects:
    """These are the objects of the rest of the build, such as an overlay's or another base's."""

    def __init__(self, later_steps: LaterSteps) -> None:
        self.later_steps = later_steps
        self.tree = later_steps.tree
        # A generator is shown nothing. A component is also shown the objects of the kustomization
        # that uses it, but the callers look among the items first.
        self._seen = set() if later_steps.generates else set(later_steps.node.nodes)
        self._unseen = [node for node in self.tree.top.nodes if node not in self._seen]

    def declared(self, kind: str, name: str, namespace: str) -> list[DeclaredObject]:
        """Return the objects that a reference may mean, for a release that ends in `namespace`."""
        found = self._by_name.get((kind, name), [])
        return [e for e in found if not namespace or e.namespace in ("", namespace) or e.may_move]

    @cached_property
    def unknown_source(self) -> Step | None:
        """This is a remote base, a chart or someone else's generator, which may add any object."""
        for node in self._unseen:
            if node.remote or node.listing.get("helmCharts"):
                return _declaration(node, node.file)
            for step in node.generating:
                if step.kind == kinds.FOREIGN:
                    return step
        return None

    @cached_property
    def specs(self) -> list[Map]:
        """These are the specs under `resources:`, which a later run will apply."""
        files = (file for node in self._unseen for file in node.resources)
        return [
            each.item.data
            for file in files
            for each in self.tree.file_objects.of(file, "HelmValues")
        ]

    def naming(self, name: str, besides: Sequence[Step] = ()) -> Step | None:
        """Find a file or a step, other than those in `besides`, that may mention this name."""
        mentions = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])").search
        apart = self._with_their_own(name)
        for node in (node for node in self._unseen if node not in apart):
            for file in node.resources:
                if mentions(self.tree.inputs.text(file)):
                    return _declaration(node, file)
            for step in (step for step in node.transforming if step not in besides):
                content = [step.target, step.documents] if step.kind == kinds.PATCH else step.data
                if mentions(to_json(content)):
                    return step
            if node.remote or node.unread or mentions(to_json(node.listing.get("vars"))):
                return _declaration(node, node.file)
        return None

    def _with_their_own(self, name: str) -> set[KustomizeDir]:
        """Return the other bases that generate an object of this name, and so mean their own."""
        return {
            below
            for node in self._unseen
            if any(step.creates and step.data.get("name") == name for step in node.generating)
            if self.later_steps.node not in node.nodes
            for below in node.nodes
        }

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], list[DeclaredObject]]:
        found: dict[tuple[str, str], list[DeclaredObject]] = {}
        for node, after in self.tree.top.walk():
            if node not in self._seen:
                for each in (*generated_in(node, after), *self._written_in(node, after)):
                    for name in set(each.names):
                        found.setdefault((each.kind, name), []).append(each)
        return found

    def _written_in(self, node: KustomizeDir, after: list[Step]) -> Iterator[DeclaredObject]:
        for file in node.resources:
            step, steps = _declaration(node, file), node.steps + after
            for item in (
                w.item for kind in DATA_KINDS for w in self.tree.file_objects.of(file, kind)
            ):
                is_plain = not (item.may_be_filled or item.is_local_config)
                yield DeclaredObject(
                    step, item.kind, item.name, item.namespace, steps, is_plain=is_plain
                )


def _declaration(node: KustomizeDir, file: str) -> Step:
    """Make a step that only stands for a file, so that a message can point there."""
    return Step(kinds.GENERATOR, {}, FieldRef(file), node.directory)
