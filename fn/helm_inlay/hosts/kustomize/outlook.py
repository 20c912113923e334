"""What kustomize will do after this run of the function, as far as its arguments show."""

from __future__ import annotations

import os

from helm_inlay.engine.host import root_of
from helm_inlay.hosts.kustomize import steps as kinds
from helm_inlay.hosts.kustomize.inputs import Node
from helm_inlay.hosts.kustomize.steps import Step
from helm_inlay.hosts.kustomize.tree import Tree
from helm_inlay.krm.item import FUNCTION, Item

_ANCESTORS = 5  # a launcher, a version manager's shim or a shell may stand between
_FLAGS_WITH_VALUES = ("-o", "--output", "-e", "--env", "--mount", "--load-restrictor", "--reorder")


class Outlook:
    """`futures` has the steps that follow, for each use of the function's kustomization."""

    def __init__(
        self, tree: Tree, node: Node, futures: list[list[Step]], *, runs_exec: bool
    ) -> None:
        self.tree = tree
        self.node = node
        self.futures = futures
        self.steps = list(dict.fromkeys(step for future in futures for step in future))
        self._runs_exec = runs_exec

    @property
    def has_later_run(self) -> bool:
        """Whether a run that can read this directory's files is sure to follow."""
        return all(any(map(self._can_take_over, future)) for future in self.futures)

    @property
    def is_clear(self) -> bool:
        """Whether kustomize will do no more than hash, sort and print."""
        ends = any(node.configurations or node.listing.get("vars") for node in self.tree.top.nodes)
        return not self.steps and not ends and self.node is self.tree.top

    def final_names(self, name: str) -> set[str]:
        return {kinds.names_through(name, future)[-1] for future in self.futures}

    def _can_take_over(self, step: Step) -> bool:
        if step.kind != kinds.OURS or step.generates or step.is_container:
            return False
        return self._runs_exec or FUNCTION not in Item(step.data).annotations


def find_outlook(directory: str, config: Item) -> Outlook | None:
    """None if no kustomize is to be seen above this process, as in a container."""
    command = _kustomize_command()
    if not command:
        return None
    top, words = command
    tree = Tree.at(top, root_of(top))
    here = os.path.realpath(directory).lstrip("/")
    futures, found = [], None
    for node, after in tree.top.walk():
        for step in (*node.generating, *node.transforming) if node.directory == here else ():
            is_named_so = step.kind == kinds.OURS and Item(step.data).name == config.name
            if is_named_so and not _is_other_role(step, node, config):
                found = node
                futures.append(node.steps[node.steps.index(step) + 1 :] + after)
    return Outlook(tree, found, futures, runs_exec="--enable-exec" in words) if found else None


def _is_other_role(step: Step, node: Node, config: Item) -> bool:
    """A generator and a transformer may share a name."""
    namesakes = [s for s in node.steps if s.kind == kinds.OURS and Item(s.data).name == config.name]
    return len(namesakes) > 1 and step.data.get("spec") != config.data.get("spec")


def _kustomize_command() -> tuple[str, list[str]] | None:
    """The directory that the nearest kustomize or kubectl above is building, and its arguments."""
    process = os.getppid()
    try:
        for _ in range(_ANCESTORS):
            with open(f"/proc/{process}/cmdline", "rb") as file:
                program, *words = os.fsdecode(file.read()).removesuffix("\0").split("\0")
            name = os.path.basename(program)
            verb = "build" if name.startswith("kustomize") else "kustomize"
            if name.startswith(("kustomize", "kubectl", "oc")) and verb in words:
                words = [word.removesuffix("=true") for word in words[words.index(verb) + 1 :]]
                cwd = os.readlink(f"/proc/{process}/cwd")
                return os.path.join(cwd, _directory_in(words, cwd)), words
            with open(f"/proc/{process}/stat", "rb") as file:
                process = int(file.read().rpartition(b")")[2].split()[1])
    except OSError:
        pass
    return None


def _directory_in(words: list[str], cwd: str) -> str:
    for before, word in zip(["", *words], words, strict=False):
        if before not in _FLAGS_WITH_VALUES and os.path.isdir(os.path.join(cwd, word)):
            return word
    return "."
