"""These functions tell the variables that Flux has yet to fill in from text that looks the same.

Say that `P` comes from a Secret. After our substitution, `${P}` and `$${P}` both read `${P}`,
although the cluster gets the Secret's value for one, and that very text for the other. So `diff`
compares objects in which the first is a `PendingText`, which knows its variables.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping

from helm_inlay.model.data import Data, map_strings, strings
from helm_inlay.model.trace import Variable

# This finds each `${NAME`, with all the dollars before it.
PLACEHOLDER = re.compile(r"(\$+)\{#?(\w+)")


class PendingText(str):
    """This text has unknown variables. It equals only the same text with the same variables."""

    variables: tuple[Variable, ...]

    @property
    def meaning(self) -> list[object]:
        return [variable.meaning for variable in self.variables]

    def __eq__(self, other: object) -> bool:
        is_alike = isinstance(other, PendingText) and self.meaning == other.meaning
        return is_alike and str.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def pending_text(text: str, variables: Iterable[Variable]) -> str:
    """Give a text its variables. Without any, it stays a plain one."""
    pending = PendingText(text)
    pending.variables = tuple(variables)
    return pending if pending.variables else text


def variables_at(
    places: Iterable[tuple[str, bool]], find: Callable[[str], Variable]
) -> list[Variable]:
    """`places` has the name in each `${NAME` of a text, and whether Flux substitutes it there."""
    by_name: dict[str, list[bool]] = {}
    for name, is_substituted in places:
        by_name.setdefault(name, []).append(is_substituted)
    found = []
    for name, flags in by_name.items():
        if any(flags):
            variable = find(name)
            escaped = tuple(number for number, flag in enumerate(flags, 1) if not flag)
            is_mixed = escaped and variable.value is None
            found.append(variable._replace(escaped=escaped) if is_mixed else variable)
    return found


def pending_in(data: Data) -> dict[str, Variable]:
    """Collect by name the variables of all the pending texts in `data`."""
    variables: dict[str, Variable] = {}

    def places() -> Iterator[tuple[str, bool]]:
        for text in strings(data):
            own = {v.name: v for v in text.variables} if isinstance(text, PendingText) else {}
            variables.update(own)
            seen: Counter[str] = Counter()
            for _, name in PLACEHOLDER.findall(text):
                seen[name] += 1
                yield name, name in own and seen[name] not in own[name].escaped

    return {variable.name: variable for variable in variables_at(places(), variables.__getitem__)}


def placeholders_in(data: Data) -> list[str]:
    """List the name in each `${NAME`, whether or not Flux substitutes it."""
    found = (name for text in strings(data) for _, name in PLACEHOLDER.findall(text))
    return list(dict.fromkeys(found))


def named_in(text: str, variables: Mapping[str, Variable]) -> list[Variable]:
    return [variables[name] for name in placeholders_in(text) if name in variables]


def with_pending(data: Data, variables: Mapping[str, Variable]) -> Data:
    """Take each `${NAME}` for the variable of that name, where its origin cannot be followed."""
    if not variables:
        return data
    return map_strings(data, lambda text: pending_text(text, named_in(text, variables)))
