"""`helm-inlay lock`."""

from __future__ import annotations

import hashlib
import os
import sys
from argparse import Namespace
from pathlib import Path

from helm_inlay.engine.host import Host, root_of
from helm_inlay.engine.run import Run
from helm_inlay.hosts.kpt.kptfile import function_configs
from helm_inlay.hosts.render import Options, is_kpt_package, render, run_program
from helm_inlay.hosts.session import Session
from helm_inlay.krm.item import LOCAL_CONFIG, PACKAGE_PATH, Item
from helm_inlay.krm.package import Package
from helm_inlay.krm.resource_list import ResourceList
from helm_inlay.model.data import Map, same, to_json
from helm_inlay.model.spec import API_VERSION
from helm_inlay.sources.atomic import write_atomically
from helm_inlay.sources.files import read_text
from helm_inlay.sources.lock import FILE_NAME, KIND, VERSION, Key, key_of, reads_of
from helm_inlay.yamlio.dump import dump
from helm_inlay.yamlio.load import load_one

_SHOWN_LENGTH = 120


def run(options: Namespace) -> int:
    directory, variables = Path(options.directory), dict(options.var)
    if is_kpt_package(directory):
        reports = _kpt_reports(directory.resolve(), variables)
    else:
        reports = render(directory, Options(variables, locking=True)).reports
    by_file = _reads_by_file(reports)
    stored = {file: _stored(file) for file in by_file}
    drifted = False
    for file, reads in by_file.items():
        current = {**_of_other_contexts(stored[file], reads), **reads}
        drift = _drift(stored[file], current)
        if not drift:
            state = "is up to date"
        elif options.check:
            state, drifted = "has drifted; run `helm-inlay lock`", True
        else:
            state = "is written"
            write_atomically(file, _text(file, current))
        print(f"{file} {state}", *drift, sep="\n  ")
    if not by_file:
        print("Nothing is read from a cluster or a Flux source, so there is nothing to lock.")
    return int(drifted)


def _reads_by_file(reports: list[Map]) -> dict[Path, dict[Key, Map]]:
    by_file: dict[Path, dict[Key, Map]] = {}
    for report in reports:
        file = Path(os.path.relpath(report["directory"]), FILE_NAME)
        if file.parent.is_dir() and (report["reads"] or file.exists()):
            by_file.setdefault(file, {}).update({key_of(read): read for read in report["reads"]})
        for source in report["unlocked"]:
            note = f"a secret from {source} is never locked, so a locked build cannot use it"
            print(f"helm-inlay: {note}", file=sys.stderr)
    return by_file


def _kpt_reports(directory: Path, variables: Map) -> list[Map]:
    """Run each package's steps here: its pipeline may name a container that can read nothing."""
    session = Session(options={"vars": variables, "locking": True})
    reports = []
    for kptfile in sorted(directory.rglob("Kptfile")):
        text = run_program(["kpt", "fn", "source", str(kptfile.parent)])
        host = Host(Package(_items(text, kptfile.parent)), None, session)
        own = [item for item in host.kptfiles if host.directory_of(item) == host.top]
        for config in function_configs(own[0], host) if own else ():
            function = Run(_items(text, kptfile.parent), config, session)
            function.execute()
            reports.append(function.report())
    return reports


def _items(text: str, directory: Path) -> list[Item]:
    """The items as `kpt fn render` would pass them."""
    items = ResourceList(text).items
    packages = sorted(
        (Path(item.path).parent for item in items if item.kind == "Kptfile"), reverse=True
    )
    for item in items:
        package = next(folder for folder in packages if Path(item.path).is_relative_to(folder))
        item.place_in(str(Path(item.path).relative_to(package)), item)
        item.annotate({PACKAGE_PATH: str(directory / package)})
    return items


def _stored(file: Path) -> dict[Key, Map]:
    if not file.exists():
        return {}
    name = str(file)
    return {key_of(read): read for read in reads_of(load_one(read_text(name, name), name), name)}


def _of_other_contexts(stored: dict[Key, Map], reads: dict[Key, Map]) -> dict[Key, Map]:
    """A base may serve several clusters, and locking for one must keep the others' reads."""
    contexts = {key[0] for key in reads} - {""}
    others = {key[0] for key in stored} - contexts - {""}
    return {
        key: read for key, read in stored.items() if contexts and others and key[0] not in contexts
    }


def _drift(stored: dict[Key, Map], current: dict[Key, Map]) -> list[str]:
    lines = []
    for key in sorted({*stored, *current}):
        old, new = stored.get(key), current.get(key)
        if not same(old, new):
            context = f" in {key[0]}" if key[0] else ""
            lines.append(f"{key[1]}{context}, {key[2]}: {_change(old, new)}")
    return lines


def _change(old: Map | None, new: Map | None) -> str:
    before, after = (
        ("absent" if r.get("absent") else to_json(r["value"])) if r else "not read"
        for r in (old, new)
    )
    # Show the place where two long values part.
    alike = next((i for i, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), 0)
    start = max(alike - _SHOWN_LENGTH // 3, 0)
    return " -> ".join(
        ("..." if start else "")
        + text[start : start + _SHOWN_LENGTH]
        + ("..." if len(text) > start + _SHOWN_LENGTH else "")
        for text in (before, after)
    )


def _text(file: Path, reads: dict[Key, Map]) -> str:
    folder = file.parent.resolve()
    # Locks of several directories may meet as items of one build, so each has a name of its own.
    suffix = hashlib.sha256(os.path.relpath(folder, root_of(str(folder))).encode()).hexdigest()[:8]
    metadata = {"name": f"helm-inlay-lock-{suffix}", "annotations": {LOCAL_CONFIG: "true"}}
    document = {"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "version": VERSION}
    return "# Written by `helm-inlay lock`.\n" + dump(
        {**document, "reads": [reads[key] for key in sorted(reads)]}
    )
