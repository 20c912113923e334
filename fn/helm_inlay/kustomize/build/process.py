"""Start kustomize on a mirror, and answer it at each stop."""

from __future__ import annotations

import itertools
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Protocol

from helm_inlay.files.janitor import Janitor
from helm_inlay.kustomize.build.mirror import RELAY_KIND
from helm_inlay.kustomize.build.plugin_home import PLUGIN_HOME, plugin_home
from helm_inlay.model.errors import InlayError
from helm_inlay.model.spec import API_VERSION

_RELAY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "relay.sh")
# A build is short, so collecting garbage only pays once memory runs short.
_GO = {"GOGC": "off", "GOMEMLIMIT": "768MiB"}

Answer = Callable[[int, str], str]


class Buildable(Protocol):
    def write(self, folder: str) -> str:
        """Make the folder, and give the directory in it that is to be built."""


class KustomizeFailedError(Exception):
    """kustomize has refused the build. `folder` is where its mirror was."""

    def __init__(self, said: str, folder: str) -> None:
        self.said = said
        self.folder = folder


class Kustomize:
    """Runs builds from any thread. Leaving the context ends them, and removes their files."""

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._guard = threading.Lock()
        self._is_closed = False
        self._environment = {**_GO, **os.environ}

    def __enter__(self) -> Kustomize:
        self.scratch = os.path.realpath(tempfile.mkdtemp(prefix="helm-inlay-"))
        self._janitor = Janitor(self.scratch)
        # kustomize puts plugin configs and clones there, and leaves them if it is killed.
        self._environment["TMPDIR"] = self.scratch
        return self

    def __exit__(self, *_: object) -> None:
        with self._guard:
            self._is_closed = True
            self._janitor.clean_up()
            shutil.rmtree(self.scratch, ignore_errors=True)

    def build(
        self, mirror: Buildable, answer: Answer | None = None, *, allow_exec: bool = False
    ) -> str:
        """Without `answer` and `allow_exec`, any plugin or function fails the build."""
        folder = f"{self.scratch}/{next(self._numbers)}"
        command = [self._program, "build", "--load-restrictor=LoadRestrictionsNone"]
        command += ["--enable-alpha-plugins"] * bool(answer or allow_exec)
        command += ["--enable-exec"] * allow_exec
        environment = self._environment
        with self._guard:
            if self._is_closed:
                raise InlayError("the build was stopped")
            if answer:
                home = self._plugins_with_theirs if allow_exec else self._plugins
                environment = {**environment, PLUGIN_HOME: home, "HELM_INLAY_RELAY": folder}
                os.mkfifo(f"{folder}.request")
                os.mkfifo(f"{folder}.reply")
            process = subprocess.Popen(
                [*command, mirror.write(folder)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
            )
        with self._janitor.watching(process):
            output, said = _serve(process, folder, answer) if answer else process.communicate()
        shutil.rmtree(folder, ignore_errors=True)
        if process.returncode:
            if allow_exec and b"permission denied" in said and self._forbids_programs():
                raise _noexec_error()
            raise KustomizeFailedError(said.decode(errors="replace"), folder)
        return output.decode()

    @cached_property
    def _program(self) -> str:
        if program := shutil.which("kustomize"):
            return program
        # No InlayError, which a view would take for the fault of one path, and go on.
        raise FileNotFoundError(
            "kustomize is not on PATH; install version 5 or later: "
            "https://kubectl.docs.kubernetes.io/installation/kustomize/"
        )

    @cached_property
    def _plugins(self) -> str:
        return self._with_relay(f"{self.scratch}/plugins")

    @cached_property
    def _plugins_with_theirs(self) -> str:
        home, theirs = self._with_relay(f"{self.scratch}/all-plugins"), plugin_home()
        for name in set(os.listdir(theirs) if os.path.isdir(theirs) else ()) - set(
            os.listdir(home)
        ):
            os.symlink(os.path.abspath(f"{theirs}/{name}"), f"{home}/{name}")
        return home

    def _with_relay(self, home: str) -> str:
        os.makedirs(folder := f"{home}/{API_VERSION}/{RELAY_KIND.lower()}")
        relay = f"{folder}/{RELAY_KIND}"
        if not self._forbids_programs():
            # An installer may have dropped the mode of the original.
            os.chmod(shutil.copyfile(_RELAY, relay), 0o700)
        elif os.access(_RELAY, os.X_OK):
            os.symlink(_RELAY, relay)
        else:
            raise _noexec_error()
        return home

    def _forbids_programs(self) -> bool:
        """Whether the scratch folder is on a file system that is mounted `noexec`."""
        with tempfile.NamedTemporaryFile(dir=self.scratch) as probe:
            os.chmod(probe.name, 0o700)
            return not os.access(probe.name, os.X_OK)


def _noexec_error() -> OSError:
    """No InlayError, which a view would take for the fault of one path."""
    return PermissionError(
        f"kustomize cannot run a function in {tempfile.gettempdir()}, which is mounted noexec; "
        "set TMPDIR to a directory that allows programs"
    )


def _serve(process: subprocess.Popen[bytes], folder: str, answer: Answer) -> tuple[bytes, bytes]:
    """Answer each request. An empty one says that kustomize has ended."""
    results: list[tuple[bytes, bytes]] = []
    failure: Exception | None = None

    def wait() -> None:
        results.append(process.communicate())
        with suppress(OSError):  # the command has been stopped
            # A relay that has died reads no reply, so nobody may go on waiting for it to.
            reader = os.open(f"{folder}.reply", os.O_RDONLY | os.O_NONBLOCK)
            os.remove(f"{folder}.reply")
            os.close(reader)
            os.close(os.open(f"{folder}.request", os.O_WRONLY))

    threading.Thread(target=wait, daemon=True).start()
    while True:
        with open(f"{folder}.request", encoding="utf-8", newline="") as request:
            stop, text = request.readline(), request.read()
        if not stop:
            break
        try:
            text = text if failure else answer(int(stop), text)
        except Exception as error:  # kustomize must still get a reply
            failure = error
        with (
            suppress(BrokenPipeError),
            open(f"{folder}.reply", "w", encoding="utf-8", newline="") as reply,
        ):
            reply.write(text)
    if failure:
        raise failure
    return results[0]
