"""Bound the time and memory of an expression, which a library runs and we cannot interrupt."""

from __future__ import annotations

import os
import resource
import sys
import threading
import time
from functools import cache

from helm_inlay.model import limits

_CHECK_EVERY = 0.1
TOO_BIG = f"it needs more than {limits.EXPRESSION_BYTES // limits.MIB} MiB of memory"


@cache
def budget() -> Budget:
    return Budget()


class Budget:
    """A context manager. Too much memory is a `MemoryError`; too much time ends the process."""

    def __init__(self) -> None:
        self._subject = ""
        self._deadline = float("inf")
        self._outer = resource.getrlimit(resource.RLIMIT_DATA)
        self._statm = os.open("/proc/self/statm", os.O_RDONLY) if sys.platform == "linux" else None
        threading.Thread(target=self._watch, daemon=True).start()

    def spend_on(self, subject: str) -> Budget:
        self._subject = subject and f"{subject}: "
        return self

    def __enter__(self) -> None:
        self._deadline = time.process_time() + limits.EXPRESSION_SECONDS
        if self._statm is not None:
            used = int(os.pread(self._statm, 128, 0).split()[5]) * resource.getpagesize()
            soft, hard = self._outer
            if soft == resource.RLIM_INFINITY or used + limits.EXPRESSION_BYTES < soft:
                resource.setrlimit(resource.RLIMIT_DATA, (used + limits.EXPRESSION_BYTES, hard))

    def __exit__(self, *_: object) -> None:
        self._deadline = float("inf")
        resource.setrlimit(resource.RLIMIT_DATA, self._outer)

    def _watch(self) -> None:
        while time.process_time() < self._deadline:
            time.sleep(_CHECK_EVERY)
        # Nothing has been written to stdout yet, so the host keeps its files as they are.
        message = f"an expression runs for more than {limits.EXPRESSION_SECONDS} s; simplify it"
        os.write(2, f"helm-inlay: error: {self._subject}{message}\n".encode())
        os._exit(1)
