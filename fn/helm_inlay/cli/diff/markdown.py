"""For a pull request, `diff` writes a summary and as much of the rest as a comment holds."""

from __future__ import annotations

from collections import Counter
from itertools import groupby

from helm_inlay.cli.common.console import count
from helm_inlay.cli.common.coverage import Coverage
from helm_inlay.cli.common.markdown import (
    COMMENT_BYTES,
    code,
    join_within,
    size_of,
    table_row,
    titled_list,
)
from helm_inlay.cli.common.terminal import cut_around_difference
from helm_inlay.cli.diff.lines import Group, Line

_UNSEEN_BYTES = 4000
_OVERVIEW_BYTES = 12_000
_FOLDED_FROM = 25
_LONGEST_VALUE = 300
_SECTIONS_AT_LEAST = 8  # One huge release gets no more than an eighth of the room.
_TABLE = "| Value | Before | After | Cause |\n|---|---|---|---|\n"


def markdown(groups: list[Group], revision: str, coverage: Coverage) -> str:
    total = _total(groups) + " in what builds," * bool(coverage.errors)
    text = f"{total} against {code(revision)}. This covers {coverage}.\n\n"
    errors = list(map(str, coverage.errors))
    text += titled_list("**This does not build:**", errors, _UNSEEN_BYTES, "diff")
    text += titled_list("It could not see:", coverage.unseen, _UNSEEN_BYTES, "diff")
    if not groups:
        return text
    text += _overview(groups, coverage)
    # What changes matters more to a reviewer than all the values of a new release.
    ordered = sorted(groups, key=lambda group: group.kind != "changed")
    room = COMMENT_BYTES - size_of(text)
    share = room // min(len(groups), _SECTIONS_AT_LEAST)
    return text + join_within((_section(g, coverage, share) for g in ordered), len(groups), room)


def _total(groups: list[Group]) -> str:
    kinds = Counter(kind for _, kind in {(group.release, group.kind) for group in groups})
    counts = [
        f"{count(kinds[kind], 'release')} {kind}"
        for kind in ("changed", "added", "removed", "repaired")
        if kinds[kind]
    ]
    return f"**{', '.join(counts)}**" if counts else "No Helm values change"


def _overview(groups: list[Group], coverage: Coverage) -> str:
    """Write a table with one row for each release, if there are several."""
    rows = []
    for (release, kind), found in groupby(groups, lambda group: group[:2]):
        own = list(found)
        paths = {line.path for group in own for line in group.lines}
        extent = count(len(paths), "change") if kind == "changed" else kind
        clusters = coverage.name_clusters(
            sorted({name for group in own for name in group.clusters})
        )
        rows.append(table_row(code(release), extent, code(clusters)))
    head = "| Release | Change | Clusters |\n|---|---|---|\n"
    return f"{head}{join_within(rows, len(rows), _OVERVIEW_BYTES)}\n" if len(rows) > 1 else ""


def _section(group: Group, coverage: Coverage, room: int) -> str:
    where = f" in {code(coverage.name_clusters(group.clusters))}" if any(group.clusters) else ""
    start, end = f"### {code(group.release)} ({group.kind}){where}\n\n", "\n"
    if not group.lines:
        return start
    if len(group.lines) >= _FOLDED_FROM:
        start += f"<details><summary>{count(len(group.lines), 'value')}</summary>\n\n"
        end += "</details>\n\n"
    room -= size_of(start + _TABLE + end) + 200  # `join_within` needs some for its last line.
    return start + _TABLE + join_within(map(_row, group.lines), len(group.lines), room) + end


def _row(line: Line) -> str:
    old, new = cut_around_difference(line.old, line.new, _LONGEST_VALUE)
    return table_row(*map(code, (line.path, old, new, line.cause)))
