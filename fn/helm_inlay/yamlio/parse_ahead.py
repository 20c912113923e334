"""Parse many values texts in a second process, while this one works on the results.

The other process only ever saves time. Whatever it has not parsed, for any reason, is parsed here
as if it did not exist, so every error comes from this process.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from io import BufferedReader

from helm_inlay.model.data import Data
from helm_inlay.model.errors import InlayError
from helm_inlay.yamlio.values import read_values

_WORTH_A_PROCESS = 150_000  # This counts the characters of all the texts.
_LONGEST = 256_000  # A longer text may break a limit, and we would wait twice to learn that.


class ValuesParser:
    """This parser works like `read_values`, but can parse the texts given to `start` ahead."""

    def __init__(self) -> None:
        self._coming: dict[str, None] = {}  # These are in reverse order, as the next one is popped.
        self._parsed: dict[str, list[Data] | None] = {}
        self._child: tuple[int, BufferedReader] | None = None

    def start(self, texts: Iterable[str]) -> None:
        """Announce texts, in about the order in which they will be read. `close` must follow."""
        if not _can_fork():
            return
        wanted = list(dict.fromkeys(text for text in texts if len(text) <= _LONGEST))
        if sum(map(len, wanted)) < _WORTH_A_PROCESS:
            return
        try:
            self._child = _fork(wanted)
        except OSError:  # A limit on processes or memory was reached.
            return
        self._coming = dict.fromkeys(reversed(wanted))

    def read_values(
        self, text: str, name: str, *, substituted: bool, first_only: bool = False
    ) -> list[Data]:
        if substituted or "$" not in text:
            while text in self._coming:
                self._receive()
            if (documents := self._parsed.get(text)) and len(documents) == 1:
                return documents
        return read_values(text, name, substituted=substituted, first_only=first_only)

    def close(self) -> None:
        """The other process ends at its next write, as nobody reads any more."""
        if self._child:
            (process, results), self._child, self._coming = self._child, None, {}
            results.close()
            try:
                os.waitpid(process, 0)
            except ChildProcessError:  # Whoever started us ignores SIGCHLD.
                return

    def _receive(self) -> None:
        import pickle

        assert self._child
        try:
            documents = pickle.load(self._child[1])
        except (EOFError, pickle.UnpicklingError):  # The other process was killed.
            self.close()
        else:
            self._parsed[self._coming.popitem()[0]] = documents


def _can_fork() -> bool:
    """Forking needs Linux and a second core, and is safe only before any thread has started."""
    threading = sys.modules.get("threading")
    is_alone = not threading or threading.active_count() == 1
    return is_alone and sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1


def _fork(texts: list[str]) -> tuple[int, BufferedReader]:
    import pickle

    source, sink = os.pipe()
    results = open(source, "rb")  # noqa: SIM115
    with open(sink, "wb") as output:
        if process := os.fork():
            return process, results
        try:
            results.close()
            for text in texts:
                pickle.dump(_parsed_or_none(text), output)
            output.flush()
        finally:
            os._exit(0)  # The child must never return to the caller, not even after Ctrl-C.


def _parsed_or_none(text: str) -> list[Data] | None:
    try:
        return read_values(text, "")
    except InlayError:
        return None
