"""`helm-inlay explain`."""

from __future__ import annotations

import json
from argparse import Namespace
from pathlib import Path

from helm_inlay.cli.terminal import Terminal, printable, release_id, shown
from helm_inlay.hosts.render import Options, render
from helm_inlay.model.data import Map, show_path
from helm_inlay.model.errors import InlayError, suggestion
from helm_inlay.model.setpath import parse_path

_WIDEST_COLUMN = 60
_LINES_OF_A_VALUE = 4


def run(options: Namespace) -> int:
    traces = render(Path(options.directory), Options(dict(options.var), tracing=True)).traces
    if options.release:
        known = [name for trace in traces for name in (trace["name"], release_id(trace))]
        traces = [
            trace for trace in traces if options.release in (trace["name"], release_id(trace))
        ]
        if not traces:
            hint = (
                suggestion(options.release, known) or f"it has {', '.join(known[1:20:2]) or 'none'}"
            )
            raise InlayError(f"the build has no HelmRelease {options.release}", remedy=hint)
    if options.path:
        traces = _at_path(traces, show_path(parse_path(options.path.removeprefix("."))))
    if options.output == "json":
        print(json.dumps({"releases": traces}, indent=2, ensure_ascii=False))
        return 0
    terminal = Terminal()
    for index, trace in enumerate(traces):
        print(end="\n" if index else "")
        _print_release(trace, terminal, None if options.path else _LINES_OF_A_VALUE)
    if not traces:
        print("The build has no HelmRelease.")
    return 0


def _at_path(traces: list[Map], path: str) -> list[Map]:
    def is_within(inner: str, outer: str) -> bool:
        return inner == outer or inner.startswith((f"{outer}.", f"{outer}["))

    def is_near(row: Map) -> bool:
        return is_within(row["path"], path) or is_within(path, row["path"])

    narrowed = [{**trace, "values": list(filter(is_near, trace["values"]))} for trace in traces]
    if not any(trace["values"] or trace["unread"] for trace in narrowed):
        hint = suggestion(path, [row["path"] for trace in traces for row in trace["values"]])
        raise InlayError(f"nothing sets {path}, so the chart's default applies", remedy=hint)
    return narrowed


def _print_release(trace: Map, terminal: Terminal, most: int | None) -> None:
    terminal.line(release_id(trace), colour="bold")
    heads = [(printable(row["path"]), shown(row)) for row in trace["values"]]
    column = max(
        (n for path, value in heads if (n := len(path) + len(value) + 2) <= _WIDEST_COLUMN),
        default=0,
    )
    for row, (path, value) in zip(trace["values"], heads, strict=True):
        source = printable(row["source"]) + (
            "" if row["inline"] or row.get("unread") else " (by reference)"
        )
        padding = " " * (column - len(path) - len(value) - 2)
        if len(f"  {path}: {value}{padding}  {source}") <= terminal.width:
            key, origin = terminal.paint(path, "cyan"), terminal.paint(source, "dim")
            print(f"  {key}: {value}{padding}  {origin}")
        else:
            terminal.line(f"{path}: {value}", 2, "cyan", most=most)
            terminal.line(f"from {source}", 6, "dim")
        for old in row["overrode"]:
            was = f"{old['path']}: {shown(old)}" if "path" in old else shown(old)
            terminal.line(f"overrides {was} from {old['source']}", 6, "dim", most=most)
        if row["unless"]:
            terminal.line(f"unless {' or '.join(row['unless'])} sets it", 6, "yellow")
    if not trace["values"]:
        terminal.line("no known values", 2, "dim")
    if trace["stays"]:
        terminal.line("Stays by reference:", 2, "yellow")
    for line in trace["stays"]:
        terminal.line(line, 4)
