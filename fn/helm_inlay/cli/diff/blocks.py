"""This groups `diff`'s lines, so that an equal change stands once, with the names that it reaches.

Say that a new chart tag reaches the releases `cart` and `shop` in prod and staging, and a new
`replicas` only `shop` in prod. That gives one block for both releases, and then one for `shop`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from helm_inlay.cli.diff.lines import Line

_NAMED_CAUSES = 4
_ALWAYS_NAMED = 8

# For each release or object, these are the clusters in which it changes.
Reach = dict[str, tuple[str, ...]]


class Entry(NamedTuple):
    """An entry holds the lines of one release or object, its `subject`, in one cluster."""

    subject: str
    kind: str
    cluster: str
    lines: list[Line]
    source: str = ""


class Part(NamedTuple):
    """A part holds lines of a block. With `clusters`, they reach only those."""

    clusters: tuple[str, ...]
    lines: list[Line]


class Block(NamedTuple):
    """A block holds the changes of one subject, or those that several have in common.

    With `all_but`, its subjects are those of the last block that named its own, less these.
    """

    kind: str
    reach: Reach
    parts: list[Part]
    source: str = ""
    all_but: tuple[str, ...] = ()


class NameList(NamedTuple):
    """This names objects of one `kind`, or releases, that change in the same clusters."""

    clusters: tuple[str, ...]
    kind: str
    names: list[str]


def name_lists(reach: Iterable[tuple[str, Sequence[str]]]) -> list[NameList]:
    """Sort subjects, each with its clusters, into lists that say the clusters and the kind once."""
    found: dict[tuple[tuple[str, ...], str], list[str]] = {}
    for subject, clusters in reach:
        kind, name = subject.split(" ", 1) if " " in subject else ("", subject)
        found.setdefault((tuple(clusters), kind), []).append(name)
    return [NameList(*key, names) for key, names in found.items()]


def blocks_of(entries: Iterable[Entry]) -> list[Block]:
    """Return the shared changes, the widest first, and then each subject's own."""
    ordered = sorted(entries, key=lambda entry: entry[:3])
    changed = [entry for entry in ordered if entry.kind == "changed"]
    blocks = list(_blocks_of_changed(changed))
    # What is added or removed is read as a whole, so it shares a block only with its equals.
    equals: dict[object, list[Entry]] = {}
    others = (entry for entry in ordered if entry.kind != "changed")
    for (_, kind), found in groupby(others, lambda entry: entry[:2]):
        own = list(found)
        content = tuple((entry.cluster, *map(_change_in, entry.lines)) for entry in own)
        equals.setdefault((kind, content), []).extend(own)
    for own in equals.values():
        source = _joined(entry.source for entry in own)
        blocks.append(_block(own[0].kind, _reach_of(own), _merged(own))._replace(source=source))
    blocks.sort(key=lambda block: (-len(block.reach), list(block.reach), block.kind))
    return list(_with_short_names(blocks))


def _blocks_of_changed(entries: list[Entry]) -> Iterator[Block]:
    by_subjects: dict[object, list[tuple[Line, Reach]]] = {}
    for line, reach in _merged(entries):
        key = tuple(reach.items()) if len(reach) > 1 else tuple(reach)
        by_subjects.setdefault(key, []).append((line, reach))
    for lines in by_subjects.values():
        whole = {
            subject: tuple(sorted({cluster for _, reach in lines for cluster in reach[subject]}))
            for subject in lines[0][1]
        }
        yield _block("changed", whole, lines)


def _block(kind: str, whole: Reach, lines: list[tuple[Line, Reach]]) -> Block:
    by_clusters: dict[tuple[str, ...], list[Line]] = {}
    for line, reach in lines:
        by_clusters.setdefault(() if reach == whole else next(iter(reach.values())), []).append(
            line
        )
    order = sorted(by_clusters, key=lambda some: (bool(some), -len(some), some))
    return Block(kind, whole, [Part(clusters, by_clusters[clusters]) for clusters in order])


def _merged(entries: list[Entry]) -> list[tuple[Line, Reach]]:
    """Return each distinct change once, with all its causes and with what it reaches."""
    found: dict[Line, list[tuple[str, Entry]]] = {}
    for entry in entries:
        for line in entry.lines:
            found.setdefault(_change_in(line), []).append((line.cause, entry))
    return [
        (
            line._replace(cause=_joined(cause for cause, _ in uses)),
            _reach_of([entry for _, entry in uses]),
        )
        for line, uses in found.items()
    ]


def _change_in(line: Line) -> Line:
    return line._replace(cause="")


def _reach_of(entries: list[Entry]) -> Reach:
    return {
        subject: tuple(dict.fromkeys(entry.cluster for entry in own))
        for subject, own in groupby(entries, lambda entry: entry.subject)
    }


def _joined(causes: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(filter(None, causes)))
    more = len(distinct) - _NAMED_CAUSES
    return "; ".join(distinct[:_NAMED_CAUSES]) + (f"; and {more} more" if more > 0 else "")


def _with_short_names(blocks: list[Block]) -> Iterator[Block]:
    """Spare the reader a long list of names that is nearly the same as the one before it."""
    named: Reach = {}
    for block in blocks:
        missing = tuple(subject for subject in named if subject not in block.reach)
        is_most = len(block.reach) > max(_ALWAYS_NAMED, 2 * len(missing))
        if missing and is_most and block.reach.items() <= named.items():
            yield block._replace(all_but=missing)
        else:
            named = block.reach
            yield block
