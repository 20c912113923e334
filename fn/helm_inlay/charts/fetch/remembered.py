"""This downloads each thing once in a run, and not at all if the cache on disk has it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import NoReturn, TypeVar

from helm_inlay.model.errors import InlayError
from helm_inlay.model.once import Once
from helm_inlay.sources.flux import download_cache

T = TypeVar("T")


class OnceWithFiles(Once):
    """This is a `Once` for work with files. An `OSError` becomes an error that the user sees."""

    def answer(self, question: Hashable, compute: Callable[[], T]) -> T:
        def attempt() -> T:
            try:
                return compute()
            except OSError as error:
                raise InlayError(str(error)) from None

        return super().answer(question, attempt)


class Downloads:
    """A run's downloads are kept here, in front of the cache on disk. Threads may share them.

    A `question` is a text that holds all that decides the answer, such as a URL and a version.
    """

    def __init__(self, offline: bool) -> None:
        self.offline = offline
        self.once = OnceWithFiles()

    def latest(self, question: str, ask: Callable[[], str]) -> str:
        """Return the version that a range picks now.

        Offline, return the one that it last picked.
        """

        def answer() -> str:
            if self.offline:
                return download_cache.recall(f"latest {question}") or _not_cached()
            download_cache.remember(f"latest {question}", found := ask())
            return found

        return self.once.answer(f"latest {question}", answer)

    def files(
        self, question: str, resolve: Callable[[], download_cache.Revision], *, is_fixed: bool
    ) -> Path:
        """Return the directory of a download.

        With `is_fixed` the question always has the same answer, so a cached one needs no request.
        """

        def answer() -> Path:
            known = (is_fixed or self.offline) and download_cache.recall(f"files {question}")
            if known and (found := download_cache.find(known)):
                return found.folder
            if self.offline:
                _not_cached()
            revision = resolve()
            folder = self.once.answer(
                f"revision {revision.id}", lambda: download_cache.fetched(revision).folder
            )
            download_cache.remember(f"files {question}", revision.key)
            return folder

        return self.once.answer(f"files {question}", answer)


def _not_cached() -> NoReturn:
    raise InlayError("it is not in the cache", remedy="run once without --offline")
