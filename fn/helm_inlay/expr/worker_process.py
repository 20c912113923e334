"""A worker's process runs this module, which answers calls within limits of time and memory."""

from __future__ import annotations

import marshal
import os
import resource
import sys

# `signal` only wraps these in enums, and importing it would take a third of the worker's start.
from _signal import (  # type: ignore[import-not-found]
    ITIMER_PROF,
    SIG_DFL,
    SIG_IGN,
    SIG_UNBLOCK,
    SIGINT,
    SIGKILL,
    SIGPROF,
    getsignal,
    pthread_sigmask,
    setitimer,
    signal,
)
from io import BufferedReader

from helm_inlay.model import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helm_inlay.model.data import Data

__all__ = ["OUT_OF_MEMORY", "SIGINT", "SIGKILL", "SIGPROF", "is_ours", "receive", "send", "serve"]

OUT_OF_MEMORY = 71
_LENGTH_BYTES = 8
_RECURSION = 5000  # This is enough for the deepest document that the limits allow.
_is_serving = False


def send(pipe: int, message: Data) -> None:
    body = marshal.dumps(message)
    rest = memoryview(len(body).to_bytes(_LENGTH_BYTES) + body)
    while rest:
        rest = rest[os.write(pipe, rest) :]


def receive(pipe: BufferedReader) -> Data:
    """Read one message. Raise `EOFError` if the other side has gone."""
    return marshal.loads(pipe.read(int.from_bytes(pipe.read(_LENGTH_BYTES))))


def is_ours() -> bool:
    """Say whether this process is a worker."""
    return _is_serving


def serve(module: object, seconds: float) -> None:
    """Answer calls until stdin ends, which it does however the parent ends."""
    global _is_serving
    _is_serving = True
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # kustomize or kpt may have left files open.
    sys.setrecursionlimit(_RECURSION)
    # A Python handler would wait for the library to return. The default action ends us at once.
    signal(SIGPROF, SIG_DFL)
    pthread_sigmask(SIG_UNBLOCK, [SIGPROF])
    if getsignal(SIGINT) != SIG_IGN:
        signal(SIGINT, SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump could hold secrets.
    original = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    statm = _open_statm()
    requests = open(0, "rb")  # noqa: SIM115
    try:
        while True:
            function, *arguments = receive(requests)
            if statm is not None:
                used = int(os.pread(statm, 128, 0).split()[5]) * resource.getpagesize()
                if soft == resource.RLIM_INFINITY or used + limits.EXPRESSION_BYTES < soft:
                    resource.setrlimit(resource.RLIMIT_DATA, (used + limits.EXPRESSION_BYTES, hard))
            setitimer(ITIMER_PROF, seconds)
            send(1, getattr(module, function)(*arguments))
            setitimer(ITIMER_PROF, 0)
            resource.setrlimit(resource.RLIMIT_DATA, original)
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    except EOFError:
        os._exit(0)


def _open_statm() -> int | None:
    """Open the file that says how much memory we use. Only Linux has it, or enforces the limit."""
    try:
        return os.open("/proc/self/statm", os.O_RDONLY)
    except OSError:
        return None
