"""Fill in one template of a ResourceSet, where we can tell exactly what flux-operator makes of it.

The operator writes the template as YAML, pastes inputs into that text and parses it again. So a
string's quoting decides what an input does: `replicas: << inputs.count >>` becomes a number.
"""

from __future__ import annotations

import re

from helm_inlay.model.data import MISSING, Data, Map, describe, get, to_json
from helm_inlay.yamlio.scalars import HELM_WORDS, as_chart_sees, key_text, resolve, style_of

_ACTION = re.compile(r"<< *inputs((?:\.[A-Za-z_]\w*)+)(?: *\| *(quote|int))? *>>", re.ASCII)
_ENDS_THE_QUOTES = {"": "", "|": "", "'": "'", '"': '"\\'}


class NotFollowedError(Exception):
    """`reason` may name an input, and never quotes its value."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def fill(template: Data, inputs: Map) -> Data:
    if isinstance(template, list):
        return [fill(item, inputs) for item in template]
    if isinstance(template, dict):
        filled = {_key(key, inputs): fill(value, inputs) for key, value in template.items()}
        if len(filled) < len(template):
            raise NotFollowedError("an input makes two keys the same")
        return filled
    return _scalar(template, inputs) if isinstance(template, str) and "<<" in template else template


def _key(template: str, inputs: Map) -> str:
    key = fill(template, inputs)
    if key is None or key == "<<":
        raise NotFollowedError("an input makes a key that is no text")
    return key if isinstance(key, str) else key_text(key)


def _scalar(template: str, inputs: Map) -> Data:
    between = _ACTION.sub("x", template)
    if "<<" in between or "<<<" in template:
        raise NotFollowedError("it uses more of the template language than << inputs.name >>")
    style = style_of(template)
    if (whole := _ACTION.fullmatch(template)) and whole[2] == "quote":
        return _printed(whole, inputs)

    def paste(action: re.Match[str]) -> str:
        text = _printed(action, inputs)
        is_safe = text.isprintable()
        if action[2] == "quote":
            text, is_safe = to_json(text), is_safe and text.isascii()
        if not text or text != text.strip():
            # It could change a block's indentation, or vanish where the operator folds a line.
            line = template[: action.start()].rpartition("\n")[2]
            is_safe &= bool(line.strip()) if style == "|" else not re.search(r"\s", between)
        if not is_safe or set(text) & set(_ENDS_THE_QUOTES[style]):
            raise NotFollowedError(f"inputs{action[1]} would change the YAML around it")
        return text

    text = _ACTION.sub(paste, template)
    if style:
        return text
    if text and style_of(text):
        raise NotFollowedError("an input would be read as YAML, not as one value")
    value = resolve(text, HELM_WORDS)
    if isinstance(value, float):
        if value - value != 0:
            raise NotFollowedError("an input would be read as infinity or NaN")
        return as_chart_sees(value)
    return value


def _printed(action: re.Match[str], inputs: Map) -> str:
    """An input as Go prints it."""
    name, path = f"inputs{action[1]}", tuple(action[1].split(".")[1:])
    if path[0] == "provider":
        raise NotFollowedError(f"the operator sets {name}")
    value = get(inputs, path)
    if value is MISSING:
        raise NotFollowedError(f"an input lacks {name}")
    if action[2] == "int":
        if not re.fullmatch(r"0|-?[1-9][0-9]{0,14}", str(value)):
            raise NotFollowedError(f"{name} is not a plain whole number")
        return str(value)
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return to_json(value)
    if not isinstance(value, int | float):
        raise NotFollowedError(f"{name} is {describe(value)}")
    if value and not 1e-4 <= abs(value) < 1e6:
        raise NotFollowedError(f"{name} is a number that Go may print with an exponent")
    return str(as_chart_sees(value))
