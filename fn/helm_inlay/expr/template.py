"""`${{ expression }}` in parsed data. A result is never expanded again, and never parsed."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from helm_inlay.expr.cel_syntax import end_of_expression
from helm_inlay.model.data import Data, KeyPath, describe, to_json
from helm_inlay.model.dollars import AsWritten, derive, is_substitutable
from helm_inlay.model.errors import InlayError
from helm_inlay.model.location import Location

Evaluate = Callable[[str], Data]


@cache
def parse(text: str) -> tuple[str, ...]:
    """Text and expressions in turn, starting and ending with text."""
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
    """A whole-scalar expression keeps its type. Inside text, `escape` keeps a result mere text."""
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
    # A $ that a result brings must not start a placeholder together with the text around it.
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
    raise InlayError(f"{subject} is {describe(value)}, which is not text", remedy=f"{hint}")
