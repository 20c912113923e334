"""This module starts the real kustomize on a mirror, and answers its stops through the relay."""

from __future__ import annotations

import itertools
import os
import re
import shutil
import subprocess
import tempfile
import threading
from functools import cached_property, partial
from typing import TYPE_CHECKING, Protocol

from helm_inlay.engine.hosting.relay import SCRIPT, Answer, Relay
from helm_inlay.files.janitor import Janitor
from helm_inlay.kustomize.build.mirror import RELAY_KIND
from helm_inlay.kustomize.build.plugin_home import PLUGIN_HOME, plugin_home
from helm_inlay.model.errors import InlayError
from helm_inlay.model.once import Once
from helm_inlay.model.spec import API_VERSION

if TYPE_CHECKING:
    from helm_inlay.files.result_cache import ResultCache

# A build is short, so collecting garbage only pays once memory runs short.
_GO = {"GOGC": "off", "GOMEMLIMIT": "768MiB"}


class Buildable(Protocol):
    """A mirror or a batch is buildable: it can write the files that kustomize is to read."""

    def write(self, folder: str) -> str:
        """Create the folder, and return the directory in it that is to be built."""

    def digest(self) -> str:
        """Return a digest of all that decides the output, or nothing if more than files may."""
        return ""


class KustomizeFailedError(Exception):
    """kustomize has refused the build. `folder` is where its mirror was."""

    def __init__(self, said: str, folder: str) -> None:
        self.said = said
        self.folder = folder


class Kustomize:
    """This context manager runs builds, from any thread, in one scratch folder.

    Leaving the context ends the builds that are still running, and removes the folder. With
    `results`, a build that depends only on its files is kept there.
    """

    def __init__(self, results: ResultCache | None = None) -> None:
        self._results = results
        self._once = Once()
        self._numbers = itertools.count()
        self._guard = threading.Lock()
        self._is_closed = False
        self._environment = {**_GO, **os.environ}
        self._plugin_homes: set[str] = set()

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
        """Return kustomize's output. Without `answer` or `allow_exec`, any plugin is an error."""
        run = partial(self._run, mirror, answer, allow_exec)
        if not (self._results and self._results.is_on) or answer or allow_exec:
            return run()
        digest, version = mirror.digest(), self._once.answer("version", self._version)
        if not digest or not version:
            return run()
        settings = sorted(pair for pair in os.environ.items() if pair[0].startswith("KUSTOMIZE_"))
        return str(self._results.answer(["build", version, settings, digest], run))

    def _version(self) -> str:
        """Return kustomize's version, unless it was built without one."""
        said = subprocess.run([self._program, "version"], capture_output=True, text=True).stdout
        return said if re.search(r"\d\.\d+\.\d", said) else ""

    def _run(self, mirror: Buildable, answer: Answer | None, allow_exec: bool) -> str:
        folder = f"{self.scratch}/{next(self._numbers)}"
        command = [self._program, "build", "--load-restrictor=LoadRestrictionsNone"]
        command += ["--enable-alpha-plugins"] * bool(answer or allow_exec)
        command += ["--enable-exec"] * allow_exec
        environment = self._environment
        with self._guard:
            if self._is_closed:
                raise InlayError("the build was stopped")
            relay = Relay(folder, answer) if answer else None
            if relay:
                home = self._make_plugin_home(with_users_plugins=allow_exec)
                environment = {**environment, PLUGIN_HOME: home, **relay.environment}
            process = subprocess.Popen(
                [*command, mirror.write(folder)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
            )
        with self._janitor.watching(process):
            output, said = relay.serve(process) if relay else process.communicate()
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
        # This is no InlayError, because a view would blame that on one path, and go on.
        raise FileNotFoundError(
            "kustomize is not on PATH; install version 5 or later: "
            "https://kubectl.docs.kubernetes.io/installation/kustomize/"
        )

    def _make_plugin_home(self, *, with_users_plugins: bool) -> str:
        """Return a directory for `KUSTOMIZE_PLUGIN_HOME` that has the relay. It is made once."""
        home = f"{self.scratch}/{'all-plugins' if with_users_plugins else 'plugins'}"
        if home not in self._plugin_homes:
            self._install_relay(home)
            if with_users_plugins and os.path.isdir(theirs := plugin_home()):
                for name in set(os.listdir(theirs)) - set(os.listdir(home)):
                    os.symlink(os.path.abspath(f"{theirs}/{name}"), f"{home}/{name}")
            self._plugin_homes.add(home)
        return home

    def _install_relay(self, home: str) -> None:
        """Install the relay as a plugin, which costs kustomize a tenth of what a function does."""
        os.makedirs(folder := f"{home}/{API_VERSION}/{RELAY_KIND.lower()}")
        relay = f"{folder}/{RELAY_KIND}"
        if not self._forbids_programs():
            # An installer may have dropped the mode of the original.
            os.chmod(shutil.copyfile(SCRIPT, relay), 0o700)
        elif os.access(SCRIPT, os.X_OK):
            os.symlink(SCRIPT, relay)
        else:
            raise _noexec_error()

    def _forbids_programs(self) -> bool:
        """Say whether the scratch folder is on a file system that is mounted `noexec`."""
        with tempfile.NamedTemporaryFile(dir=self.scratch) as probe:
            os.chmod(probe.name, 0o700)
            return not os.access(probe.name, os.X_OK)


def _noexec_error() -> OSError:
    """This is no InlayError, because a view would blame that on one path, and go on."""
    return PermissionError(
        f"kustomize cannot run a function in {tempfile.gettempdir()}, which is mounted noexec; "
        "set TMPDIR to a directory that allows programs"
    )
