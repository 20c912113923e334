"""`explain` and `diff` show a value, its variables and the doubts about it in the same words."""

from __future__ import annotations

from collections.abc import Iterable

from helm_inlay.cli.common.terminal import printable
from helm_inlay.model.data import Data, Map
from helm_inlay.model.trace import Variable
from helm_inlay.views.diff import concealed
from helm_inlay.yamlio.dump import flow


def value_text(value: Data, *, unread: bool = False, followed: Map | None = None) -> str:
    """Write a value on one line. Parts of it may be concealed."""
    if followed:
        return "(followed)"
    return (
        "(not read)" if unread else printable(flow(concealed.printable(value))) + login_note(value)
    )


def login_note(value: Data) -> str:
    """A URL without its login looks whole, so say if the value has one."""
    has_login = any(part.shown != concealed.HIDDEN for _, part in concealed.concealed_parts(value))
    return " (a login is hidden)" if has_login else ""


def value_as_json(value: Data) -> Map:
    """Give a value that may have concealed parts, and say if it has any."""
    mark = {"hidden": True} if concealed.has_concealed(value) else {}
    return {"value": concealed.printable(value), **mark}


def source_text(source: str, locked: str) -> str:
    """Say where a value is from. One that a lock has served is not the cluster's of today."""
    return f"{source.removeprefix('live ')}, from {locked}" if locked else source


def variable_text(variable: Variable) -> str:
    if variable.value is None:
        return value_text(variable.draft) if variable.draft else "(not known)"
    return value_text(variable.value) if variable.source else "(not set)"


def variable_as_json(variable: Variable) -> Map:
    name, value, source, doubt, draft, others, escaped = variable
    value, draft = concealed.printable(concealed.conceal([value, draft]))
    more = {"draft": draft, "holders": others and variable.holders, "escaped": escaped}
    found = {"name": name, "value": value, "source": source, "doubt": doubt}
    return found | {field: part for field, part in more.items() if part}


def possible_overrides(unless: Iterable[str], variables: Iterable[Variable]) -> list[str]:
    """Name the objects that only Flux reads and that may override a value or its variables."""
    return list(dict.fromkeys([*unless, *(v.doubt for v in variables if v.doubt)]))


def unless_phrase(overrides: Iterable[str], *, is_short: bool = False) -> str:
    """Return "unless A or B sets it", or "" if nothing may override the value."""
    names = " or ".join(overrides)
    return names and (f"unless {names}" if is_short else f"unless {names} sets it")
