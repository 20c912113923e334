"""This module keeps the comments on a release's own values.

When a layer displaces such a value, the value moves to the record, and its comments go with it.
"""

from __future__ import annotations

from collections.abc import Iterator

from helm_inlay.krm.item import Item
from helm_inlay.model.data import MISSING, KeyPath, changes, get
from helm_inlay.yamlio.dump import dump
from helm_inlay.yamlio.edit import edit, reads_as
from helm_inlay.yamlio.load import load_one
from helm_inlay.yamlio.text_spans import MapEntry

_IN_RELEASE, _IN_RECORD = ("spec", "values"), ("values",)


def carry_values(release: Item, was: str, record: Item | None, record_was: str) -> None:
    """Copy comments both ways. `was` and `record_was` are the texts that the two came with."""
    for path in _replaced(release, was):
        if record and "#" in was:
            _copy(was, (*_IN_RELEASE, *path), record, (*_IN_RECORD, *path))
        if "#" in record_was:
            _copy(record_was, (*_IN_RECORD, *path), release, (*_IN_RELEASE, *path))


def _replaced(release: Item, was: str) -> Iterator[KeyPath]:
    """Yield the paths whose lines come or go. A scalar that only changes keeps its comment."""
    before = get(load_one(was, ""), (0, *_IN_RELEASE)) if was else MISSING
    for path, new in changes(before, get(release.data, _IN_RELEASE)):
        if any(v is MISSING or isinstance(v, dict | list) for v in (get(before, path), new)):
            yield path


def _copy(source: str, at: KeyPath, target: Item, to: KeyPath) -> None:
    """Write an entry of `target` as `source` has it, if that has a comment and means the same."""
    if get(target.data, to) is MISSING or not (theirs := MapEntry.find(source, (0, *at))):
        return
    if "#" not in theirs.lines:
        return
    text = edit(target.text, [target.data]) if target.text else dump([target.data])
    if ours := MapEntry.find(text, (0, *to)):
        text = ours.replaced_by(theirs.lines)
        if reads_as(text, [target.data]):
            target.text = text
