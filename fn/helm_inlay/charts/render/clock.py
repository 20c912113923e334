"""This tells whether a render may depend on the time, or on the machine's time zone."""

from __future__ import annotations

import re
from collections.abc import Iterable

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.model.data import strings

# The functions that format a date take the present time for an argument that is not a time.
_FUNCTION = re.compile(
    r"(?<![\w.$])(now|ago|date|dateInZone|date_in_zone|htmlDate|htmlDateInZone|toDate|mustToDate)\b"
)
_NAME_PARTS = ("now", "ago", "date", "Date")
_STRING = r""""(?:\\.|[^"\\\n])*+"|`[^`]*+`|'(?:\\.|[^'\\\n])'"""
# An action is a comment, or runs to its end. Outside of a string, Go refuses a backslash.
_ACTION = re.compile(rf"\{{\{{(?:-?\s*/\*.*?\*/|((?:{_STRING}|[^}}\\]|\}}(?!\}}))*+))", re.DOTALL)


def chart_reads_the_clock(chart: Chart) -> bool:
    """Any of a chart's files and default values may reach `tpl`."""
    return any(
        texts_read_the_clock(map(each.text, each.files))
        or texts_read_the_clock(strings(each.values))
        for each, _, _ in chart.with_subcharts()
    )


def texts_read_the_clock(texts: Iterable[str]) -> bool:
    templates = (t for t in texts if "{{" in t and any(part in t for part in _NAME_PARTS))
    return any(_calls_the_clock(action) for text in templates for action in _ACTION.findall(text))


def _calls_the_clock(action: str) -> bool:
    """A string is no code, unless it is a template for `tpl` or a name to build one with."""
    if not _FUNCTION.search(action):
        return False
    texts = [text[1:-1].replace('\\"', '"') for text in re.findall(_STRING, action)]
    return (
        bool(_FUNCTION.search(re.sub(_STRING, " ", action)))
        or any(_FUNCTION.fullmatch(text) and "{{" in action for text in texts)
        or texts_read_the_clock(texts)
    )
