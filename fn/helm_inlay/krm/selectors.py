"""This module parses Kubernetes label selectors, which kustomize also applies to annotations."""

from __future__ import annotations

import re

from helm_inlay.model.data import Map, to_json
from helm_inlay.model.errors import InlayError

_GAP = r"[ \t\r\n]*"
_WORD = r"[^ \t\r\n=!(),<>]"
_REQUIREMENT = (
    rf"{_GAP}(?:!{_GAP}(?P<absent>{_WORD}+)|(?P<key>{_WORD}++){_GAP}"
    rf"(?:(?P<operator>[=!]?=|[<>]){_GAP}(?P<value>{_WORD}*)"
    rf"|(?P<set>in|notin){_GAP}\((?P<values>[^()]*)\))?){_GAP}(?P<end>,|\Z)"
)
_NAME = r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
_KEY = rf"(?:(?=[^/]{{1,253}}/){_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?{_NAME}"
_NAME_RULE = "up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end"


class Selector:
    """A selector is a list of requirements that an object's labels must all meet.

    Each requirement is a key, the values that it may have (None for any), and whether it is
    negated. For `tier>1`, the requirement is only that `tier` exists, and the bound is kept apart.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.requirements: list[tuple[str, set[str] | None, bool]] = []
        self._bounds: list[tuple[str, str, int]] = []
        position, more = 0, bool(text.strip(" \t\r\n"))
        while more:
            match = re.compile(_REQUIREMENT).match(text, position)
            if not match:
                raise self._error(f"it goes wrong from column {position + 1}")
            self._add(match)
            position, more = match.end(), bool(match["end"])

    def matches(self, labels: Map) -> bool:
        return all(
            (key in labels and (allowed is None or _text(labels[key]) in allowed)) != negated
            for key, allowed, negated in self.requirements
        ) and all(
            (number := _integer(_text(labels[key]))) is not None
            and (number > bound if operator == ">" else number < bound)
            for key, operator, bound in self._bounds
        )

    def _add(self, match: re.Match[str]) -> None:
        key, operator = match["absent"] or match["key"], match["operator"]
        if not re.fullmatch(_KEY, key):
            raise self._error(f"the key {key!r} must be an optional `domain/` and {_NAME_RULE}")
        listed = match["value"] if operator else match["values"]
        values = None if listed is None else [v.strip(" \t\r\n") for v in listed.split(",")]
        for value in values or ():
            if value and not re.fullmatch(_NAME, value):
                raise self._error(f"the value {value!r} must be {_NAME_RULE}")
        # Go's parser takes the commas before the bracket in pairs, and needs one left over.
        if match["set"] and re.search(r"(?<!,)(,,)+$", "".join(listed.split())):
            raise self._error("it has a comma too many before `)`")
        if operator in ("<", ">"):
            if (bound := _integer(match["value"])) is None:
                raise self._error(f"`{operator}` needs a whole number")
            self._bounds.append((key, operator, bound))
            values = None
        negated = bool(match["absent"]) or operator == "!=" or match["set"] == "notin"
        self.requirements.append((key, None if values is None else set(values), negated))

    def _error(self, problem: str) -> InlayError:
        return InlayError(
            f"{self.text!r} is not a selector: {problem}",
            remedy="write it like `a=b,c in (d,e),!f,g>1`",
        )


def _text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value)


def _integer(text: str) -> int | None:
    """Return the number, if Go reads the text as a 64-bit integer."""
    match = re.fullmatch(r"([-+]?)0*([0-9]{1,19})", text)
    return number if match and -(2**63) <= (number := int(match[1] + match[2])) < 2**63 else None
