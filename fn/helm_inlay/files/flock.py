"""This module takes a file lock, and tells the user if that means waiting."""

from __future__ import annotations

import fcntl
import sys
import time

# Threads and parallel builds often hold the cache's lock for a moment, which is not worth a line.
_QUIET_SECONDS = 1.0
_RETRY_SECONDS = 0.01


def lock_exclusively(descriptor: int, name: str) -> None:
    """`name` says what the lock protects. Closing the descriptor releases it."""
    deadline = time.monotonic() + _QUIET_SECONDS
    while time.monotonic() < deadline:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(_RETRY_SECONDS)
    over_progress_line = "\r\x1b[K" if sys.stderr.isatty() else ""
    sys.stderr.write(
        f"{over_progress_line}helm-inlay: waiting for another process to unlock {name}\n"
    )
    return fcntl.flock(descriptor, fcntl.LOCK_EX)
