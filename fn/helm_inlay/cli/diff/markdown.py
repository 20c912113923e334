"""For a pull request, `diff` writes a summary and as much of the rest as a comment holds.

Hazards and findings are never folded, and take their room before any change does.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from helm_inlay.cli.common.console import count
from helm_inlay.cli.common.coverage import Coverage
from helm_inlay.cli.common.markdown import (
    COMMENT_BYTES,
    code,
    code_block,
    join_within,
    size_of,
    table_row,
    titled_list,
)
from helm_inlay.cli.common.terminal import cut_around_difference
from helm_inlay.cli.diff.blocks import Block, NameList, name_lists
from helm_inlay.cli.diff.lines import Line
from helm_inlay.cli.diff.review import Notice, Review, Section

_UNSEEN_BYTES = 4000
_LAST_LINE_BYTES = 200  # `join_within` needs some room to say what it leaves out.
_SMALLEST_SHARE = 3000
_FOLDED_FROM = 25
_NAMES_FOLDED_FROM = 9
_LONGEST_VALUE = 300
_LONGEST_DIFF = 60

# A piece writes itself in the number of bytes that it is given, or in its least size.
_Piece = Callable[[int], str]


def markdown(review: Review, revision: str, coverage: Coverage) -> str:
    total = f"**{summary}**" if (summary := review.summary()) else "No changes"
    total += " in what builds," * bool(coverage.errors)
    text = f"{total} against {code(revision)}. This covers {coverage}.\n\n"
    errors = list(map(str, coverage.errors))
    text += titled_list("**This does not build:**", errors, _UNSEEN_BYTES, "diff")
    end = titled_list("It could not see:", coverage.unseen, _UNSEEN_BYTES, "diff")
    notices = [
        partial(_under_heading, title, [partial(write, one, coverage) for one in own])
        for title, write, own in (
            ("Hazards", _hazard, review.hazards),
            ("Findings", _notice, review.findings),
        )
        if own
    ]
    titles = dict.fromkeys(section.title for section in review.sections)
    changes = [
        partial(_sections, title, [s for s in review.sections if s.title == title], coverage)
        for title in titles
    ]
    room = COMMENT_BYTES - size_of(text + end)
    warnings = "".join(_sharing(notices, room - _LAST_LINE_BYTES * len(changes)))
    return text + warnings + "".join(_sharing(changes, room - size_of(warnings))) + end


def _sharing(pieces: Iterable[_Piece], room: int, least: int = 0) -> Iterator[str]:
    """Write the pieces so that the small ones are whole, and the large ones share the rest."""
    whole = [(piece, piece(COMMENT_BYTES)) for piece in pieces]
    share = room
    for index, size in enumerate(sorted(size_of(text) for _, text in whole)):
        share = max(room // (len(whole) - index), least)
        if size > share:
            break
        room -= size
    return (text if size_of(text) <= share else piece(share) for piece, text in whole)


def _under_heading(title: str, pieces: list[_Piece], room: int) -> str:
    heading = f"## {title}\n\n"
    room -= size_of(heading) + 1
    texts = _sharing(pieces, room - _LAST_LINE_BYTES, _SMALLEST_SHARE)
    return heading + join_within(texts, len(pieces), room).rstrip("\n") + "\n\n"


def _hazard(hazard: Notice, coverage: Coverage, room: int) -> str:
    lists = hazard.as_name_lists()
    if not lists:
        return _notice(hazard, coverage, room)
    start = f"- **{count(len(hazard.clusters), 'object')}**: {code(hazard.message)}\n"
    return start + _names(lists, "  ", coverage, room - size_of(start))


def _notice(notice: Notice, coverage: Coverage, room: int) -> str:
    start = f"- {code(notice.message)}\n"
    items = (
        f"  - **{code(subject)}**{_where(clusters, coverage)}{source and f', at {code(source)}'}\n"
        for (subject, source), clusters in notice.clusters.items()
    )
    return start + join_within(items, len(notice.clusters), room - size_of(start))


def _sections(title: str, sections: list[Section], coverage: Coverage, room: int) -> str:
    pieces: list[_Piece] = []
    for section in sections:
        because = section.cause and f"### Because of {code(section.cause)}\n\n"
        # What changes matters more to a reviewer than all the fields of what is new.
        ordered = sorted(section.blocks, key=lambda block: block.kind == "added")
        for index, block in enumerate(ordered):
            start = ("" if index else because) + ("#### " if because else "### ")
            pieces.append(partial(_block, start, block, section.noun, coverage))
    return _under_heading(title, pieces, room)


def _block(start: str, block: Block, noun: str, coverage: Coverage, room: int) -> str:
    if len(block.reach) == 1:
        ((subject, clusters),) = block.reach.items()
        text = f"{start}{code(subject)} ({block.kind}){_where(clusters, coverage)}\n\n"
    else:
        text = f"{start}{count(len(block.reach), noun)} ({block.kind})\n\n"
        names = _names(name_lists(block.reach.items()), "", coverage, room // 2) + "\n"
        text += _folded("Names", names) if len(block.reach) >= _NAMES_FOLDED_FROM else names
    text += block.source and f"At {code(block.source)}\n\n"
    items = [
        item
        for some, lines in block.parts
        for item in _items(f"Only{_where(some, coverage)}:\n\n" if some else "", lines, noun)
    ]
    if not items:
        return text
    room -= size_of(text) + _LAST_LINE_BYTES
    body = join_within(items, len(items), room).strip("\n") + "\n\n"
    is_long = body.count("\n") >= _FOLDED_FROM + 3
    return text + (_folded(count(len(items), "change"), body) if is_long else body)


def _names(lists: list[NameList], indent: str, coverage: Coverage, room: int) -> str:
    items = []
    for clusters, kind, names in lists:
        title = (code(kind) + _where(clusters, coverage)).strip()
        items.append(f"\n{indent}- {title and f'{title}: '}{code(names[0])}")
        items += (f", {code(name)}" for name in names[1:])
    return join_within(items, len(items), room).strip("\n") + "\n"


def _items(title: str, lines: list[Line], noun: str) -> Iterator[str]:
    """Yield a table's rows, and then the changed texts. The first item carries the headings."""
    start = f"\n{title}"
    head = table_row("Value" if noun == "release" else "Field", "Before", "After", "Cause")
    head += "|---|---|---|---|\n"
    for line in (line for line in lines if not line.diff):
        old, new = cut_around_difference(line.old, line.new, _LONGEST_VALUE)
        yield start + head + table_row(*map(code, (line.path, old, new, line.cause)))
        start = head = ""
    for line in (line for line in lines if line.diff):
        notes = " -> ".join(filter(None, (line.old, line.new)))
        caption = ", ".join(map(code, filter(None, (line.path, notes, line.cause))))
        more = len(line.diff) - _LONGEST_DIFF
        rest = [f"... and {count(more, 'more line')}"] if more > 0 else []
        yield f"{start}\n{caption}\n\n" + code_block([*line.diff[:_LONGEST_DIFF], *rest], "diff")
        start = ""


def _where(clusters: Iterable[str], coverage: Coverage) -> str:
    names = coverage.name_clusters(list(clusters))
    return names and f" in {code(names)}"


def _folded(summary: str, text: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{text}</details>\n\n"
