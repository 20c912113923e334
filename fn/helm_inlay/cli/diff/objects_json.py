"""This gives `diff`'s changed objects and hazards as JSON."""

from __future__ import annotations

from helm_inlay.cli.common.values import variable_as_json
from helm_inlay.model.data import Map
from helm_inlay.views.diff.field_changes import FieldChange, FieldValue
from helm_inlay.views.diff.object_change import Hazard, ObjectChange


def object_as_json(change: ObjectChange) -> Map:
    return {
        "group": change.object.group,
        "kind": change.object.kind,
        "namespace": change.object.namespace or None,
        "name": change.object.name,
        "cluster": change.cluster or None,
        "change": change.kind,
        "source": change.source,
        "fields": list(map(_field_as_json, change.fields)),
        **_if_set(release=change.release, cause=change.cause),
    }


def hazard_as_json(hazard: Hazard) -> Map:
    return {**hazard._asdict(), "cluster": hazard.cluster or None}


def _field_as_json(change: FieldChange) -> Map:
    return {
        "path": change.path,
        "change": change.kind,
        "old": _value_as_json(change.old),
        "new": _value_as_json(change.new),
        **_if_set(cause=change.cause),
    }


def _value_as_json(side: FieldValue | None) -> Map | None:
    if not side:
        return None
    value = {"hidden": True} if side.is_hidden else {"value": side.value}
    variables = list(map(variable_as_json, side.variables))
    return {**value, "source": side.source, **({"variables": variables} if variables else {})}


def _if_set(**fields: str) -> Map:
    return {name: value for name, value in fields.items() if value}
