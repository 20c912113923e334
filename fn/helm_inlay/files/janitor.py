"""The janitor is a shell process that cleans up after us, even if we are killed.

It ends our child processes and removes their scratch folder.
"""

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
    """A janitor looks after one scratch folder and the programs that work in it.

    Threads may share it. It has a session of its own, so a signal to our whole process group does
    not end it.
    """

    def __init__(self, folder: str) -> None:
        self._running: set[int] = set()
        self._lock = threading.Lock()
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
        """End the process when this context ends, when `clean_up` is called, or when we die."""
        try:
            with self._lock:
                self._running.add(process.pid)
                if self._shell.returncode is not None:
                    process.kill()
                self._send_running()
            yield
        finally:
            process.kill()
            with self._lock:
                self._running.discard(process.pid)
                self._send_running()

    def clean_up(self) -> None:
        """End the processes and remove the folder now."""
        with self._lock:
            if self._shell.returncode is None:
                self._shell.communicate()

    def _send_running(self) -> None:
        if (pipe := self._shell.stdin) and not pipe.closed:
            with suppress(BrokenPipeError):  # Someone has killed it, but the build can go on.
                pipe.write(f"{' '.join(map(str, self._running))}\n".encode())
