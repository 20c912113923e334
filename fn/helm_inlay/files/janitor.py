"""A shell process that ends our child processes and removes their folder, even if we are killed."""

from __future__ import annotations

import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Each line of its input lists the processes that are running. The input ends when we close it or
# die. A relay may then be waiting to open a named pipe in the folder: moving the folder keeps new
# ones from starting to wait, and opening each pipe both ways releases the others.
_SCRIPT = """
PATH=$PATH:/usr/bin:/bin
running=
while read -r line; do running=$line; done
[ -z "$running" ] || kill -s KILL $running
mv -- "$1" "$1.old" && set -- "$1.old"
for pipe in "$1"/*request "$1"/*reply; do [ -p "$pipe" ] && true <>"$pipe"; done
rm -rf -- "$1"
"""


class Janitor:
    """Looks after one scratch folder and the programs that work in it. Threads may share it.

    It has a session of its own, so a signal to our whole process group does not end it.
    """

    def __init__(self, folder: str) -> None:
        self._running: set[int] = set()
        self._turn = threading.Lock()
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, "helm-inlay-janitor", folder],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    @contextmanager
    def watching(self, process: subprocess.Popen[bytes]) -> Iterator[None]:
        """The process does not outlive this context, the janitor's `clean_up`, or us."""
        try:
            with self._turn:
                self._running.add(process.pid)
                if self._shell.returncode is not None:
                    process.kill()
                self._tell()
            yield
        finally:
            process.kill()
            with self._turn:
                self._running.discard(process.pid)
                self._tell()

    def clean_up(self) -> None:
        """End the processes and remove the folder now."""
        with self._turn:
            if self._shell.returncode is None:
                self._shell.communicate()

    def dismiss(self) -> None:
        """Leave the folder to the caller."""
        self._shell.kill()
        self.clean_up()

    def _tell(self) -> None:
        if (pipe := self._shell.stdin) and not pipe.closed:
            with suppress(BrokenPipeError):  # someone has killed it, which need not fail the build
                pipe.write(f"{' '.join(map(str, self._running))}\n".encode())
