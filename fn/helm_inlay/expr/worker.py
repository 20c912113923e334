"""A worker is a child process that runs calls under limits of time and memory.

The CEL library cannot be interrupted inside our own process, but a child can be ended. This module
is the parent's side, and `worker_process.py` is the child's.
"""

from __future__ import annotations

import atexit
import os
import sys
from _thread import allocate_lock  # `threading` and `subprocess` would slow the start.

from helm_inlay.expr import worker_process
from helm_inlay.model import limits
from helm_inlay.model.data import Data
from helm_inlay.model.errors import InlayError

_PACKAGE_HOME = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
# After this many overruns an expression fails at once. Otherwise each of a thousand releases that
# use it would wait for the time limit.
_ATTEMPTS = 3


class OverrunError(InlayError):
    """A call took too much time or memory."""


class Worker:
    """A worker runs the functions of `module`, one call at a time. Threads may share it.

    Its process starts at the first call. It ends with ours, at Ctrl-C, or when a call overruns, and
    the next call then starts another. A call may take `seconds` of processor time. A worker that
    `forgives` keeps no count of overruns, as a process that runs for months must not.
    """

    def __init__(
        self, module: str, seconds: float = limits.EXPRESSION_SECONDS, *, forgives: bool = False
    ) -> None:
        self._module = module
        self._seconds = seconds
        self._forgives = forgives
        self._lock = allocate_lock()
        self._process: _Process | None = None
        self._overruns: dict[str, list[str]] = {}
        atexit.register(self._stop)

    def call(self, function: str, text: str, *arguments: Data) -> Data:
        """Return `function(text, *arguments)`. Arguments and result must be of built-in types."""
        if worker_process.is_ours():  # We are a worker ourselves, so the limits already hold.
            return getattr(__import__(self._module, fromlist=["_"]), function)(text, *arguments)
        with self._lock:
            if len(earlier := self._overruns.get(text, [])) >= _ATTEMPTS:
                raise OverrunError(earlier[-1])
            if self._process and self._process.has_ended():
                self._stop()
            process = self._process = self._process or _Process(self._module, self._seconds)
            try:
                worker_process.send(process.requests, (function, text, *arguments))
                return worker_process.receive(process.replies)
            except (EOFError, BrokenPipeError):
                code = process.wait()
                self._stop()
            except BaseException:  # A late reply must not be taken for the next call's.
                self._stop()
                raise
            if code == -worker_process.SIGINT:
                raise KeyboardInterrupt
            problem = _problem(code, self._seconds)
            if not self._forgives:
                self._overruns[text] = [*earlier, problem]
            raise OverrunError(problem)

    def rest(self) -> None:
        """End the process, which frees all that it has cached. The next call starts another."""
        with self._lock:
            self._stop()

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()


class _Process:
    """This is the running child, with one pipe for requests and one for replies."""

    def __init__(self, module: str, seconds: float) -> None:
        their_input, requests = os.pipe()
        replies, their_output = os.pipe()
        self.requests, self.replies = requests, open(replies, "rb")  # noqa: SIM115
        self._code: int | None = None
        # The worker is given our module path, so it can skip `site` (-S) and start sooner.
        program = (
            "import sys; sys.path[:] = sys.argv[1:]; "
            f"import {worker_process.__name__} as own, {module} as served; "
            f"own.serve(served, {seconds})"
        )
        try:
            self._id = os.posix_spawn(
                sys.executable,
                [sys.executable, "-S", "-c", program, *sys.path, _PACKAGE_HOME],
                os.environ,
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, their_input, 0),
                    (os.POSIX_SPAWN_DUP2, their_output, 1),
                    # The worker must not have our stderr. kustomize or kpt would wait for it
                    # to be closed, and the library may print data there.
                    (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
                ],
            )
        except OSError as error:
            self._code = 1
            self.close()
            raise InlayError(
                f"cannot start {sys.executable} to evaluate expressions: {error.strerror}",
                remedy="allow one more process",
                public=True,
            ) from None
        finally:
            os.close(their_input)
            os.close(their_output)

    def has_ended(self) -> bool:
        return self.wait(os.WNOHANG) is not None

    def wait(self, options: int = 0) -> int | None:
        """Return the exit code, or minus the signal's number, or None if it still runs."""
        if self._code is None:
            try:
                ended, status = os.waitpid(self._id, options)
                self._code = os.waitstatus_to_exitcode(status) if ended else None
            except ChildProcessError:  # The program that started us ignores SIGCHLD.
                self._code = 1
        return self._code

    def close(self) -> None:
        if not self.has_ended():
            os.kill(self._id, worker_process.SIGKILL)
            self.wait()
        os.close(self.requests)
        self.replies.close()


def _problem(code: int | None, seconds: float) -> str:
    if code == -worker_process.SIGPROF:
        return f"it runs for more than {seconds} s"
    if code == worker_process.OUT_OF_MEMORY:
        return f"it needs more than {limits.EXPRESSION_BYTES // limits.MIB} MiB of memory"
    return f"the process that evaluates it ended (code {code}), perhaps for lack of memory"
