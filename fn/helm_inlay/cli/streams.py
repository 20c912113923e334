"""This module makes the standard streams safe to use when they are closed, full or unread."""

from __future__ import annotations

import io
import os
import sys

from helm_inlay.model import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO

    from _typeshed import ReadableBuffer


class Sink(io.FileIO):
    """A sink is an output that records its first `failure`, and drops all later writes.

    So a failed write cannot break off work that is half done, be swallowed by a library, or be
    taken for the fault of an input file. The entry point asks for the failure at the end.
    """

    failure: OSError | None = None

    def write(self, content: ReadableBuffer, /) -> int:
        while not self.failure:
            try:
                return os.write(self.fileno(), content)
            except BlockingIOError:  # Another program has made the pipe non-blocking.
                from select import select

                select([], [self], [])
            except OSError as error:
                self.failure = error
        return memoryview(content).nbytes


def take_over() -> tuple[Sink, Sink]:
    """Replace `sys.stdout` and `sys.stderr`, and return the sink that each writes to."""
    # The next file to be opened would take the number of a closed stream. /dev/null takes it
    # first, opened the wrong way round so that using the stream still fails.
    for stream, mode in (
        (sys.stdin, os.O_WRONLY),
        (sys.stdout, os.O_RDONLY),
        (sys.stderr, os.O_RDONLY),
    ):
        if stream is None:
            os.set_inheritable(os.open(os.devnull, mode), True)
    sys.stdin = sys.stdin or open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
    output, errors = Sink(1, "w", closefd=False), Sink(2, "w", closefd=False)
    sys.stdout = _as_text(output, sys.stdout, by_line=output.isatty())
    sys.stderr = _as_text(errors, sys.stderr, by_line=True)
    return output, errors


def _as_text(sink: Sink, original: TextIO | None, *, by_line: bool) -> io.TextIOWrapper:
    buffer = io.BufferedWriter(sink, limits.MIB)
    encoding = original.encoding if original else "utf-8"
    return io.TextIOWrapper(buffer, encoding, "backslashreplace", line_buffering=by_line)
