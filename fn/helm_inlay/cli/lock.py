"""`helm-inlay lock`."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from helm_inlay.cli.console import builds_for, say
from helm_inlay.cli.coverage import Coverage, request_of
from helm_inlay.fleet.locks import Drift, gather
from helm_inlay.fleet.selection import Selection
from helm_inlay.model.data import to_json
from helm_inlay.sources.atomic import write_atomically
from helm_inlay.sources.lock import FILE_NAME

_SHOWN_LENGTH = 120


def run(arguments: Namespace) -> int:
    with builds_for(arguments, locking=True) as builds:
        selection = Selection.of(request_of(arguments), builds)
        locking = gather(selection, arguments.directory)
    coverage = Coverage(locking.releases, locking.clusters, selection.unseen)
    if not locking.files:
        coverage.require_some(arguments.directory)
    for file in locking.files:
        path = Path(os.path.relpath(file.directory), FILE_NAME)
        state = "has drifted; run `helm-inlay lock`" if arguments.check else "is written"
        if file.drift and not arguments.check:
            write_atomically(path, file.text())
        print(
            f"{path} {state if file.drift else 'is up to date'}",
            *map(_line, file.drift),
            sep="\n  ",
        )
    if not locking.files:
        print("Nothing is read from a cluster or a Flux source, so there is nothing to lock.")
    say(
        f"a secret from {s} is never locked, so a locked build cannot use it"
        for s in locking.unlocked
    )
    coverage.report()
    return int(arguments.check and any(file.drift for file in locking.files))


def _line(drift: Drift) -> str:
    context, source, select = drift.key.context, drift.key.source, drift.key.select
    before, after = (
        ("absent" if read.is_absent else to_json(read.stored)) if read else "not read"
        for read in (drift.old, drift.new)
    )
    # Show the place where two long values part.
    alike = next((i for i, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), 0)
    start = max(alike - _SHOWN_LENGTH // 3, 0)
    change = " -> ".join(
        ("..." if start else "")
        + text[start : start + _SHOWN_LENGTH]
        + ("..." if len(text) > start + _SHOWN_LENGTH else "")
        for text in (before, after)
    )
    return f"{source}{context and f' in {context}'}, {select}: {change}"
