"""This module runs the KRM function on stdin and stdout, in either of two protocols.

A function gets a ResourceList. One of kustomize's older exec plugins gets a plain stream of
objects, and the name of its config file as an argument.
"""

from __future__ import annotations

import os
import sys

from helm_inlay.engine.options import Options
from helm_inlay.engine.run import Note, Outcome, run
from helm_inlay.files.confined import decode, read_text
from helm_inlay.krm.item import KUSTOMIZE_ID, Item
from helm_inlay.krm.resource_list import ResourceList, read_stream, write_stream
from helm_inlay.model import limits
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError, UserError


def as_function() -> int:
    resources = ResourceList(_read_stdin())
    first = resources.items[0] if resources.items else resources.config
    # Only kpt edits files in place. Its items have a path, and none of kustomize's ids.
    in_place = bool(first and first.path and KUSTOMIZE_ID not in first.annotations)
    try:
        outcome = _run(resources.items, resources.config, in_place=in_place)
    except UserError as failure:
        # The input goes back unchanged: even a host that ignored the exit code would lose nothing.
        results = [{"message": str(error), "severity": "error"} for error in failure.errors]
        unchanged = [item.as_it_came() for item in resources.items]
        _write(resources.write(unchanged, results, in_place=False))
        raise
    _write(resources.write(outcome.items, list(map(_result, outcome.notes)), in_place=in_place))
    return 0


def as_plugin(config_file: str) -> int:
    items = [] if sys.stdin.isatty() else read_stream(_read_stdin(), "stdin")
    configs = read_stream(read_text(config_file, config_file), config_file)
    _write([write_stream(_run(items, configs[0] if configs else None, in_place=False).items)])
    return 0


def _run(items: list[Item], config: Item | None, *, in_place: bool) -> Outcome:
    if in_place:
        from helm_inlay.kpt.host import KptHost

        outcome = run(KptHost(list(items), config, os.getcwd(), Options(may_fork=True)))
    else:
        from helm_inlay.kustomize.function.function_host import run_as_function

        outcome = run_as_function(list(items), config, os.getcwd())
    sys.stderr.write("".join(f"helm-inlay: {note}\n" for note in outcome.notes))
    return outcome


def _result(note: Note) -> Map:
    item = note.release
    ref = {
        "apiVersion": item.data["apiVersion"],
        "kind": item.kind,
        "name": item.name,
        "namespace": item.namespace,
    }
    return {
        "message": note.text,
        "severity": "info",
        "resourceRef": {k: v for k, v in ref.items() if v},
    }


def _read_stdin() -> str:
    content = bytearray()
    while chunk := sys.stdin.buffer.read(limits.MIB):
        content += chunk
        if len(content) > limits.RESOURCE_LIST_BYTES:
            raise InlayError(
                f"the input is larger than {limits.RESOURCE_LIST_BYTES // limits.MIB} MiB",
                "stdin",
                remedy="split the build",
            )
    return decode(content, "stdin").replace("\r\n", "\n")


def _write(pieces: list[str]) -> None:
    sys.stdout.buffer.writelines(piece.encode() for piece in pieces)
