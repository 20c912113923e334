"""The relay lets a kustomize or kpt that we have started run one of its steps in our own process.

In place of the function, the program starts `relay.sh`, which costs far less than starting Python
again. The script talks to us through two named pipes. For step number 2 it goes like this:

    script -> PIPES.request    the line "2", then the step's input
    we     -> PIPES.reply      the line "ok", then the step's output

The script prints that output. After a reply without the "ok" it fails, and so does the program.
"""

from __future__ import annotations

import os
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress

SCRIPT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "relay.sh")

# This takes a step's number and its input, and returns its output.
Answer = Callable[[int, str], str]


class Relay:
    """A relay serves one run of one program, which must be started with `environment`.

    The pipes' paths start with `prefix`. They must lie directly in the folder of a `Janitor`,
    which releases a script that is still waiting on them if we are killed.
    """

    def __init__(self, prefix: str, answer: Answer) -> None:
        self.environment = {"HELM_INLAY_RELAY": prefix}
        self._answer = answer
        self._request, self._reply = f"{prefix}.request", f"{prefix}.reply"
        os.mkfifo(self._request)
        os.mkfifo(self._reply)

    def serve(self, process: subprocess.Popen[bytes]) -> tuple[bytes, bytes]:
        """Answer each request until the program ends, and return its stdout and stderr.

        If `answer` raises an error, the step fails, and the error is raised here in the end.
        """
        outputs: list[tuple[bytes, bytes]] = []
        failure: Exception | None = None

        def wait_for_end() -> None:
            outputs.append(process.communicate())
            self._wake_both_sides()

        waiter = threading.Thread(target=wait_for_end, daemon=True)
        waiter.start()
        while not outputs:
            with open(self._request, "rb") as request:
                number, text = request.readline(), request.read()
            if not number:
                break
            reply = b""
            try:
                if not failure:
                    reply = b"ok\n" + self._answer(int(number), text.decode()).encode()
            except Exception as error:
                failure = error
            with suppress(BrokenPipeError), open(self._reply, "wb") as pipe:
                pipe.write(reply)
        # The waiter may not have sent its empty request yet, and needs a reader for that.
        with open(self._request, "r+b", buffering=0):
            waiter.join()
        if failure:
            raise failure
        return outputs[0]

    def _wake_both_sides(self) -> None:
        """Once the program has ended, neither we nor a script may go on waiting for the other."""
        with suppress(OSError):  # The command has been stopped, and its folder is gone.
            # Opening a pipe both ways releases whoever waits on it. Removing it keeps others away.
            with open(self._reply, "r+b", buffering=0):
                os.remove(self._reply)
            os.close(os.open(self._request, os.O_WRONLY))  # An empty request ends `serve`.
