"""`helm-inlay diff`."""

from __future__ import annotations

import json
import os
import re
import tempfile
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from helm_inlay.cli.terminal import Terminal, printable, release_id, shown
from helm_inlay.engine.host import ROOT_VARIABLE, root_of
from helm_inlay.hosts.render import Options, render
from helm_inlay.model.data import Map, same
from helm_inlay.model.errors import InlayError, RunError, errors_of
from helm_inlay.sources.git import git

_SIGNS = {"added": ("+", "green"), "removed": ("-", "red"), "changed": ("~", "yellow")}
_LONGEST_CELL = 400


def run(options: Namespace) -> int:
    directory, variables = Path(options.directory), dict(options.var)
    with ThreadPoolExecutor(1) as pool:
        earlier = pool.submit(_traces_at, options.against, directory, variables)
        after = render(directory, Options(variables, tracing=True)).traces
        releases = _compare(earlier.result(), after)
    if options.output == "json":
        print(
            json.dumps(
                {"against": options.against, "releases": releases}, indent=2, ensure_ascii=False
            )
        )
    elif options.output == "markdown":
        _print_markdown(releases, options.against)
    else:
        _print_text(releases, Terminal())
    return int(bool(releases))


def _traces_at(revision: str, directory: Path, variables: Map) -> list[Map]:
    """Render a copy of the revision. The work tree and its index are not touched."""
    top = git("-C", str(directory), "rev-parse", "--show-toplevel").rstrip("\n")
    try:
        tree = git(
            "-C", top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}"
        ).strip()
    except InlayError:
        raise InlayError(
            f"{revision!r} is not a revision of this repository",
            remedy="in a shallow clone, fetch it first",
        ) from None
    with tempfile.TemporaryDirectory(prefix="helm-inlay-") as scratch:
        copy, index = Path(scratch, "tree"), {"GIT_INDEX_FILE": f"{scratch}/index"}
        git("-C", top, "-c", "core.sparseCheckout=false", "read-tree", tree, environment=index)
        git("-C", top, "checkout-index", "--all", f"--prefix={copy}/", environment=index)
        old = copy / os.path.relpath(directory.resolve(), top)
        if not old.is_dir():
            return []
        root = Path(root_of(str(directory)))
        environment = {
            ROOT_VARIABLE: str(copy / root.relative_to(top) if root.is_relative_to(top) else copy)
        }
        try:
            return render(old, Options(variables, tracing=True, environment=environment)).traces
        except (InlayError, RunError) as failure:
            errors = (str(error).replace(f"{copy}/", "") for error in errors_of(failure))
            raise RunError(InlayError(f"at {revision}: {error}") for error in errors) from None


def _compare(before: list[Map], after: list[Map]) -> list[Map]:
    old, new = ({release_id(trace): trace for trace in traces} for traces in (before, after))
    releases = []
    for name in sorted({*old, *new}):
        was, now = _rows(old.get(name)), _rows(new.get(name))
        changes = [
            {
                "path": path,
                "change": _change(was.get(path), now.get(path)),
                "old": was.get(path),
                "new": now.get(path),
            }
            for path in sorted({*was, *now})
            if not same(_effect(was.get(path)), _effect(now.get(path)))
        ]
        if changes or (name in old) != (name in new):
            releases.append(
                {
                    "release": name,
                    "change": _change(old.get(name), new.get(name)),
                    "values": changes,
                }
            )
    return releases


def _rows(trace: Map | None) -> dict[str, Map]:
    """Each value by its path. The references that only Flux reads count as one more."""
    if not trace:
        return {}
    rows = {
        row["path"]: {
            k: row[k]
            for k in ("value", "unread", "source", "unless")
            if row.get(k) or (k == "value" and k in row)
        }
        for row in trace["values"]
    }
    if trace["unread"]:
        refs = [
            " ".join([ref["source"], *(f"{k}={v}" for k, v in ref.items() if k != "source")])
            for ref in trace["unread"]
        ]
        rows["(valuesFrom)"] = {"value": refs, "source": "references that only Flux reads"}
    return rows


def _effect(row: Map | None) -> object:
    """What the chart gets: not where a value is written, but who may override it."""
    return row and {k: v for k, v in row.items() if k != "source" or row.get("unread")}


def _change(old: Map | None, new: Map | None) -> str:
    return "changed" if old and new else "added" if new else "removed"


def _cell(row: Map | None) -> str:
    return (
        shown(row) + (f" (unless {' or '.join(row['unless'])} sets it)" if "unless" in row else "")
        if row
        else ""
    )


def _cause(change: Map) -> str:
    old, new = (row and row["source"] for row in (change["old"], change["new"]))
    if old and new:
        same_file = old.rpartition(":")[0] == new.rpartition(":")[0] != "" or old == new
        return str(new) if same_file else f"{new}, was {old}"
    return str(new) if new else f"was {old}"


def _print_text(releases: list[Map], terminal: Terminal) -> None:
    for release in releases:
        terminal.line(
            release["release"]
            + ("" if release["change"] == "changed" else f" ({release['change']})"),
            colour="bold",
        )
        for change in release["values"]:
            sign, colour = _SIGNS[change["change"]]
            head = printable(
                f"{sign} {change['path']}: "
                + " -> ".join(filter(None, (_cell(change["old"]), _cell(change["new"]))))
            )
            cause = printable(_cause(change))
            if len(head) + len(cause) + 4 <= terminal.width:
                print(f"  {terminal.paint(head, colour)}  {terminal.paint(cause, 'dim')}")
            else:
                terminal.line(head, 2, colour)
                terminal.line(cause, 6, "dim")


def _print_markdown(releases: list[Map], revision: str) -> None:
    if not releases:
        print(f"No Helm values change against {_code(revision)}.")
    for release in releases:
        print(f"### {_code(release['release'])} ({release['change']})\n")
        if release["values"]:
            print("| Value | Before | After | Cause |\n|---|---|---|---|")
        for change in release["values"]:
            cells = change["path"], _cell(change["old"]), _cell(change["new"]), _cause(change)
            print(f"| {' | '.join(map(_code, cells))} |")
        print()


def _code(text: str) -> str:
    """A code span that no character of the text can end."""
    text = printable(text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "...").replace(
        "|", "\\|"
    )
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return text and (f"{fence} {text} {fence}" if "`" in text else f"`{text}`")
