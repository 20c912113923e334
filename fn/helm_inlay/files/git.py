"""Run the `git` program, and leave none of its processes behind."""

from __future__ import annotations

import os
import signal
import subprocess

from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError

# A hook that runs the build sets these for its own repository.
_LOCAL_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
)
# Ends the process group $1 at a signal, or when we die and so close its input.
_GUARD = """trap 'kill -s KILL -- "-$1"; exit' EXIT HUP INT QUIT TERM; read _"""


class GitTimeoutError(InlayError):
    """Git did not finish in the time that it was given."""


class GitInterruptedError(InlayError):
    """A signal, such as Ctrl-C, ended Git while it talked to a server."""


def git(*arguments: str, timeout: float | None = None, environment: Map | None = None) -> str:
    """Git's output. Give a `timeout` to a command that contacts a server.

    Such a command gets a session of its own, so that ssh cannot prompt and the transport helper
    can be ended with it. Ctrl-C reaches neither that session nor a thread that waits for it, so
    a guard in our own process group passes it on.
    """
    inherited = {key: value for key, value in os.environ.items() if key not in _LOCAL_VARIABLES}
    is_apart = timeout is not None
    try:
        process = subprocess.Popen(
            ["git", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            env={**inherited, "GIT_TERMINAL_PROMPT": "0", **(environment or {})},
            start_new_session=is_apart,
        )
    except FileNotFoundError:
        raise InlayError("git is not on PATH", remedy="install it") from None
    guard = None
    with process:
        try:
            if is_apart:
                guard = subprocess.Popen(
                    ["/bin/sh", "-c", _GUARD, "guard", str(process.pid)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise GitTimeoutError("git timed out") from None
        finally:
            if process.returncode is None:
                (os.killpg if is_apart else os.kill)(process.pid, signal.SIGKILL)
            if guard:
                guard.kill()
                guard.communicate()
    if is_apart and process.returncode == -signal.SIGKILL:
        raise GitInterruptedError("git was interrupted")
    if process.returncode:
        raise InlayError("git: " + " ".join(errors.split()).removeprefix("fatal: "))
    return output
