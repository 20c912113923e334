"""This module finds the steps that kustomize will take after this run of the function.

kustomize does not tell a function. We read the directory from its command line, and the steps from
the kustomizations there.
"""

from __future__ import annotations

import os

from helm_inlay.files.root import root_of
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.function.parent_process import kustomize_command
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.inputs import KustomizeDir
from helm_inlay.kustomize.model.steps import Step
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.model.data import same


class LaterSteps:
    """This class holds the steps that follow our run, which `node` lists as one of `listings`.

    A base may be included several times, and we cannot tell which use is being built. So
    `step_lists` has one list of steps for each use and each listing.
    """

    def __init__(
        self, tree: KustomizeTree, node: KustomizeDir, listings: list[Step], *, runs_exec: bool
    ) -> None:
        self.tree = tree
        self.node = node
        self.generates = any(step.generates for step in listings)
        unread = _unread_steps(tree, node)
        self.step_lists = [
            node.steps[node.steps.index(step) + 1 :] + after + unread
            for used, after in tree.top.walk()
            if used is node
            for step in listings
        ]
        self._runs_exec = runs_exec

    @property
    def has_later_run(self) -> bool:
        """This is true if a run that can read this directory's files is sure to follow."""
        return all(any(map(self._can_take_over, steps)) for steps in self.step_lists)

    @property
    def is_last_step(self) -> bool:
        """This is true if we see every object, and kustomize will only hash, sort and print."""
        top = self.tree.top
        if self.node is not top or self.generates or any(self.step_lists):
            return False
        return not any(node.configurations or node.listing.get("vars") for node in top.nodes)

    def final_names(self, name: str) -> set[str]:
        return {kinds.names_through(name, steps)[-1] for steps in self.step_lists}

    def _can_take_over(self, step: Step) -> bool:
        if step.kind != kinds.OURS or step.generates or step.is_container:
            return False
        return self._runs_exec or not step.function


def find_later_steps(directory: str, config: Item) -> LaterSteps | None:
    """Return None if the steps cannot be known, as in a container or in a remote base."""
    command = kustomize_command()
    if not command:
        return None
    tree = KustomizeTree.at(command.directory, root_of(command.directory))
    here = os.path.realpath(directory).lstrip("/")
    node = next((node for node in tree.top.nodes if node.directory == here), None)
    listings = _listings_of(config, node) if node else []
    return (
        LaterSteps(tree, node, listings, runs_exec=command.runs_exec) if node and listings else None
    )


def _unread_steps(tree: KustomizeTree, node: KustomizeDir) -> list[Step]:
    """Make a step that may do anything for each entry above `node` that we could not read.

    A remote component is such an entry.
    """
    if not any(other.unread for other in tree.top.nodes):
        return []
    above = [other for other in tree.top.nodes if other is not node and node in other.nodes]
    above += [below for other in above for part in other.components for below in part.nodes]
    return [Step(kinds.UNREAD, {}, place, n.directory) for n in above for place in n.unread]


def _listings_of(config: Item, node: KustomizeDir) -> list[Step]:
    """Find the steps that may be this run. Two specs of one kustomization may share a name."""
    ours = [step for step in (*node.generating, *node.transforming) if step.kind == kinds.OURS]
    named = [step for step in ours if Item(step.data).name == config.name]
    return [step for step in named if same(step.data.get("spec"), config.data.get("spec"))] or named
