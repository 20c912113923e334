"""A struct declares its fields once, for both validation and the JSON Schema.

A validation library would stop at the first error and double the start-up time.
"""

from __future__ import annotations

from helm_inlay.model.data import Data, KeyPath, Map, describe
from helm_inlay.model.errors import suggestion

Problems = list[tuple[KeyPath, str]]

_SCALARS = {str: "string", bool: "boolean", int: "integer"}
_NAMES = {str: "a string", bool: "true or false", int: "an integer", dict: "a map", list: "a list"}


class Field:
    """This is the declaration of one field of a struct. `field` explains its shape."""

    def __init__(self, shape: Data, description: str, required: bool) -> None:
        self.shape = shape
        self.description = description
        self.required = required


def field(shape: Data, description: str, *, required: bool = False) -> Data:
    """Declare a field. An unset one is None.

    A shape is `str`, `bool`, `int`, `object` (anything), a `Struct`, `[shape]` for a list,
    `{str: shape}` for a map, a set of allowed strings, or a tuple of alternatives.
    """
    return Field(shape, description, required)


class Struct:
    """A struct is a validated YAML map. Its attribute `values_key` is the field `valuesKey`."""

    fields: dict[str, tuple[str, Field]]

    def __init_subclass__(cls) -> None:
        cls.fields = dict(getattr(cls, "fields", {}))
        for attribute, value in list(vars(cls).items()):
            if isinstance(value, Field):
                first, *rest = attribute.rstrip("_").split("_")
                cls.fields[first + "".join(word.title() for word in rest)] = attribute, value
                setattr(cls, attribute, None)

    def problems(self) -> list[str]:
        """Say what is wrong with this combination of fields."""
        return []


def decode(shape: Data, value: Data, path: KeyPath, problems: Problems) -> Data:
    """Return `value` in the given shape, and add all that is wrong with it to `problems`."""
    if shape is object:
        return value
    options = shape if isinstance(shape, tuple) else (shape,)
    shape = next((option for option in options if _type_of(option) is type(value)), None)
    if shape is None:
        expected = " or ".join(_NAMES[_type_of(option)] for option in options)
        hint = "; put it in quotes" if str in options and isinstance(value, int | float) else ""
        problems.append((path, f"must be {expected}, not {describe(value)}{hint}"))
    elif isinstance(shape, set) and value not in shape:
        allowed = " or ".join(sorted(shape))
        problems.append(
            (path, "; ".join(filter(None, (f"must be {allowed}", suggestion(value, shape)))))
        )
    elif isinstance(shape, list):
        return [decode(shape[0], item, (*path, i), problems) for i, item in enumerate(value)]
    elif isinstance(shape, dict):
        return {k: decode(shape[str], item, (*path, k), problems) for k, item in value.items()}
    elif isinstance(shape, type) and issubclass(shape, Struct):
        return _decode_struct(shape, value, path, problems)
    return value


def _decode_struct(cls: type[Struct], value: Map, path: KeyPath, problems: Problems) -> Struct:
    result, known = cls(), len(problems)
    for name, item in value.items():
        if name not in cls.fields:
            hint = suggestion(name, cls.fields) or f"the fields are {', '.join(cls.fields)}"
            problems.append(((*path, name), f"is an unknown field; {hint}"))
        elif item is not None or cls.fields[name][1].shape is object:
            attribute, declared = cls.fields[name]
            setattr(result, attribute, decode(declared.shape, item, (*path, name), problems))
    if len(problems) == known:
        missing = [n for n, (_, f) in cls.fields.items() if f.required and value.get(n) is None]
        found = [f"needs `{name}`" for name in missing] or result.problems()
        problems.extend((path, problem) for problem in found)
    return result


def json_schema(shape: Data) -> Map:
    if shape is object:
        return {}
    if isinstance(shape, tuple):
        return {"anyOf": [json_schema(option) for option in shape]}
    if isinstance(shape, set):
        return {"type": "string", "enum": sorted(shape)}
    if isinstance(shape, list):
        return {"type": "array", "items": json_schema(shape[0])}
    if isinstance(shape, dict):
        return {"type": "object", "additionalProperties": json_schema(shape[str]) or True}
    if shape in _SCALARS:
        return {"type": _SCALARS[shape]}
    fields = {name: declared for name, (_, declared) in shape.fields.items()}
    required = [name for name, declared in fields.items() if declared.required]
    return {
        "type": "object",
        "properties": {
            n: {"description": f.description, **json_schema(f.shape)} for n, f in fields.items()
        },
        **({"required": required} if required else {}),
        "additionalProperties": False,
    }


def _type_of(shape: Data) -> type:
    if isinstance(shape, type):
        return shape if shape in _SCALARS else dict
    return str if isinstance(shape, set) else type(shape)
