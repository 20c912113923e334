"""Answer each question once in a run, and from the cache where that is right."""

from __future__ import annotations

import threading
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn, TypeVar

from helm_inlay.model.data import Data
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.flux import download_cache

T = TypeVar("T")


class Memory:
    """Safe to share between threads. A question is any text that says all that decides it."""

    def __init__(self, offline: bool) -> None:
        self.offline = offline
        self._turns: dict[str, threading.Lock] = {}
        self._answers: dict[str, Data] = {}

    def once(self, question: str, answer: Callable[[], T]) -> T:
        """A failure is an answer too."""
        with self._turns.setdefault(question, threading.Lock()):
            if question not in self._answers:
                try:
                    self._answers[question] = answer()
                except (InlayError, OSError) as error:
                    is_ours = isinstance(error, InlayError)
                    self._answers[question] = error if is_ours else InlayError(str(error))
        found: T = self._answers[question]
        if isinstance(found, InlayError):
            raise found.copy()
        return found

    def latest(self, question: str, ask: Callable[[], str]) -> str:
        """What a range stands for now or, offline, what it last stood for."""

        def answer() -> str:
            if self.offline:
                return download_cache.recall(f"latest {question}") or _not_cached()
            download_cache.remember(f"latest {question}", found := ask())
            return found

        return self.once(f"latest {question}", answer)

    def files(
        self, question: str, resolve: Callable[[], download_cache.Revision], *, is_fixed: bool
    ) -> Path:
        """`is_fixed` says that the question always has the same answer."""

        def answer() -> Path:
            known = (is_fixed or self.offline) and download_cache.recall(f"files {question}")
            if known and (found := download_cache.find(known)):
                return found.folder
            if self.offline:
                _not_cached()
            revision = resolve()
            folder = self.once(
                f"revision {revision.id}", lambda: download_cache.fetched(revision).folder
            )
            download_cache.remember(f"files {question}", revision.key)
            return folder

        return self.once(f"files {question}", answer)


def _not_cached() -> NoReturn:
    raise InlayError("it is not in the cache", remedy="run once without --offline")
