"""Our commands get a `Built` for a directory, whether kustomize or kpt has built it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

from helm_inlay.engine.origins import Origins
from helm_inlay.engine.run import Outcome, ReleasesError, StackedRelease
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath
from helm_inlay.model.errors import InlayError, RunError, UserError
from helm_inlay.model.once import Once
from helm_inlay.sources.lock import Lock
from helm_inlay.yamlio.dump import dump
from helm_inlay.yamlio.positions import Position

# This finds a field of the Flux Kustomization that the directory is built for.
InFlux = Callable[[KeyPath], Position | None]


class Built(ABC):
    """This holds the objects of one built directory, and runs the engine on them when asked."""

    def __init__(self, items: list[Item]) -> None:
        self.items = items
        # These locks served the reads that picked or generated releases.
        self.early_locks: list[Lock] = []
        # This is the kpt package that was rendered before kustomize built it.
        self.before: Built | None = None
        self._once = Once()

    @abstractmethod
    def run(self) -> Outcome: ...

    @abstractmethod
    def manifests(self) -> list[Item]:
        """Return the objects with their values inline."""

    @abstractmethod
    def origins(self, in_flux: InFlux | None = None) -> Origins: ...

    @cached_property
    def has_work(self) -> bool:
        """This is false if the engine would surely change nothing."""
        return True

    def run_once(self) -> Outcome:
        """Run the engine, or give the result of the earlier call. Any failure is a `RunError`."""
        try:
            return self._once.answer("outcome", self.run)
        except UserError as failure:
            raise RunError(failure.errors) from None

    def releases(self) -> tuple[list[StackedRelease], list[InlayError]]:
        """Return the releases that could be stacked, and the errors of those that could not."""
        try:
            return self._once.answer("outcome", self.run).releases, []
        except ReleasesError as failure:
            return failure.others, failure.errors
        except UserError as failure:
            raise RunError(failure.errors) from None


def as_text(items: list[Item]) -> str:
    """Print objects as kustomize does, which sorts the keys of each."""
    texts = (dump(_sorted(item.data)) if item.changed else item.text for item in items)
    return "---\n".join(texts)


def _sorted(data: Data) -> Data:
    if isinstance(data, dict):
        return {key: _sorted(data[key]) for key in sorted(data)}
    return list(map(_sorted, data)) if isinstance(data, list) else data
