"""A trace describes what a chart gets from one release, and why."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from helm_inlay.model.data import Data, KeyPath, Map
from helm_inlay.model.location import Location


class Variable(NamedTuple):
    """This is one of Flux's post-build variables, as it went into a value.

    `value` is None if it is not known. `doubt` names an object that may override it. `draft` is its
    text, if that is known except for other variables in it.

    An unknown one may depend on `others`: the variables in its draft, and its namesakes in other
    objects that may set it. If a text has `${NAME}` several times, `escaped` numbers those that
    Flux leaves as they are.
    """

    name: str
    value: str | None
    source: Location
    doubt: str
    draft: str = ""
    others: tuple[Variable, ...] = ()
    escaped: tuple[int, ...] = ()

    @property
    def meaning(self) -> tuple[object, ...]:
        """This is what a diff compares. The file counts only if nothing else is known."""
        holder = "" if self.value is not None or self.draft else self.source.file
        others = tuple(other.meaning for other in self.others)
        return self.name, self.value, self.doubt, self.draft, holder, others, self.escaped

    @property
    def holders(self) -> list[Location]:
        """These are all the places from which the value, or a part of its draft, may come."""
        own = [] if self.draft else [self.source]
        found = [*own, *(holder for other in self.others for holder in other.holders)]
        return list(dict.fromkeys(filter(None, found)))


class Overridden(NamedTuple):
    """This is a value that an entry set, and that a later one replaced."""

    path: KeyPath
    value: Data
    source: Location
    unread: bool = False
    followed: Map | None = None


class Row(NamedTuple):
    """A row is one final value, with where it came from.

    `unread` says that an entry which only Flux reads sets it, and `unless` names the unread entries
    that may override it. `pending` says "bare" or "quoted" for each of its strings that Flux has
    yet to substitute. `locked` names the lock that the value is from, and its cluster or context.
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
    locked: str = ""
    followed: Map | None = None  # This says which object an unread value follows, and how.
    # If the entries of `unless` only write into this list, and cannot replace it, they write here.
    unless_at: tuple[KeyPath, ...] = ()


class UnreadEntry(NamedTuple):
    """This describes an entry that only Flux reads.

    `text` is its content, if we have that and it is no secret. `shape` has the keys that it may
    set, as `engine/entry.py` explains. Those may be a Secret's keys, so they must not be shown.
    """

    source: str
    fields: Map
    text: str | None
    shape: Data
    variables: tuple[Variable, ...] = ()  # These are the variables in `text`.
    followed: Map | None = None


class Trace:
    """A trace holds a release's final values, and one row for each of them.

    `values` are the known entries, merged. `stays` says what stays by reference, and why.

    Finding a value's line is most of the work, and many callers need few lines. So in `unlocated`
    no row has its `overrode`, and only an unread one its `source`. `locate` fills those in for one
    row, and `rows` has them all.
    """

    def __init__(
        self,
        values: Map,
        unlocated: list[Row],
        locate: Callable[[Row], Row],
        unread: list[UnreadEntry],
        stays: list[str],
    ) -> None:
        self.values = values
        self.unlocated = unlocated
        self.locate = locate
        self.unread = unread
        self.stays = stays

    @cached_property
    def rows(self) -> list[Row]:
        return list(map(self.locate, self.unlocated))
