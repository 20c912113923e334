"""This module expands `${{ expression }}` in the strings of data that is already parsed.

A result is never expanded again and never parsed as YAML, so it cannot inject anything.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from helm_inlay.expr.cel_syntax import end_of_expression
from helm_inlay.model.data import Data, KeyPath, describe, to_json
from helm_inlay.model.dollars import AsWritten, derive, is_substitutable
from helm_inlay.model.errors import InlayError
from helm_inlay.model.location import Location

Evaluate = Callable[[str], Data]


@lru_cache(maxsize=4096)
def parse(text: str) -> tuple[str, ...]:
    """Split into text and expressions in turn: `a${{ b }}` gives `("a", "b", "")`."""
    parts, literal, position = [], "", 0
    while (start := text.find("${{", position)) >= 0:
        if start > position and text[start - 1] == "$":
            literal += text[position : start - 1] + "${{"
            position = start + 3
            continue
        end = end_of_expression(text, start + 3)
        if end < 0:
            raise InlayError("a ${{ is never closed by }}", remedy="write $${{ for a literal one")
        parts += [literal + text[position:start], text[start + 3 : end].strip()]
        literal, position = "", end + 2
    return (*parts, literal + text[position:])


def expand_text(text: str, evaluate: Evaluate, escape: Callable[[str], str] = str) -> Data:
    """Expand one string. If it is a single expression, the result keeps its type.

    A result inside other text goes through `escape`, so that it cannot act as syntax, such as a
    glob's.
    """
    if "${{" not in text:
        return text
    parts = list(parse(str.__str__(text)))
    if len(parts) == 3 and not parts[0] and not parts[2]:
        return evaluate(parts[1])
    ingredients: list[str] = []
    for index, part in enumerate(parts):
        if index % 2:
            ingredients.append(result := as_string(evaluate(part), f"`{part}`"))
            parts[index] = escape(result)
        else:
            ingredients.append(
                AsWritten(part) if isinstance(text, AsWritten) and text.style else part
            )
    joined = "".join(parts)
    if not is_substitutable(joined):
        return joined
    # A `$` from a result must not join the text around it to form a `${VAR}` for Flux.
    return derive(joined, ingredients, from_literal=True)


def expand(
    data: Data, evaluate: Evaluate, locate: Callable[[KeyPath], Location], path: KeyPath = ()
) -> Data:
    try:
        if isinstance(data, str):
            return expand_text(data, evaluate)
        if isinstance(data, list):
            return [expand(item, evaluate, locate, (*path, i)) for i, item in enumerate(data)]
        if not isinstance(data, dict):
            return data
        result = {
            as_string(expand(key, evaluate, locate, (*path, key)), "a key"): expand(
                item, evaluate, locate, (*path, key)
            )
            for key, item in data.items()
        }
        if len(result) < len(data):
            raise InlayError("two keys of one map expand to the same text", public=True)
        return result
    except InlayError as error:
        raise error.at(where=locate(path)) from None


def as_string(value: Data, subject: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float):
        return to_json(value)
    hint = "give it a default" if value is None else "use toJson() or toYaml()"
    raise InlayError(f"{subject} is {describe(value)}, which is not text", remedy=hint)
