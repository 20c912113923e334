"""This takes a Secret that stands among a release's values out of Helm's error message.

Helm quotes the whole text on which `tpl` fails, and the value that a function cannot use. A chart's
own `fail` may print anything.
"""

from __future__ import annotations

import re

from helm_inlay.model.data import Map, to_json
from helm_inlay.sources.source import encode_base64
from helm_inlay.views.diff.concealed import HIDDEN, conceal, concealed_parts

REFUSED_BY_SCHEMA = "values don't meet the specifications of the schema"

# Callers read the template and the line from the message, so those stay even if a secret is `1`.
_PLACE = r"""(?<![^\s("])[^\s("]+/templates/[^\s:)"]+(?::\d+)*"""
_QUOTED = r'"(?:[^"\\\n]|\\.)*"'
_SHORTEST_WITHIN_A_WORD = 6


def without_secrets(message: str, values: Map) -> str:
    """A schema's report stays whole, as it is parsed, and its faults are worded without values."""
    if message.startswith(REFUSED_BY_SCHEMA):
        return message
    message = re.sub(_QUOTED, lambda found: _unless_secret(found[0]), message)
    secrets = (text for _, part in concealed_parts(conceal(values)) for text in part.secrets())
    forms = {form for secret in secrets for form in _forms_of(secret) if form}
    patterns = map(_pattern_for, sorted(forms, key=len, reverse=True))
    anything = "|".join([f"({_PLACE})", *patterns])
    return re.sub(anything, lambda found: found[1] or HIDDEN, message)


def _unless_secret(quoted: str) -> str:
    text = re.sub(r"\\(.)", lambda found: "\n" if found[1] in "nrt" else found[1], quoted)
    return quoted if isinstance(conceal(text), str) else f'"{HIDDEN}"'


def _forms_of(secret: str) -> list[str]:
    """A template may have encoded the text, or indented or quoted each of its lines."""
    lines = [line.strip() for line in secret.splitlines()]
    return [encode_base64(secret), *lines, *(to_json(line)[1:-1] for line in lines)]


def _pattern_for(text: str) -> str:
    pattern = r"\s+".join(map(re.escape, text.split()))  # `toYaml` folds a long line.
    return pattern if len(text) >= _SHORTEST_WITHIN_A_WORD else rf"(?<!\w){pattern}(?!\w)"
