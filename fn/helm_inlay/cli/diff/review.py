"""This puts all that `diff` has found into the order in which a reviewer reads it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from helm_inlay.cli.common.console import count
from helm_inlay.cli.diff.blocks import Block, Entry, NameList, blocks_of, name_lists
from helm_inlay.cli.diff.lines import DEFAULT, Line, field_line, release_lines
from helm_inlay.files.checkout import Checkout
from helm_inlay.views.diff.field_changes import FieldChange
from helm_inlay.views.diff.object_change import Hazard, ObjectChange
from helm_inlay.views.diff.value_changes import ReleaseChange

RELEASES = "Releases"
_LOCATED_SUBJECTS = 8
_KINDS = ("changed", "added", "removed", "repaired")


class Notice(NamedTuple):
    """A notice is a hazard or a finding. `clusters` has a key for each subject and its line."""

    message: str
    clusters: dict[tuple[str, str], list[str]]

    def as_name_lists(self) -> list[NameList]:
        """Return only the names if a line for each would push all else off the first screen."""
        is_long = len(self.clusters) > _LOCATED_SUBJECTS
        reach = ((subject, clusters) for (subject, _), clusters in self.clusters.items())
        return name_lists(reach) if is_long else []


class Section(NamedTuple):
    """A section holds the blocks of releases, or of objects, which is what `noun` says.

    The objects that charts render have a section for each `cause`.
    """

    title: str
    noun: str
    blocks: list[Block]
    cause: str = ""


class Review(NamedTuple):
    """A review is what both the text and the Markdown format print. No section is empty."""

    hazards: list[Notice]
    findings: list[Notice]
    sections: list[Section]

    def summary(self) -> str:
        """Count what there is to read, as in `1 hazard, 2 releases changed`."""
        counts = [
            count(sum(len(notice.clusters) for notice in notices), noun)
            for noun, notices in (("hazard", self.hazards), ("finding", self.findings))
            if notices
        ]
        subjects = {
            (section.noun, block.kind, subject)
            for section in self.sections
            for block in section.blocks
            for subject in block.reach
        }
        kinds = Counter((noun, kind) for noun, kind, _ in subjects)
        counts += (
            f"{count(kinds[noun, kind], noun)} {kind}"
            for noun in ("release", "object")
            for kind in _KINDS
            if kinds[noun, kind]
        )
        return ", ".join(counts)


def review_of(
    releases: list[ReleaseChange],
    objects: Sequence[ObjectChange],
    hazards: Sequence[Hazard],
    checkouts: Sequence[Checkout] = (),
    chart_lines: Callable[[ReleaseChange], list[Line]] | None = None,
) -> Review:
    """`chart_lines` gives what `--charts` adds to a release. Its "broken" lines are findings."""
    entries: dict[tuple[str, str], list[Entry]] = {}
    findings, defaults = [], []
    for change in releases:
        lines = list(release_lines(change, checkouts))
        for line in chart_lines(change) if chart_lines else ():
            if line.kind == "broken":
                message = f"{line.path}: {line.new}"
                findings.append((message, change.release, line.cause, change.cluster))
            elif line.path.startswith(DEFAULT):
                defaults.append(Entry(change.release, "changed", change.cluster, [line]))
            else:
                lines.append(line)
        entry = Entry(change.release, change.kind, change.cluster, lines)
        entries.setdefault((change.release, change.cluster), []).append(entry)
    objects = _with_distinct_kinds(objects)
    others = []
    for one in (one for one in objects if not one.release):
        entry = _object_entry(one, one.fields, checkouts)
        if one.object.kind == "HelmRelease":
            empty = Entry(one.object.id, one.kind, one.cluster, [])
            own = entries.setdefault((one.object.id, one.cluster), [empty])[0]
            own.lines.extend(line._replace(path=f"(release) {line.path}") for line in entry.lines)
        else:
            others.append(entry)
    sections = [
        Section(RELEASES, "release", blocks_of(e for own in entries.values() for e in own)),
        *_rendered_sections([one for one in objects if one.release], checkouts),
        Section("Other objects", "object", blocks_of(others)),
        Section("Defaults of the charts", "release", blocks_of(defaults)),
    ]
    return Review(
        _notices((one.message, one.subject, one.source, one.cluster) for one in hazards),
        _notices(findings),
        [section for section in sections if section.blocks],
    )


def _with_distinct_kinds(objects: Sequence[ObjectChange]) -> list[ObjectChange]:
    """Write `Kind.group` where two API groups have an object of one kind and name."""
    labels = Counter(one.label for one in {change.object for change in objects})
    return [
        one._replace(object=one.object._replace(kind=f"{one.object.kind}.{one.object.group}"))
        if labels[one.object.label] > 1 and one.object.group
        else one
        for one in objects
    ]


def _notices(found: Iterable[tuple[str, str, str, str]]) -> list[Notice]:
    """Gather rows of message, subject, source and cluster under their messages."""
    notices: dict[str, Notice] = {}
    for message, subject, source, cluster in dict.fromkeys(found):
        notice = notices.setdefault(message, Notice(message, {}))
        notice.clusters.setdefault((subject, source), []).append(cluster)
    return list(notices.values())


def _rendered_sections(
    objects: list[ObjectChange], checkouts: Sequence[Checkout]
) -> Iterator[Section]:
    by_cause: dict[str, list[Entry]] = {}
    for one in objects:
        fields: dict[str, list[FieldChange]] = {} if one.fields else {one.cause: []}
        for field in one.fields:
            fields.setdefault(field.cause or one.cause, []).append(field._replace(cause=""))
        for cause, own in fields.items():
            entry = _object_entry(one._replace(cause=""), own, checkouts)
            by_cause.setdefault(cause, []).append(entry)
    for cause, entries in by_cause.items():
        yield Section("What charts render", "object", blocks_of(entries), cause)


def _object_entry(
    one: ObjectChange, fields: list[FieldChange], checkouts: Sequence[Checkout]
) -> Entry:
    lines = [
        field_line(field._replace(cause=field.cause or one.cause), checkouts) for field in fields
    ]
    if one.kind != "changed":
        # The title names the object's file, so only a field from another file needs its own.
        is_plain = (
            bool(field.new and field.new.source.file == one.source.file) for field in fields
        )
        lines = [
            line._replace(cause="") if plain else line
            for line, plain in zip(lines, is_plain, strict=True)
        ]
    elif not lines:
        lines = [Line("changed", "(object)", "", one.cause or "changed", one.source)]
    return Entry(one.object.label, one.kind, one.cluster, lines, one.source)
