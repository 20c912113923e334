"""Run kpt, and answer in this process each step that names the relay.

So kpt itself decides the order, the selectors and how files are written.
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from threading import Thread

from helm_inlay.engine.hosting.redaction import redacted
from helm_inlay.engine.hosting.secret_texts import secrets_in_yaml
from helm_inlay.files.janitor import Janitor
from helm_inlay.kpt.kptfile import NAME
from helm_inlay.model.errors import InlayError

Handler = Callable[[str], str]

_FOLDER = "\x01"
_SCRIPT = """\
here=${0%/*}
cat >"$here/input" && echo "$1" >"$here/request" && read -r verdict <"$here/reply" &&
[ "$verdict" = ok ] && cat "$here/output"
"""


class Relay:
    """`folder` is an empty directory that only this user can read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._handlers: list[Handler] = []
        (folder / NAME).write_text(_SCRIPT, encoding="utf-8")
        for name in ("request", "reply"):
            os.mkfifo(folder / name)

    def command_for(self, handler: Handler) -> str:
        """What a step's `exec` must be for `handler` to turn its input into its output."""
        self._handlers.append(handler)
        return shlex.join(["sh", str(self.folder / NAME), str(len(self._handlers) - 1)])

    def render(self, package: Path) -> str:
        """What kpt said, less any secret, if it failed. A handler's error is raised as it is."""
        if not shutil.which("kpt"):
            raise InlayError("kpt is not on PATH", remedy="install it")
        janitor = Janitor(str(self.folder))
        try:
            return self._render(package, janitor)
        except KeyboardInterrupt:
            janitor.clean_up()
            raise
        finally:
            janitor.dismiss()

    def _render(self, package: Path, janitor: Janitor) -> str:
        command = ["kpt", "fn", "render", "--allow-exec", "--truncate-output=false", str(package)]
        log = self.folder / "log"
        answers: list[str] = []
        # A pipe that is open both ways never blocks on opening, whatever becomes of kpt.
        with (
            open(self.folder / "request", "r+b", buffering=0) as requests,
            open(self.folder / "reply", "r+b", buffering=0) as replies,
            log.open("wb") as said,
            subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=said, stderr=said) as kpt,
            janitor.watching(kpt),
        ):

            def announce_end() -> None:
                kpt.wait()
                requests.write(b"\n")

            watcher = Thread(target=announce_end)
            watcher.start()
            try:
                while number := requests.readline().strip():
                    text = (self.folder / "input").read_bytes().decode()
                    answers.append(self._handlers[int(number)](text))
                    (self.folder / "output").write_bytes(answers[-1].encode())
                    replies.write(b"ok\n")
            except KeyboardInterrupt:
                kpt.kill()  # it may be waiting for someone else's function
                raise
            finally:
                replies.write(b"stop\n")
                watcher.join()
        if not kpt.returncode:
            return ""
        files = [
            path.read_text("utf-8", "replace") for path in package.rglob("*") if path.is_file()
        ]
        secrets = (secret for text in files + answers for secret in secrets_in_yaml(text))
        # The caller looks for the folder's path in the message, so that is kept whole.
        message = log.read_text("utf-8", "replace").replace(str(self.folder), _FOLDER)
        return redacted(message, secrets).replace(_FOLDER, str(self.folder)) or "no output"
