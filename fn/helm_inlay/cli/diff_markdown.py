"""`diff` for a pull request: a summary, and as much of the rest as a comment holds."""

from __future__ import annotations

from collections import Counter

from helm_inlay.cli.console import count
from helm_inlay.cli.coverage import Coverage
from helm_inlay.cli.diff_text import Group
from helm_inlay.cli.markdown import COMMENT_BYTES, code, fitting, size_of

_UNSEEN_BYTES = 4000
_SUMMARY_BYTES = 12_000
_FOLDED_FROM = 25
_TABLE = "| Value | Before | After | Cause |\n|---|---|---|---|\n"


def markdown(groups: list[Group], revision: str, coverage: Coverage) -> str:
    kinds = Counter(kind for _, kind in {(group.release, group.kind) for group in groups})
    counts = ", ".join(
        f"{count(kinds[kind], 'release')} {kind}"
        for kind in ("changed", "added", "removed")
        if kinds[kind]
    )
    text = f"**{counts}**" if groups else "No Helm values change"
    text += f" against {code(revision)}. This covers {coverage}.\n\n"
    if coverage.unseen:
        text += (
            "It could not see:\n\n"
            + fitting(
                (f"- {code(line)}\n" for line in coverage.unseen),
                len(coverage.unseen),
                _UNSEEN_BYTES,
            )
            + "\n"
        )
    if len(groups) > 1:
        text += "| Release | Change | Clusters |\n|---|---|---|\n"
        rows = (
            f"| {code(g.release)} | {_extent(g)} | {code(coverage.name(g.clusters))} |\n"
            for g in groups
        )
        text += fitting(rows, len(groups), _SUMMARY_BYTES) + "\n"
    # What changes matters more to a reviewer than all the values of a new release.
    ordered = sorted(groups, key=lambda group: group.kind != "changed")
    room = COMMENT_BYTES - size_of(text)
    sections = (_section(group, coverage, room // min(len(groups), 8)) for group in ordered)
    return text + fitting(sections, len(groups), room)


def _extent(group: Group) -> str:
    return count(len(group.lines), "change") if group.kind == "changed" else group.kind


def _section(group: Group, coverage: Coverage, room: int) -> str:
    where = f" in {code(coverage.name(group.clusters))}" if any(group.clusters) else ""
    title = f"### {code(group.release)} ({group.kind}){where}\n\n"
    rows = (f"| {' | '.join(map(code, line[1:]))} |\n" for line in group.lines)
    table = (
        _TABLE + fitting(rows, len(group.lines), room - size_of(title) - 500) + "\n"
        if group.lines
        else ""
    )
    if len(group.lines) < _FOLDED_FROM:
        return title + table
    summary = f"<summary>{count(len(group.lines), 'value')}</summary>"
    return f"{title}<details>{summary}\n\n{table}</details>\n\n"
