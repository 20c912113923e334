"""`helm-inlay lock` records what is read from clusters and Flux sources, or checks for drift."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from helm_inlay.cli.common.builds import builds_for
from helm_inlay.cli.common.console import say
from helm_inlay.cli.common.coverage import Coverage, request_of
from helm_inlay.cli.common.markdown import (
    COMMENT_BYTES,
    code,
    join_within,
    size_of,
    table_row,
    titled_list,
)
from helm_inlay.cli.common.terminal import cut_around_difference, print_json, printable
from helm_inlay.cli.common.values import login_note, value_as_json
from helm_inlay.files.atomic import write_atomically
from helm_inlay.files.paths import LOCK_FILE
from helm_inlay.model.data import Map, to_json
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.lock import Read
from helm_inlay.views.diff import concealed
from helm_inlay.views.lock_drift import Drift, LockFile
from helm_inlay.views.locks import gather
from helm_inlay.views.selection import Selection

_SHOWN_LENGTH = 120
_HELD = "not written, as a release fails"
_NOTHING = "Nothing is read from a cluster or a Flux source, so there is nothing to lock."
_STATES = {
    "current": "is up to date",
    "kept": "is kept as it is",
    "written": "is written",
    "drifted": "has drifted; run `helm-inlay lock`",
    "missing": "is missing; run `helm-inlay lock`",
}


def run(arguments: Namespace) -> int:
    if arguments.check and arguments.rebind:
        raise InlayError("--rebind writes the lock, and --check does not", remedy="leave out one")
    with builds_for(arguments, locking=True) as builds:
        selection = Selection.of(request_of(arguments), builds)
        locking = gather(selection, arguments.directory)
    coverage = Coverage(locking.releases, locking.clusters, selection.unseen, locking.errors)
    if not locking.files and not (locking.errors and arguments.output != "text"):
        coverage.require_releases(arguments.directory)
    if not arguments.check:
        _write([file for file in locking.files if file.is_outdated])
    files = [
        (file, _state(file, is_check=arguments.check, has_errors=bool(locking.errors)))
        for file in locking.files
    ]
    if arguments.output == "json":
        print_json({"locks": [_as_json(*one) for one in files], "coverage": coverage.as_json()})
    elif arguments.output == "markdown":
        print(_as_markdown(files, coverage), end="")
    else:
        _print_text(files, coverage)
    say(
        f"a secret from {s} is never locked, so a locked build cannot use it"
        for s in locking.unlocked
    )
    coverage.report()
    if locking.errors:
        return 2 if arguments.check else 1
    return int(arguments.check and any(file.drift for file in locking.files))


def _write(files: list[LockFile]) -> None:
    for file in files:
        if not file.is_checked_out:
            raise InlayError(
                "this directory needs a new lock, but is not checked out",
                os.path.relpath(file.directory),
                remedy="add it with `git sparse-checkout add`",
            )
    for file in files:
        write_atomically(_path(file), file.text())


def _path(file: LockFile) -> Path:
    return Path(os.path.relpath(file.directory), LOCK_FILE)


def _state(file: LockFile, *, is_check: bool, has_errors: bool) -> str:
    if is_check and file.drift:
        return "drifted" if file.exists else "missing"
    if file.is_outdated and not is_check:
        return "written"
    return "kept" if has_errors and not file.is_all_read else "current"


def _print_text(files: list[tuple[LockFile, str]], coverage: Coverage) -> None:
    for file, state in files:
        print(printable(f"{_path(file)} {_STATES[state]}"))
        for drift in file.drift:
            key, (before, after) = drift.key, _results(drift)
            subject = f"{key.source}{key.target and f' in {key.target.name}'}, {key.select}"
            print(printable(f"  {subject}: {before} -> {after}" + f" ({_HELD})" * drift.is_held))
            if drift.releases:
                print(printable(f"    reaches {', '.join(_releases(drift))}"))
    if not files and not coverage.errors:
        print(_NOTHING)


def _as_markdown(files: list[tuple[LockFile, str]], coverage: Coverage) -> str:
    errors = list(map(str, coverage.errors))
    head = f"### Locked values\n\nThis covers {coverage}.\n\n"
    head += titled_list("**What fails keeps its locked reads:**", errors, 10_000, "lock --check")
    head += titled_list("**Not seen:**", coverage.unseen, 5_000, "lock --check")
    parts = []
    for file, state in files:
        parts.append(f"\n{code(str(_path(file)))} {_STATES[state]}.\n\n")
        if file.drift:
            parts[-1] += table_row("From", "Read", "Locked", "Now", "Reaches")
            parts[-1] += table_row(*["---"] * 5)
        for drift in file.drift:
            key, (before, after) = drift.key, _results(drift)
            now = code(after) + f" ({_HELD})" * drift.is_held
            reached = ", ".join(map(code, _releases(drift)))
            read = code(f"{key.source}, {key.select}")
            parts.append(table_row(code(key.target.name), read, code(before), now, reached))
    body = join_within(parts, len(parts), COMMENT_BYTES - size_of(head), "lock --check")
    return head + (body.lstrip("\n") if files or errors else f"{_NOTHING}\n")


def _as_json(file: LockFile, state: str) -> Map:
    drifts = [
        {
            "cluster": drift.key.target.cluster or None,
            "context": drift.key.target.context or None,
            "from": drift.key.source,
            "select": drift.key.select,
            "old": _read_as_json(drift.old),
            "new": _read_as_json(drift.new),
            "held": drift.is_held,
            "releases": [{"cluster": c or None, "release": name} for c, name in drift.releases],
        }
        for drift in file.drift
    ]
    return {"file": str(_path(file)), "state": state, "drift": drifts}


def _read_as_json(read: Read | None) -> Map | None:
    if not read:
        return None
    return {"absent": True} if read.is_absent else value_as_json(concealed.conceal(read.value()))


def _releases(drift: Drift) -> list[str]:
    """Name the releases, with their cluster unless that is the one that was read."""
    return [
        name if cluster in ("", drift.key.target.cluster) else f"{name} in {cluster}"
        for cluster, name in drift.releases
    ]


def _results(drift: Drift) -> tuple[str, str]:
    return cut_around_difference(_result(drift.old), _result(drift.new), _SHOWN_LENGTH)


def _result(read: Read | None) -> str:
    if not read:
        return "not read"
    if read.is_absent:
        return "absent"
    value = concealed.conceal(read.value())
    return to_json(concealed.printable(value)) + login_note(value)
