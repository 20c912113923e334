"""`helm-inlay lock` records what is read from clusters and Flux sources, or checks for drift."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from helm_inlay.cli.common.builds import builds_for
from helm_inlay.cli.common.console import say
from helm_inlay.cli.common.coverage import Coverage, request_of
from helm_inlay.cli.common.terminal import cut_around_difference, printable
from helm_inlay.files.atomic import write_atomically
from helm_inlay.files.paths import LOCK_FILE
from helm_inlay.model.data import to_json
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.lock import Read
from helm_inlay.views.locks import Drift, LockFile, gather
from helm_inlay.views.selection import Selection

_SHOWN_LENGTH = 120


def run(arguments: Namespace) -> int:
    with builds_for(arguments, locking=True) as builds:
        selection = Selection.of(request_of(arguments), builds)
        locking = gather(selection, arguments.directory)
    coverage = Coverage(locking.releases, locking.clusters, selection.unseen, locking.errors)
    if not locking.files:
        coverage.require_releases(arguments.directory)
    for file in locking.files:
        if file.drift and not arguments.check and not file.is_checked_out:
            raise InlayError(
                "this directory needs a new lock, but is not checked out",
                os.path.relpath(file.directory),
                remedy="add it with `git sparse-checkout add`",
            )
    for file in locking.files:
        path = Path(os.path.relpath(file.directory), LOCK_FILE)
        if file.drift and not arguments.check:
            write_atomically(path, file.text())
        print(printable(f"{path} {_state(file, is_check=arguments.check)}"))
        for drift in file.drift:
            print(printable(f"  {_line(drift)}"))
    if not locking.files and not locking.errors:
        print("Nothing is read from a cluster or a Flux source, so there is nothing to lock.")
    say(
        f"a secret from {s} is never locked, so a locked build cannot use it"
        for s in locking.unlocked
    )
    coverage.report()
    if locking.errors:
        return 2 if arguments.check else 1
    return int(arguments.check and any(file.drift for file in locking.files))


def _state(file: LockFile, *, is_check: bool) -> str:
    if not file.drift:
        return "is up to date"
    if not is_check:
        return "is written"
    return f"{'has drifted' if file.exists else 'is missing'}; run `helm-inlay lock`"


def _line(drift: Drift) -> str:
    key = drift.key
    before, after = cut_around_difference(_result(drift.old), _result(drift.new), _SHOWN_LENGTH)
    return f"{key.source}{key.context and f' in {key.context}'}, {key.select}: {before} -> {after}"


def _result(read: Read | None) -> str:
    if not read:
        return "not read"
    return "absent" if read.is_absent else to_json(read.stored)
