"""This module predicts the name and namespace that a declared ConfigMap or Secret ends with."""

from __future__ import annotations

import re
from collections.abc import Iterator

from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.inputs import KustomizeDir
from helm_inlay.kustomize.model.step_effects import (
    FLUX_KEYS,
    STANDING,
    StepEffects,
    is_plain_generator,
)
from helm_inlay.kustomize.model.steps import Step
from helm_inlay.model.data import get, to_json


class DeclaredObject:
    """A declared object is a ConfigMap or Secret that we know only from a kustomization's files.

    `step` says where it is declared, and `after` are the steps that follow.
    """

    def __init__(
        self, step: Step, kind: str, name: str, namespace: str, after: list[Step], *, is_plain: bool
    ) -> None:
        self.step = step
        self.kind = kind
        self.names = kinds.names_through(name, after)
        self.namespace = kinds.namespace_after(namespace, after)
        self.is_hashed = False
        self._after = after
        self._is_plain = is_plain

    @property
    def may_move(self) -> bool:
        """This is true if it may end elsewhere than in `namespace`, or not in the build at all."""
        effects = StepEffects([self._after]).of_object(self.kind, "", self.names[:1])
        return any(effect.what == STANDING for effect in effects) or any(
            get(step.data, ("kind",)) == "NamespaceTransformer" for step in self._after
        )

    @property
    def is_as_in_git(self) -> bool:
        """This is true if it surely ends in the build, and the cluster does not fill it in."""
        return self._is_plain and not self.may_move


def generated_in(node: KustomizeDir, after: list[Step]) -> Iterator[DeclaredObject]:
    """Yield the new objects that one use of a kustomization generates."""
    shared = node.listing.get("generatorOptions")
    for index, step in enumerate(node.generating):
        if step.creates:
            kind, name, namespace = (
                str(step.data.get(field) or "") for field in ("kind", "name", "namespace")
            )
            is_plain = is_plain_generator(step) and not re.search(FLUX_KEYS, to_json(shared))
            steps = node.steps[index + 1 :] + after
            each = DeclaredObject(step, kind, name, namespace, steps, is_plain=is_plain)
            options = shared, step.data.get("options")
            each.is_hashed = not any(get(one, ("disableNameSuffixHash",)) for one in options)
            yield each
