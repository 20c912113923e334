"""This module prints `diff`'s changes for a terminal."""

from __future__ import annotations

from itertools import groupby

from helm_inlay.cli.common.coverage import Coverage
from helm_inlay.cli.common.terminal import Terminal, cut_around_difference
from helm_inlay.cli.diff.lines import Group, Line

_SIGNS = {
    "added": ("+", "green"),
    "removed": ("-", "red"),
    "changed": ("~", "yellow"),
    "broken": ("!", "red"),
}
_LINES_OF_A_VALUE = 4


def print_text(groups: list[Group], coverage: Coverage, terminal: Terminal) -> None:
    for index, ((release, kind), found) in enumerate(groupby(groups, lambda group: group[:2])):
        print(end="\n" if index else "")
        own = list(found)
        clusters = sorted({cluster for group in own for cluster in group.clusters})
        title = release if kind == "changed" else f"{release} ({kind})"
        terminal.line_with_aside(title, "bold", coverage.name_clusters(clusters), indent=0)
        for group in own:
            is_everywhere = len(group.clusters) == len(clusters)
            if not is_everywhere:
                terminal.line(f"in {coverage.name_clusters(group.clusters)}:", 2, "cyan")
            for line in group.lines:
                _print_line(line, 2 if is_everywhere else 4, terminal)


def _print_line(line: Line, indent: int, terminal: Terminal) -> None:
    sign, colour = _SIGNS[line.kind]
    text = f"{sign} {line.path}: " + " -> ".join(filter(None, (line.old, line.new)))
    if terminal.fits(text, indent) or not (line.old and line.new):
        terminal.line_with_aside(text, colour, line.cause, indent)
        return
    # One above the other, the two values are easy to compare.
    old, new = cut_around_difference(line.old, line.new, terminal.width * (_LINES_OF_A_VALUE - 1))
    terminal.line_with_aside(f"{sign} {line.path}:", colour, line.cause, indent)
    terminal.line(f"- {old}", indent + 2, "red")
    terminal.line(f"+ {new}", indent + 2, "green")
