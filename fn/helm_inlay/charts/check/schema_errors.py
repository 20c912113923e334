"""This turns Helm's report of a failed schema check into one fault for each value.

A report looks like this:

    values don't meet the specifications of the schema(s) in the following chart(s):
    shop:
    - at '/port': 'anyOf' failed
      - at '/port': got boolean, want string
      - at '/port': got boolean, want integer

It becomes one fault at `port`, which says "got boolean, want string or integer".
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.check.known_keys import KnownKeys
from helm_inlay.charts.render.install import Fault, Install
from helm_inlay.model.data import MISSING, Data, KeyPath, Map, get

_QUOTED = r"'((?:[^'\\]|\\.)*)'"
_EXTRA = "the chart's schema does not allow this key"
_MISSING = "the chart's schema requires this key"
_MISMATCH = re.compile("got .*, want |value must be ")


@dataclass
class _Complaint:
    """A complaint is one item of Helm's report. Its `causes` are the items indented below it."""

    path: KeyPath
    text: str
    causes: list[_Complaint] = field(default_factory=list)

    @property
    def is_choice(self) -> bool:
        """Whether it would be enough to meet one of the causes."""
        return bool(re.match("'?(any|one)Of'? failed", self.text))


def schema_faults(
    report: str,
    chart: Chart,
    install: Install,
    merged: Map,
    known: KnownKeys,
    may_be_off: Callable[[KeyPath], bool],
) -> list[Fault] | None:
    """Return the faults that no unknown value could cure, or None if the report names no value."""

    def is_certain(complaint: _Complaint) -> bool:
        if complaint.causes:
            return (all if complaint.is_choice else any)(map(is_certain, complaint.causes))
        if may_be_off(complaint.path):
            return False
        if any(map(install.may_differ, known.schemas.conditions(complaint.path))):
            return False
        return complaint.text == _EXTRA or not install.may_differ(complaint.path)

    def faults(complaint: _Complaint) -> list[Fault]:
        path, causes = complaint.path, list(filter(is_certain, complaint.causes))
        if not causes:
            if complaint.text == _EXTRA:
                meant = known.meant(path, install.values)
                return [Fault("schema", path, _EXTRA, meant, is_about_key=True)]
            return [Fault("schema", path, _reason(complaint.text))]
        if not complaint.is_choice:
            return [fault for cause in causes for fault in faults(cause)]
        if all(cause.path == path and cause.text.startswith("got ") for cause in causes):
            wanted = " or ".join(dict.fromkeys(c.text.partition("want ")[2] for c in causes))
            return faults(_Complaint(path, f"{causes[0].text.partition(',')[0]}, want {wanted}"))
        return faults(min(causes, key=lambda cause: _distance(cause, len(path))))

    complaints = list(_parse(report, chart, merged))
    if not complaints:
        return None
    found = [fault for each in complaints if is_certain(each) for fault in faults(each)]
    meant = {fault.instead for fault in found}
    return list(
        {f.path: f for f in found[::-1] if f.reason != _MISSING or f.path not in meant}.values()
    )[::-1]


def _distance(branch: _Complaint, depth: int) -> tuple[int, int, int]:
    """Rank how far the value is from one branch of an `anyOf` or a `oneOf`.

    A branch is furthest if the value itself has the wrong type. Next comes one that wants another
    constant in a field, such as `type: s3`. After that, fewer complaints are nearer.
    """
    leaves = list(_leaves(branch))
    levels = [len(leaf.path) - depth for leaf in leaves if _MISMATCH.match(leaf.text)]
    is_other_kind = any(
        len(leaf.path) == depth + 1 and leaf.text.startswith("value must be") for leaf in leaves
    )
    return levels.count(0), is_other_kind, len(leaves)


def _leaves(complaint: _Complaint) -> Iterator[_Complaint]:
    if not complaint.causes:
        yield complaint
    for cause in complaint.causes:
        yield from _leaves(cause)


def _reason(text: str) -> str:
    if text == _MISSING:
        return text
    # Leave the value out, as this may go to a log. The finding points at the line that has it.
    text = re.sub(f"^{_QUOTED} (is not valid [^:]*).*", r"it \2", text)
    text = re.sub(f"^{_QUOTED} ", "it ", text)
    return f"the chart's schema refuses this value: {text}"


def _parse(report: str, chart: Chart, merged: Map) -> Iterator[_Complaint]:
    """Read a report. It has a list under each chart's name, and indents the causes of an item."""
    # Two subcharts may share a name, and they are reported in order.
    members = [
        (prefix[-1] if prefix else chart.name, prefix) for _, prefix, _ in chart.with_subcharts()
    ]
    prefixes: list[KeyPath] = []
    parents: list[_Complaint] = [top := _Complaint((), "")]
    for line in report.splitlines()[1:]:
        if item := re.fullmatch(f"( *)- at {_QUOTED}: (.*)", line):
            steps = [
                s.replace("~1", "/").replace("~0", "~") for s in _unescaped(item[2]).split("/")
            ]
            paths = [_typed(merged, (*prefix, *steps[1:])) for prefix in prefixes or [()]]
            path = next((path for path in paths if get(merged, path) is not MISSING), paths[0])
            del parents[len(item[1]) // 2 + 1 :]
            parents[-1].causes.append(complaint := _complaint(path, item[3]))
            parents.append(complaint)
        elif line.endswith(":"):
            prefixes = [prefix for name, prefix in members if name == line[:-1]]
    # Helm lists the keys of a map in no fixed order.
    yield from sorted(top.causes, key=lambda each: (str(each.path), each.text))


def _complaint(path: KeyPath, text: str) -> _Complaint:
    for start, reason in ("additional propert", _EXTRA), ("missing propert", _MISSING):
        if text.startswith(start):
            keys = sorted(map(_unescaped, re.findall(_QUOTED, text)))
            return _Complaint(path, text, [_Complaint((*path, key), reason) for key in keys])
    return _Complaint(path, _EXTRA if text == "false schema" and path else text)


def _unescaped(quoted: str) -> str:
    return re.sub(r"\\(.)", r"\1", quoted)


def _typed(data: Data, steps: KeyPath) -> KeyPath:
    """Turn the steps that index a list into numbers."""
    path: KeyPath = ()
    for step in steps:
        is_index = isinstance(get(data, path), list) and str(step).isdigit()
        path = (*path, int(step) if is_index else step)
    return path
