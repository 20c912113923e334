"""This module puts each of `diff`'s changes into words, for the text and the Markdown format."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from helm_inlay.cli.common.console import count
from helm_inlay.cli.common.values import (
    possible_overrides,
    source_text,
    unless_phrase,
    value_text,
)
from helm_inlay.cli.diff.text_diff import unified_diff
from helm_inlay.files.checkout import Checkout
from helm_inlay.fleet.variables.pending_text import placeholders_in
from helm_inlay.model.data import map_strings, same
from helm_inlay.model.trace import Variable
from helm_inlay.views.diff.changed_parts import are_texts
from helm_inlay.views.diff.concealed import HIDDEN, Concealed, conceal, printable
from helm_inlay.views.diff.field_changes import FieldChange
from helm_inlay.views.diff.value_changes import Change, ReleaseChange, Side, change_of_field

DEFAULT = "(default)"  # This starts the path of a chart's default.
_SUMMED_UP_FROM = 4


class Line(NamedTuple):
    """A line describes one changed value or field. `cause` says where the change was made.

    A changed text has a unified `diff`, and then `old` and `new` hold only remarks on it.
    """

    kind: str
    path: str
    old: str
    new: str
    cause: str
    diff: tuple[str, ...] = ()


def line_of(change: Change, checkouts: Sequence[Checkout] = ()) -> Line:
    """`checkouts` are the old and the new one, in which a text's line numbers are looked up."""
    old, new = change.old, change.new
    cause = _cause(old, new)
    was, now = (printable(side.value) if side else "" for side in (old, new))
    if old and new and are_texts(was, now) and str(was) != str(now):
        diff = unified_diff((was, now), (old.source, new.source), checkouts)
        before, after = (
            f"({_joined(_unless(side), *_variable_notes(side, other)) or 'as written'})"
            for side, other in ((old, new), (new, old))
        )
        remarks = (before, after) if before != after else ("", _unless(new) and after)
        return Line("changed", change.path, *remarks, cause, diff)
    return Line(change.kind, change.path, _side_text(old, new), _side_text(new, old), cause)


def field_line(field: FieldChange, checkouts: Sequence[Checkout]) -> Line:
    line = line_of(change_of_field(field), checkouts)
    return line._replace(cause=", ".join(filter(None, (line.cause, field.cause))))


def release_lines(release: ReleaseChange, checkouts: Sequence[Checkout]) -> Iterator[Line]:
    for change in release.chart:
        if release.kind == "changed" or _names_the_chart(change):
            path = chart_label(change)
            yield from map(line_of, change._replace(path=path).items())
    # A new reference that only Flux reads may override every value below it. Such values stay
    # the same but for their "unless", so many of them are summed up in one line.
    by_overrides: dict[tuple[str, str], list[Change]] = {}
    for change in [] if release.kind == "removed" else release.values:
        _, old, new = change
        if old and new and old.has_value_of(new):
            by_overrides.setdefault((_unless(old), _unless(new)), []).append(change)
        else:
            yield from (line_of(item, checkouts) for item in change.items(whole_texts=True))
    for (before, after), changes in by_overrides.items():
        if len(changes) < _SUMMED_UP_FROM:
            yield from map(line_of, changes)
        else:
            sides = (f"as written{unless and f', {unless}'}" for unless in (before, after))
            yield Line("changed", f"({count(len(changes), 'value')})", next(sides), next(sides), "")


def _names_the_chart(change: Change) -> bool:
    """Say whether this fact about the chart is worth a line for a release that is added."""
    side = change.new or change.old
    is_address = bool(side and "://" in str(side.value))
    return is_address if change.path == "source" else change.path != "files"


def _side_text(side: Side | None, other: Side | None) -> str:
    if not side:
        return ""
    notes = [_unless(side)]
    if isinstance(side.value, Concealed) and side.value.shown != HIDDEN:
        notes.append("its login is hidden")
    if other and same(*(map_strings(one.value, str) for one in (side, other))):
        # The same text means something else with other quotes, or with other variables.
        if side.pending != other.pending:
            notes.append(", ".join(dict.fromkeys(side.pending)) or "not substituted")
        notes += _variable_notes(side, other)
    note = _joined(*notes)
    return value_text(printable(side.value), unread=side.unread, followed=side.followed) + (
        note and f" ({note})"
    )


def _unless(side: Side) -> str:
    return unless_phrase(possible_overrides(side.unless, side.variables))


def _joined(*notes: str) -> str:
    return "; ".join(filter(None, notes))


def _variable_notes(side: Side, other: Side) -> Iterator[str]:
    """Say what each `${VAR}` stands for that both sides have, where that differs."""
    ours, theirs = ({v.name: v for v in one.variables if v.value is None} for one in (side, other))
    in_ours, in_theirs = (placeholders_in(printable(one.value)) for one in (side, other))
    is_told = side.pending != other.pending and in_ours == in_theirs  # The quoting says it.
    differing = {variable.name for variable in _differing_variables(side, other)}
    for name, variable in ours.items():
        if name in differing or (name in in_theirs and name not in theirs and not is_told):
            yield _unknown_variable(variable)
    if not is_told:
        yield from (f"${{{n}}} not substituted" for n in theirs if n in in_ours and n not in ours)


def _unknown_variable(variable: Variable) -> str:
    draft = variable.draft and f"is {value_text(printable(conceal(variable.draft)))}"
    holders = " or ".join(variable.holders)
    places = " and ".join(map(str, variable.escaped))
    parts = draft, holders and f"from {holders}", places and f"except in place {places}"
    return " ".join(filter(None, (f"${{{variable.name}}}", *parts)))


def _differing_variables(side: Side, other: Side) -> list[Variable]:
    """Return the variables that both sides use, but with different meanings."""
    theirs = {variable.name: variable.meaning for variable in other.variables}
    return [v for v in side.variables if theirs.get(v.name, v.meaning) != v.meaning]


def _cause(old: Side | None, new: Side | None) -> str:
    if not new:
        return f"was {source_text(old.source, old.locked)}" if old and old.source else ""
    if not old:
        return source_text(new.source, new.locked)
    parts: list[str] = [source_text(new.source, new.locked)]
    if old.source and (old.source.file != new.source.file or old.locked != new.locked):
        parts.append(f"was {source_text(old.source, old.locked)}")
    for variable in _differing_variables(new, old):
        origin = f"from {variable.source}" if variable.source else "is not set"
        parts.append(f"${{{variable.name}}} {origin}")
    return ", ".join(filter(None, parts))


def chart_label(change: Change) -> str:
    """Name a change of the chart in brackets, which tells it from that of a value."""
    return "(chart)" if change.path == "chart" else f"(chart {change.path})"
