"""This module runs the real kpt, and answers our own steps of its pipeline through the relay.

In this way kpt itself decides the order of the steps, their selectors, and how files are written.
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from helm_inlay.engine.hosting.redaction import redacted
from helm_inlay.engine.hosting.relay import SCRIPT, Relay
from helm_inlay.engine.hosting.secret_texts import secrets_in_yaml
from helm_inlay.files.janitor import Janitor
from helm_inlay.kpt.kptfile import NAME
from helm_inlay.model.errors import InlayError

# This takes the ResourceList that a step is given, and returns the one that it prints.
Handler = Callable[[str], str]

_FOLDER_MARK = "\x01"


class KptProcess:
    """This context manager holds one run of `kpt fn render`, and the scratch `folder` for it."""

    def __init__(self) -> None:
        self._handlers: list[Handler] = []
        self._answers: list[str] = []

    def __enter__(self) -> KptProcess:
        # A `TemporaryDirectory` would remove the pipes at exit, before the janitor releases them.
        self.folder = Path(tempfile.mkdtemp(prefix="helm-inlay-")).resolve()
        self._janitor = Janitor(str(self.folder))
        shutil.copyfile(SCRIPT, self.folder / NAME)
        return self

    def __exit__(self, *_: object) -> None:
        self._janitor.clean_up()
        shutil.rmtree(self.folder, ignore_errors=True)

    def command_for(self, handler: Handler) -> str:
        """Return what a step's `exec` must be for `handler` to do that step's work."""
        self._handlers.append(handler)
        # The script is given to `sh`, so it also works in a folder that is mounted noexec.
        return shlex.join(["sh", str(self.folder / NAME), str(len(self._handlers) - 1)])

    def render(self, package: Path) -> str:
        """Render the package in place. If kpt fails, return its message without any secret.

        An error of a handler is raised as it is.
        """
        if not shutil.which("kpt"):
            raise InlayError("kpt is not on PATH", remedy="install it")
        relay = Relay(str(self.folder / "relay"), self._answer)
        log_file = self.folder / "log"
        with (
            log_file.open("wb") as log,
            subprocess.Popen(
                ["kpt", "fn", "render", "--allow-exec", "--truncate-output=false", str(package)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **relay.environment},
            ) as kpt,
            self._janitor.watching(kpt),
        ):
            relay.serve(kpt)
        if not kpt.returncode:
            return ""
        files = [
            path.read_text("utf-8", "replace") for path in package.rglob("*") if path.is_file()
        ]
        secrets = (secret for text in files + self._answers for secret in secrets_in_yaml(text))
        # The caller looks for the folder's path in the message, so redaction must not touch that.
        message = log_file.read_text("utf-8", "replace").replace(str(self.folder), _FOLDER_MARK)
        return redacted(message, secrets).replace(_FOLDER_MARK, str(self.folder)) or "no output"

    def _answer(self, number: int, text: str) -> str:
        self._answers.append(self._handlers[number](text))
        return self._answers[-1]
