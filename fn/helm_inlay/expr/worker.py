"""Run calls in a process of their own, since a library's work cannot be interrupted in ours.

This is our side. The other is `worker_process.py`.
"""

from __future__ import annotations

import atexit
import os
import sys
from _thread import allocate_lock  # `threading` and `subprocess` would cost start-up time

from helm_inlay.expr import worker_process
from helm_inlay.model import limits
from helm_inlay.model.data import Data
from helm_inlay.model.errors import InlayError

_PACKAGE_HOME = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
# Else an expression that is too slow for a thousand releases would be waited for each time.
_ATTEMPTS = 3


class OverrunError(InlayError):
    """A call took too much time or memory."""


class Worker:
    """Serves the functions of `module`, to any thread. It starts at the first call.

    The process ends with ours, at Ctrl-C, and when a call overruns; the next call starts another.
    """

    def __init__(self, module: str) -> None:
        self._module = module
        self._turn = allocate_lock()
        self._process: _Process | None = None
        self._overruns: dict[str, list[str]] = {}
        atexit.register(self._stop)

    def call(self, function: str, text: str, *arguments: Data) -> Data:
        """`function(text, *arguments)`. All of them, and the result, are built-in data."""
        with self._turn:
            if len(earlier := self._overruns.get(text, [])) >= _ATTEMPTS:
                raise OverrunError(earlier[-1])
            if self._process and self._process.has_ended():
                self._stop()
            process = self._process = self._process or _Process(self._module)
            try:
                worker_process.send(process.requests, (function, text, *arguments))
                return worker_process.receive(process.replies)
            except (EOFError, BrokenPipeError):
                code = process.wait()
                self._stop()
            except BaseException:  # its late reply must not answer the next call
                self._stop()
                raise
            if code == -worker_process.SIGINT:
                raise KeyboardInterrupt
            self._overruns[text] = [*earlier, problem := _problem(code)]
            raise OverrunError(problem)

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()


class _Process:
    def __init__(self, module: str) -> None:
        their_input, requests = os.pipe()
        replies, their_output = os.pipe()
        self.requests, self.replies = requests, open(replies, "rb")  # noqa: SIM115
        self._code: int | None = None
        # It looks for modules where we do, and so needs no `site`.
        program = (
            "import sys; sys.path[:] = sys.argv[1:]; "
            f"import {worker_process.__name__} as own, {module} as served; own.serve(served)"
        )
        try:
            self._id = os.posix_spawn(
                sys.executable,
                [sys.executable, "-S", "-c", program, *sys.path, _PACKAGE_HOME],
                os.environ,
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, their_input, 0),
                    (os.POSIX_SPAWN_DUP2, their_output, 1),
                    # A host waits for our stderr to end, and the library may quote data.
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
        """The exit code, or the negated signal."""
        if self._code is None:
            try:
                ended, status = os.waitpid(self._id, options)
                self._code = os.waitstatus_to_exitcode(status) if ended else None
            except ChildProcessError:  # whoever started us ignores SIGCHLD
                self._code = 1
        return self._code

    def close(self) -> None:
        if not self.has_ended():
            os.kill(self._id, worker_process.SIGKILL)
            self.wait()
        os.close(self.requests)
        self.replies.close()


def _problem(code: int | None) -> str:
    if code == -worker_process.SIGPROF:
        return f"it runs for more than {limits.EXPRESSION_SECONDS} s"
    if code == worker_process.OUT_OF_MEMORY:
        return f"it needs more than {limits.EXPRESSION_BYTES // limits.MIB} MiB of memory"
    return f"the process that evaluates it ended (code {code}), perhaps for lack of memory"
