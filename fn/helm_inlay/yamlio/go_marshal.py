"""Write YAML byte for byte as Go's sigs.k8s.io/yaml does, with sorted keys and folded lines.

That library's emitter is a port of libyaml's, so only the choice of quotes and the order are ours.
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cmp_to_key

from yaml import events
from yaml.cyaml import CEmitter  # type: ignore[attr-defined]

from helm_inlay.model.data import Data, to_json
from helm_inlay.yamlio.scalars import HELM_WORDS, resolve

_BASE_60 = r"[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+(?:\.[0-9_]*)?"
_CLOCK = r"(?:[01]?\d|2[0-3])(?::[0-5]?\d){2}(?:[.,]\d+)?"
_TIMESTAMP = rf"(\d{{4}})-(\d\d?)-(\d\d?)(?: +{_CLOCK}|[Tt]{_CLOCK}(?:Z|[-+]\d\d:\d\d))?"


class InexactError(Exception):
    """Go may write this value differently. The message describes it, and never quotes it."""


def marshal(value: Data) -> str:
    out = io.StringIO()
    emitter = CEmitter(out, allow_unicode=True, width=80)
    start = events.StreamStartEvent(), events.DocumentStartEvent()
    for event in (*start, *_events(value), events.DocumentEndEvent()):
        emitter.emit(event)
    return out.getvalue()


def number_text(number: float) -> str:
    """Print a number that has come through JSON as Go does."""
    if number - number == 0 and number == int(number) and abs(number) <= 2**53:
        return str(int(number))
    if not 1e-4 <= abs(number) < 1e6:
        raise InexactError("a number that Go may print with an exponent")
    return repr(number)


def _events(value: Data) -> Iterator[events.Event]:
    if isinstance(value, dict):
        yield events.MappingStartEvent(None, None, True)
        for key in sorted(value, key=cmp_to_key(_compare)):
            yield from _events(key)
            yield from _events(value[key])
        yield events.MappingEndEvent()
    elif isinstance(value, list):
        yield events.SequenceStartEvent(None, None, True)
        for item in value:
            yield from _events(item)
        yield events.SequenceEndEvent()
    elif isinstance(value, str):
        if not re.sub(r"[\n\t\r]", "", value).isprintable():
            raise InexactError("a character that is not printable")
        style = "|" if "\n" in value else '"' if _needs_quotes(value) else ""
        yield events.ScalarEvent(None, None, (True, True), str.__str__(value), style=style)
    else:
        text = to_json(value) if isinstance(value, bool | None) else number_text(value)
        yield events.ScalarEvent(None, None, (True, True), text)


def _needs_quotes(text: str) -> bool:
    if not isinstance(resolve(text, HELM_WORDS), str) or re.fullmatch(_BASE_60, text):
        return True
    if stamp := re.fullmatch(_TIMESTAMP, text, re.ASCII):
        with suppress(ValueError):
            return bool(date(int(stamp[1]) or 400, int(stamp[2]), int(stamp[3])))
    return False


def _compare(one: str, other: str) -> int:
    """Compare keys as Go does: letters come last, and a run of digits counts as its number."""
    at = next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), None)
    if at is None:
        return len(one) - len(other)
    a, b = one[at], other[at]
    if a.isalpha() or b.isalpha():
        return a.isalpha() - b.isalpha() or ord(a) - ord(b)
    lead = "1" if "0" in (a, b) and re.search(r"[1-9][0-9]*\Z", one[:at]) else "0"
    left, right = (re.split(r"[^0-9]", key[at:])[0] for key in (one, other))
    if max(len(left), len(right)) > 17:
        raise InexactError("a key with a very long number")
    return int(lead + left) - int(lead + right) or len(left) - len(right) or ord(a) - ord(b)
