"""This reads a chart repository's index.yaml.

An index can be tens of MB, and only a few fields of one chart are wanted. So that chart's lines are
cut out and parsed alone. If that fails, the whole index is parsed.
"""

from __future__ import annotations

import json
import mmap
import re
import threading
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import IO, NamedTuple

import yaml

from helm_inlay.model.data import Data, Map
from helm_inlay.model.errors import InlayError, suggestion
from helm_inlay.sources.flux import semver

_FIELDS = ("version", "urls", "digest", "created")


class IndexedChart(NamedTuple):
    """This is what an index says about one version of a chart."""

    version: str
    url: str
    digest: str
    created: str


class RepositoryIndex:
    """An index lists a repository's charts. Threads may share it, and its file may be closed."""

    def __init__(self, file: IO[bytes]) -> None:
        if not file.read(1):
            raise InlayError("its index.yaml is empty")
        self._text = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._charts: dict[str, list[IndexedChart]] = {}
        self._is_whole = False
        self._lock = threading.Lock()

    def choose(self, chart: str, version: str) -> IndexedChart:
        """Pick a version as source-controller does.

        A version that is spelt exactly like `version` wins. Otherwise the highest in the range
        does, and among equal ones the one that was created last.
        """
        with self._lock:
            listings = self._listings(chart)
        if exact := [listing for listing in listings if listing.version == version]:
            return exact[0]
        tied = semver.highest(version, (listing.version for listing in listings))
        highest = [listing for listing in listings if listing.version in tied]
        return max(highest, key=_time) if len(highest) > 1 else highest[0]

    def _listings(self, chart: str) -> list[IndexedChart]:
        if chart not in self._charts and (part := self._lines_of(chart)):
            try:
                self._charts.update(_read(part))
            except InlayError:
                pass  # The lines do not parse alone, so the whole index is read below.
        if chart not in self._charts and not self._is_whole:
            self._charts.update(_read(self._text[:]))
            self._is_whole = True
        if not self._charts.get(chart):
            raise InlayError("its index has no such chart", remedy=suggestion(chart, self._charts))
        return self._charts[chart]

    def _lines_of(self, chart: str) -> bytes:
        """Cut out the lines of one chart, if the index is laid out as Helm writes it."""
        text = self._text
        entries = re.compile(rb"(?:^|\n)entries:\r?(?=\n  [^\s#-])").search(text)
        key = re.compile(rb"\n  " + re.escape(chart.encode()) + rb":\r?(?=\n)")
        start = entries and key.search(text, entries.end())
        if not (entries and start):
            return b""
        if re.compile(rb"\n[^\s#]").search(text, entries.end(), start.start()):
            return b""  # The key lies beyond the end of `entries`.
        end = re.compile(rb"\n(?:  )?[^\s#-]").search(text, start.end())
        return b"entries:" + text[start.start() : end.start() + 1 if end else None]


def _read(text: bytes) -> dict[str, list[IndexedChart]]:
    try:
        if re.match(rb'\s*\{\s*"', text):
            document = json.loads(text, object_hook=_trimmed)
        else:
            events = yaml.parse(text, yaml.CBaseLoader)
            document = _node(next(e for e in events if isinstance(e, yaml.NodeEvent)), events, 0)
        return {
            chart: [_listing(entry) for entry in entries or () if _is_entry(entry)]
            for chart, entries in (document["entries"] or {}).items()
        }
    except (
        yaml.YAMLError,
        StopIteration,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ):
        raise InlayError("its index.yaml is not a chart index", remedy="check the url") from None


def _listing(entry: Map) -> IndexedChart:
    version, urls, digest, created = (entry.get(field) or "" for field in _FIELDS)
    return IndexedChart(str(version), str(urls[0]) if urls else "", str(digest), str(created))


def _is_entry(data: Data) -> bool:
    return isinstance(data, dict) and isinstance(data.get("version"), str)


def _trimmed(members: Map) -> Map:
    return {field: members.get(field) for field in _FIELDS} if _is_entry(members) else members


def _node(event: yaml.Event, events: Iterator[yaml.Event], depth: int) -> Data:
    """Build data from YAML events. Scalars stay text, and an entry keeps only `_FIELDS`."""
    if isinstance(event, yaml.ScalarEvent):
        return "" if not event.style and event.value in ("null", "~") else event.value
    if isinstance(event, yaml.AliasEvent):
        raise ValueError("an alias where Helm writes none")
    members = []
    while not isinstance(event_below := next(events), yaml.CollectionEndEvent):
        member = _node(event_below, events, depth + 1)
        if isinstance(event, yaml.SequenceStartEvent):
            members.append(member)
        elif depth == 1 or member in (_FIELDS if depth else ("entries",)):
            members.append((member, _node(next(events), events, depth + 1)))
        else:
            _skip(events)
    return members if isinstance(event, yaml.SequenceStartEvent) else dict(members)


def _skip(events: Iterator[yaml.Event]) -> None:
    depth = 0
    for event in events:
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if not depth:
            return


def _time(listing: IndexedChart) -> datetime:
    """Return when a version was created. To Flux, one without a date is the oldest."""
    try:
        time = datetime.fromisoformat(listing.created) if listing.created else datetime.min
    except ValueError:
        raise InlayError(
            f"its index says that {listing.version} was created {listing.created!r}, which is no "
            "date, so the newest of equal versions is not known",
            remedy="tell the repository's owner",
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
