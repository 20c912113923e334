"""Every `git` process starts here, and none is left behind when we end."""

from __future__ import annotations

import os
import signal
import subprocess

from helm_inlay.model.errors import InlayError

# A Git hook that runs us sets these for its own repository. They would be wrong for any other.
_LOCAL_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
)
# These settings keep a command from taking locks, and make its messages English.
_READ_ONLY = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0"}
# This script ends the process group $1 at a signal, or when we die and so close its input.
_GUARD = """trap 'kill -s KILL -- "-$1"; exit' EXIT HUP INT QUIT TERM; read _"""


class GitTimeoutError(InlayError):
    """Git did not finish in the time that it was given."""


class GitInterruptedError(InlayError):
    """A signal, such as Ctrl-C, ended Git while it talked to a server."""


def git(
    *arguments: str, timeout: float | None = None, environment: dict[str, str] | None = None
) -> str:
    """Return Git's output, or raise its error. A command that contacts a server needs a timeout."""
    return output_of(_run(arguments, environment or {}, timeout=timeout)).decode(errors="replace")


def git_in(
    directory: str, *arguments: str, stdin: bytes = b"", environment: dict[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Run a command that only reads the user's repository. The caller checks the exit status."""
    options = ("-C", directory, "-c", "core.fsmonitor=", "-c", "core.safecrlf=false")
    return _run((*options, *arguments), _READ_ONLY | (environment or {}), stdin=stdin)


def output_of(done: subprocess.CompletedProcess[bytes], where: str = "") -> bytes:
    """Return the output of a command that succeeded, or raise the error of one that failed."""
    if done.returncode:
        message = " ".join(done.stderr.decode(errors="replace").split())
        raise InlayError("git: " + message.removeprefix("fatal: "), where)
    return done.stdout


def _run(
    arguments: tuple[str, ...],
    environment: dict[str, str],
    *,
    stdin: bytes = b"",
    timeout: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Run Git and wait for it.

    A command with a timeout gets a session of its own, so that ssh cannot prompt and Git's
    transport helper can be ended with it. Ctrl-C reaches neither that session nor a thread that
    waits for it, so a guard in our own process group passes it on.
    """
    inherited = {key: value for key, value in os.environ.items() if key not in _LOCAL_VARIABLES}
    has_own_session = timeout is not None
    try:
        process = subprocess.Popen(
            ["git", *arguments],
            stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**inherited, "GIT_TERMINAL_PROMPT": "0", **environment},
            start_new_session=has_own_session,
        )
    except FileNotFoundError:
        raise InlayError("git is not on PATH", remedy="install it") from None
    guard = None
    with process:
        try:
            if has_own_session:
                guard = subprocess.Popen(
                    ["/bin/sh", "-c", _GUARD, "guard", str(process.pid)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
            output, errors = process.communicate(stdin or None, timeout=timeout)
        except subprocess.TimeoutExpired:
            raise GitTimeoutError("git timed out") from None
        finally:
            if process.returncode is None:
                (os.killpg if has_own_session else os.kill)(process.pid, signal.SIGKILL)
            if guard:
                guard.kill()
                guard.communicate()
    if has_own_session and process.returncode == -signal.SIGKILL:
        raise GitInterruptedError("git was interrupted")
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)
