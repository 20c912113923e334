"""The worker's own side: answer calls, each within the limits of time and memory."""

from __future__ import annotations

import marshal
import os
import resource
import sys

# `signal` is these and their enums, which would take a third of the worker's start-up.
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

__all__ = ["OUT_OF_MEMORY", "SIGINT", "SIGKILL", "SIGPROF", "receive", "send", "serve"]

OUT_OF_MEMORY = 71
_HEADER = 8
_RECURSION = 5000  # enough for the deepest document that the limits allow


def send(pipe: int, message: Data) -> None:
    body = marshal.dumps(message)
    rest = memoryview(len(body).to_bytes(_HEADER) + body)
    while rest:
        rest = rest[os.write(pipe, rest) :]


def receive(pipe: BufferedReader) -> Data:
    """Raises `EOFError` if the other side has gone."""
    return marshal.loads(pipe.read(int.from_bytes(pipe.read(_HEADER))))


def serve(module: object) -> None:
    """Until stdin ends, which it does when the parent ends in any way."""
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # what the parent's own parent left open
    sys.setrecursionlimit(_RECURSION)
    # A handler would have to wait for the library to return. The default ends the process at once.
    signal(SIGPROF, SIG_DFL)
    pthread_sigmask(SIG_UNBLOCK, [SIGPROF])
    if getsignal(SIGINT) != SIG_IGN:
        signal(SIGINT, SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the data may be secret
    outer = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    statm = _open_statm()
    requests = open(0, "rb")  # noqa: SIM115
    try:
        while True:
            function, *arguments = receive(requests)
            if statm is not None:
                used = int(os.pread(statm, 128, 0).split()[5]) * resource.getpagesize()
                if soft == resource.RLIM_INFINITY or used + limits.EXPRESSION_BYTES < soft:
                    resource.setrlimit(resource.RLIMIT_DATA, (used + limits.EXPRESSION_BYTES, hard))
            setitimer(ITIMER_PROF, limits.EXPRESSION_SECONDS)
            send(1, getattr(module, function)(*arguments))
            setitimer(ITIMER_PROF, 0)
            resource.setrlimit(resource.RLIMIT_DATA, outer)
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    except EOFError:
        os._exit(0)


def _open_statm() -> int | None:
    """Only Linux says how much memory is in use, and only Linux enforces the limit."""
    try:
        return os.open("/proc/self/statm", os.O_RDONLY)
    except OSError:
        return None
