"""A schema finds what the API server would refuse in the objects of one kind."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import jsonschema_rs

from helm_inlay.model.data import Data, KeyPath, Map, describe, get

# The shipped schemas name these formats. Each has its grammar, and the words for a message.
_FORMATS = {
    "quantity": (
        r"\s*(?=\S)[+-]?\d*\.?\d*([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?\s*",
        "a quantity, such as 500m, 512Mi or 1G",
    ),
    "base64": (
        r"[\r\n]*(([A-Za-z0-9+/][\r\n]*){4})*+([A-Za-z0-9+/\r\n]{2,}=[\r\n]*=?[\r\n]*)?",
        "base64",
    ),
    "port": (r"(?!\d+$).*", "a number without quotes, or a port's name"),
    "percent": (r"\d+%", "a number without quotes, or a percentage"),
}
_TYPES = {"array": "a list", "object": "a map", "integer": "an integer"}
_LIMITS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "minLength": "must have a length of at least {}",
    "maxLength": "must have a length of at most {}",
    "minItems": "must have a length of at least {}",
    "maxItems": "must have a length of at most {}",
}


class Violation(NamedTuple):
    """A violation is one field of an object that the API server would refuse or drop.

    `problem` never shows the value, which may be a secret. For an unknown field, `known` has the
    names that may stand in its place.
    """

    rule: Literal["unknown", "missing", "value"]
    path: KeyPath
    problem: str
    known: tuple[str, ...] = ()

    @property
    def written(self) -> KeyPath:
        """This is the path of what is wrong: for a missing field, the map that lacks it."""
        return self.path[:-1] if self.rule == "missing" else self.path


class Schema:
    """This is a compiled JSON Schema. It raises `ValueError` if the schema is malformed."""

    def __init__(self, root: Map, definitions: Map | None = None) -> None:
        self._document: Map = {"allOf": [root], "definitions": definitions or {}}
        self._validator = jsonschema_rs.Draft7Validator(
            self._document,
            formats={
                name: lambda text, grammar=grammar: bool(re.fullmatch(grammar, text))
                for name, (grammar, _) in _FORMATS.items()
            },
            validate_formats=True,
            pattern_options=jsonschema_rs.RegexOptions(),
        )

    def violations(self, data: Map) -> Iterator[Violation]:
        """`data` must be `as_sent`."""
        for error in self._validator.iter_errors(data):
            path = _path_in(data, error.instance_path)
            rule = error.kind.name
            details: Map = error.kind.as_dict()
            if rule == "additionalProperties":
                known = tuple(self._node_at(path).get("properties", ()))
                for name in details["unexpected"]:
                    yield Violation("unknown", (*path, name), "is not a known field", known)
            elif rule == "required":
                yield Violation("missing", (*path, details["property"]), "is required")
            else:
                yield Violation("value", path, _problem(rule, details, get(data, path)))

    def _node_at(self, path: KeyPath) -> Map:
        node: Map = self._resolved(self._document["allOf"][0])
        for step in path:
            if isinstance(step, int):
                node = self._resolved(node["items"])
            else:
                node = self._resolved(node["properties"].get(step) or node["additionalProperties"])
        return node

    def _resolved(self, node: Map) -> Data:
        name = node.get("$ref", "").rpartition("/")[2]
        return get(self._document, ("definitions", name)) or node


def as_sent(data: Data) -> Data:
    """Return data in plain types, and without null fields, which count as absent."""
    if isinstance(data, dict):
        return {str.__str__(key): as_sent(item) for key, item in data.items() if item is not None}
    if isinstance(data, list):
        return list(map(as_sent, data))
    return str.__str__(data) if isinstance(data, str) else data


def _path_in(data: Data, steps: list[str | int]) -> KeyPath:
    """The validator gives a key such as `"80"` as a number."""
    path: KeyPath = ()
    for step in steps:
        path += (step if isinstance(get(data, path), list) else str(step),)
    return path


def _problem(rule: str, details: Map, value: Data) -> str:
    if rule == "type":
        wanted = (_TYPES.get(name, f"a {name}") for name in details["types"] if name != "null")
        return f"must be {' or '.join(wanted)}, not {describe(value)}"
    if rule == "format":
        return f"must be {_FORMATS[details['format']][1]}"
    if rule == "enum":
        return f"must be one of {', '.join(map(str, details['options']))}"
    if rule == "pattern":
        return f"must match {details['pattern']}"
    return _LIMITS.get(rule, "is not valid").format(details.get("limit"))
