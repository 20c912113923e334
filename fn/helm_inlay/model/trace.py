"""What a chart gets from one release, and why."""

from __future__ import annotations

from typing import NamedTuple

from helm_inlay.model.data import Data, KeyPath, Map
from helm_inlay.model.location import Location


class Variable(NamedTuple):
    """`value` is None if it is not known. `doubt` names an object that may override it.

    `draft` is its text, if only other variables in that are not known.
    """

    name: str
    value: str | None
    source: Location
    doubt: str
    draft: str = ""

    @property
    def meaning(self) -> tuple[str | None, ...]:
        """What decides its value. Where it is written counts only if nothing else is known."""
        holder = "" if self.value is not None or self.draft else self.source.file
        return self.name, self.value, self.doubt, self.draft, holder


class Overridden(NamedTuple):
    path: KeyPath
    value: Data
    source: Location
    unread: bool = False


class Row(NamedTuple):
    """One final value. An `unread` one is set by an entry that only Flux reads.

    `unless` are the unread entries that may override it. `pending` has, for each of its strings
    that Flux has yet to substitute, whether that is "bare" or "quoted".
    """

    path: KeyPath
    value: Data
    source: Location
    unread: bool
    inline: bool
    overrode: tuple[Overridden, ...]
    unless: tuple[str, ...]
    variables: tuple[Variable, ...]
    pending: tuple[str, ...]


class UnreadEntry(NamedTuple):
    """An entry that only Flux reads. `text` is its content, if that is here and no secret.

    `shape` has the keys that it may set: see `engine.entry`. It may spell a Secret's keys.
    """

    source: str
    fields: Map
    text: str | None
    shape: Data
    variables: tuple[Variable, ...] = ()  # those of `text`


class Trace(NamedTuple):
    """`values` are the known entries, merged. `stays` says what stays by reference, and why."""

    values: Map
    rows: list[Row]
    unread: list[UnreadEntry]
    stays: list[str]
