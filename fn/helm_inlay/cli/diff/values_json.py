"""This gives the change of one value as JSON."""

from __future__ import annotations

from helm_inlay.cli.common.values import variable_as_json
from helm_inlay.model.data import Map
from helm_inlay.views.diff.concealed import conceal_variable, has_concealed, printable
from helm_inlay.views.diff.value_changes import Change, Side


def change_as_json(change: Change) -> Map:
    change = Change(change.path, *map(_without_secret_variables, (change.old, change.new)))
    found = {
        "path": change.path,
        "change": change.kind,
        "old": _side_as_json(change.old),
        "new": _side_as_json(change.new),
    }
    items = [item for item in change.items() if item.path != change.path]
    return {**found, **({"items": list(map(change_as_json, items))} if items else {})}


def _without_secret_variables(side: Side | None) -> Side | None:
    if not side or not has_concealed(side.value):
        return side
    return side._replace(variables=tuple(map(conceal_variable, side.variables)))


def _side_as_json(side: Side | None) -> Map | None:
    if not side:
        return None
    more = {
        "locked": side.locked,
        "followed": side.followed,
        "unless": side.unless,
        "pending": side.pending,
        "variables": list(map(variable_as_json, side.variables)),
    }
    value = {"unread": True} if side.unread else {"value": printable(side.value)}
    return {**value, "source": side.source, **{name: part for name, part in more.items() if part}}
