"""The function's two protocols: a ResourceList, and kustomize's older plugin streams."""

from __future__ import annotations

import sys

from helm_inlay.engine.run import Run
from helm_inlay.hosts.record import KIND
from helm_inlay.hosts.session import Session
from helm_inlay.krm.item import Item
from helm_inlay.krm.resource_list import ResourceList, read_stream, write_stream
from helm_inlay.model import limits
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError, RunError, errors_of
from helm_inlay.sources.files import decode, read_text


def as_function() -> int:
    resources = ResourceList(_read_stdin())
    try:
        run, items = _execute(resources.items, resources.config)
    except (InlayError, RunError) as failure:
        # The input goes back unchanged: even a host that ignored the exit code would lose nothing.
        results = [{"message": str(error), "severity": "error"} for error in errors_of(failure)]
        unchanged = [item.as_it_came() for item in resources.items]
        _write(resources.write(unchanged, results, in_place=False))
        raise
    results = [_result(item, note) for item, note in run.notes]
    _write(resources.write(items, results, in_place=run.host.in_place))
    return 0


def as_plugin(config_file: str) -> int:
    items = [] if sys.stdin.isatty() else read_stream(_read_stdin(), "stdin")
    configs = read_stream(read_text(config_file, config_file), config_file)
    _, items = _execute(items, configs[0] if configs else None)
    _write([write_stream(items)])
    return 0


def _execute(items: list[Item], config: Item | None) -> tuple[Run, list[Item]]:
    session = Session.current()
    # A run in a container does not get the session, and its record shows that.
    unreached = session.is_closing and any(
        item.kind == KIND and not item.data.get("session") for item in items
    )
    run = Run(list(items), config, session)
    items = run.execute()
    if session.folder:
        session.report({**run.report(), "unreached": unreached})
    else:
        sys.stderr.write("".join(f"helm-inlay: {note}\n" for note in run.report()["notes"]))
    return run, items


def _result(item: Item, note: str) -> Map:
    ref = {
        "apiVersion": item.data["apiVersion"],
        "kind": item.kind,
        "name": item.name,
        "namespace": item.namespace,
    }
    return {"message": note, "severity": "info", "resourceRef": {k: v for k, v in ref.items() if v}}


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
    with open(sys.stdout.fileno(), "wb", limits.MIB, closefd=False) as stdout:
        stdout.writelines(piece.encode() for piece in pieces)
