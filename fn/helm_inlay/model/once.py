"""This computes each answer once, and remembers a failure as an answer too."""

from __future__ import annotations

from _thread import allocate_lock  # `threading` would slow down the function's start.
from collections.abc import Callable, Hashable

from helm_inlay.model.data import Data
from helm_inlay.model.errors import UserError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")


class Once:
    """This holds the answers to some questions. Threads may share it.

    A thread that asks a question which another is working on waits for that answer.
    """

    def __init__(self) -> None:
        self._turns: dict[Hashable, Data] = {}
        self._answers: dict[Hashable, Data] = {}

    def answer(self, question: Hashable, compute: Callable[[], T]) -> T:
        """Each caller gets its own copy of a failure, so that it can add its own context."""
        with self._turns.setdefault(question, allocate_lock()):
            if question not in self._answers:
                try:
                    self._answers[question] = compute(), None
                except UserError as failure:
                    self._answers[question] = None, failure
        found: T
        found, failed = self._answers[question]
        if failed:
            raise failed.copy()
        return found
