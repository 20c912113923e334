"""Kubernetes label selectors."""

from __future__ import annotations

import re

from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError

_REQUIREMENT = (
    r"\s*(?:!\s*(?P<absent>[\w./-]+)"
    r"|(?P<key>[\w./-]+)(?:\s*(?P<op>[=!]?=)\s*(?P<value>[\w.-]*)"
    r"|\s+(?P<set>in|notin)\s*\((?P<values>[\w.,\s-]*)\))?)\s*(?:,|$)"
)


class Selector:
    """Each requirement is a key, the values that it may have (None for any), and a negation."""

    def __init__(self, text: str) -> None:
        self.requirements: list[tuple[str, set[str] | None, bool]] = []
        position = 0
        while text[position:].strip():
            match = re.compile(_REQUIREMENT).match(text, position)
            if not match:
                raise InlayError(f"{text!r} is not a selector such as `a=b,c in (d,e),!f`")
            values = match["value"] if match["op"] else match["values"]
            allowed = None if values is None else {value.strip() for value in values.split(",")}
            negated = bool(match["absent"]) or match["op"] == "!=" or match["set"] == "notin"
            self.requirements.append((match["absent"] or match["key"], allowed, negated))
            position = match.end()

    def matches(self, labels: Map) -> bool:
        return all(
            (key in labels and (allowed is None or str(labels[key]) in allowed)) != negated
            for key, allowed, negated in self.requirements
        )
