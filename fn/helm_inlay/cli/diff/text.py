"""This module prints `diff`'s review for a terminal."""

from __future__ import annotations

from collections.abc import Iterator

from helm_inlay.cli.common.console import count
from helm_inlay.cli.common.coverage import Coverage
from helm_inlay.cli.common.terminal import Terminal, cut_around_difference
from helm_inlay.cli.diff.blocks import Block, NameList, name_lists
from helm_inlay.cli.diff.lines import Line
from helm_inlay.cli.diff.review import RELEASES, Notice, Review

_SIGNS = {"added": ("+", "green"), "removed": ("-", "red"), "changed": ("~", "yellow")}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_LINES_OF_A_VALUE = 4


def print_text(review: Review, coverage: Coverage, terminal: Terminal) -> None:
    # Changes of releases alone need no summary and no heading.
    has_headings = bool(review.hazards or review.findings) or any(
        section.title != RELEASES for section in review.sections
    )
    if has_headings:
        terminal.line(review.summary(), colour="bold")
    if review.hazards:
        _print_heading("Hazards", terminal)
    for hazard in review.hazards:
        if names := hazard.as_name_lists():
            terminal.line(f"! {count(len(hazard.clusters), 'object')}: {hazard.message}", 0, "red")
            _print_names(names, 4, coverage, terminal)
            continue
        for subject, source in _subjects(hazard, coverage):
            terminal.line_with_aside(f"! {subject}", "red", source, 0)
        terminal.line(hazard.message, 4)
    if review.findings:
        _print_heading("Findings", terminal)
    for finding in review.findings:
        terminal.line(f"! {finding.message}", colour="red")
        for subject, source in _subjects(finding, coverage):
            terminal.line_with_aside(subject, "", source, 4)
    for section in review.sections:
        if has_headings:
            because = section.cause and f", because of {section.cause}"
            _print_heading(section.title + because, terminal)
        for index, block in enumerate(section.blocks):
            print(end="\n" if index else "")
            _print_block(block, section.noun, coverage, terminal)


def _print_heading(title: str, terminal: Terminal) -> None:
    print()
    terminal.line(f"== {title}", colour="bold")


def _subjects(notice: Notice, coverage: Coverage) -> Iterator[tuple[str, str]]:
    for (subject, source), clusters in notice.clusters.items():
        where = coverage.name_clusters(clusters)
        yield subject + (where and f" in {where}"), source


def _print_names(
    lists: list[NameList], indent: int, coverage: Coverage, terminal: Terminal
) -> None:
    for clusters, kind, names in lists:
        where = coverage.name_clusters(list(clusters))
        title = (kind + (where and f" in {where}")).strip()
        terminal.line((title and f"{title}: ") + ", ".join(names), indent, "cyan")


def _print_block(block: Block, noun: str, coverage: Coverage, terminal: Terminal) -> None:
    kind = "" if block.kind == "changed" else f" ({block.kind})"
    if len(block.reach) == 1:
        ((subject, clusters),) = block.reach.items()
        aside = "  ".join(filter(None, (coverage.name_clusters(list(clusters)), block.source)))
        terminal.line_with_aside(subject + kind, "bold", aside, indent=0)
    else:
        terminal.line_with_aside(count(len(block.reach), noun) + kind, "bold", block.source, 0)
        if block.all_but:
            terminal.line(f"those named above, but for {', '.join(block.all_but)}", 2, "cyan")
        else:
            _print_names(name_lists(block.reach.items()), 2, coverage, terminal)
    for clusters, lines in block.parts:
        if clusters:
            terminal.line(f"in {coverage.name_clusters(list(clusters))}:", 2, "cyan")
        for line in lines:
            _print_line(line, 4 if clusters else 2, terminal)


def _print_line(line: Line, indent: int, terminal: Terminal) -> None:
    sign, colour = _SIGNS[line.kind]
    text = f"{sign} {line.path}: " + " -> ".join(filter(None, (line.old, line.new)))
    if terminal.fits(text, indent) or not (line.old and line.new):
        most = _LINES_OF_A_VALUE
        terminal.line_with_aside(text.rstrip(), colour, line.cause, indent, most=most)
    else:
        # One above the other, the two values are easy to compare.
        room = terminal.width * (_LINES_OF_A_VALUE - 1)
        old, new = cut_around_difference(line.old, line.new, room)
        terminal.line_with_aside(f"{sign} {line.path}:", colour, line.cause, indent)
        terminal.line(f"- {old}", indent + 2, "red")
        terminal.line(f"+ {new}", indent + 2, "green")
    for row in line.diff:
        terminal.line(row, indent + 4, _DIFF_COLOURS.get(row[0], "dim"))
