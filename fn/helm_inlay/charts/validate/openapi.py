"""This turns Kubernetes' OpenAPI into JSON Schema that refuses only what the API server refuses.

The two differ. The API server knows no field that a schema does not list, fills in defaults before
it asks for required fields, and has extensions such as `x-kubernetes-int-or-string`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

import jsonschema_rs

from helm_inlay.model.data import Data, Map, get
from helm_inlay.model.typed_fields import as_map

_LIMITS = ("enum", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")
_HEADER: Map = {"apiVersion": {}, "kind": {}, "metadata": {}}
# In a character class, these are operators for the validator and plain characters for Go.
_SET_OPERATOR = re.compile(r"&&|--|~~|\[\^?[^\]]*\[[^:]")


def schemas_of_crd(crd: Map) -> Iterator[tuple[str, Map]]:
    """Yield each kind that a CRD serves, such as `example.com/v1 Widget`, with its schema."""
    group, kind = get(crd, ("spec", "group")), get(crd, ("spec", "names", "kind"))
    versions = get(crd, ("spec", "versions"))
    for version in versions if isinstance(versions, list) else ():
        root = get(version, ("schema", "openAPIV3Schema"))
        if isinstance(root, dict) and version.get("served"):
            schema = json_schema({**root, "x-kubernetes-embedded-resource": True})
            yield f"{group}/{version.get('name')} {kind}", schema


def json_schema(openapi: Data) -> Map:
    """Convert one node of a schema. Rules in CEL, and those under `anyOf` or the like, are lost."""
    node = as_map(openapi)
    schema = {name: node[name] for name in _LIMITS if node.get(name) is not None}
    if node.get("x-kubernetes-int-or-string"):
        schema["type"] = ["integer", "string", "null"]
    elif node.get("type"):
        schema["type"] = [node["type"], "null"]
    if _is_portable(node.get("pattern")):
        schema["pattern"] = node["pattern"]
    if node.get("format") == "byte":
        schema["format"] = "base64"
    if "items" in node:
        is_open = node.get("x-kubernetes-preserve-unknown-fields")
        inherited = {"x-kubernetes-preserve-unknown-fields": True} if is_open else {}
        schema["items"] = json_schema(as_map(node["items"]) | inherited)
    return schema | _fields_of(node) if node.get("type") == "object" else schema


def _fields_of(node: Map) -> Map:
    fields = {name: as_map(field) for name, field in as_map(node.get("properties")).items()}
    properties = {name: json_schema(field) for name, field in fields.items()}
    if node.get("x-kubernetes-embedded-resource"):
        properties |= _HEADER
    others = node.get("additionalProperties")
    is_open = bool(others or node.get("x-kubernetes-preserve-unknown-fields"))
    required = node.get("required")
    return {
        "properties": properties,
        "additionalProperties": json_schema(others) if isinstance(others, dict) else is_open,
        "required": [
            name
            for name in (required if isinstance(required, list) else ())
            if not {"default", "nullable"} & set(fields.get(str(name), ()))
        ],
    }


def _is_portable(pattern: Data) -> bool:
    """Whether the validator reads a regular expression as Go does."""
    if not isinstance(pattern, str) or _SET_OPERATOR.search(pattern):
        return False
    try:
        jsonschema_rs.Draft7Validator(
            {"pattern": pattern}, pattern_options=jsonschema_rs.RegexOptions()
        )
    except ValueError:
        return False
    return True
