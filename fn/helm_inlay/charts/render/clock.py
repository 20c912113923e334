"""This tells whether a render may depend on the time, or on the machine's time zone."""

from __future__ import annotations

import re
from collections.abc import Iterable

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.render.actions import ACTION, STRING
from helm_inlay.model.data import strings

# The functions that format a date take the present time for an argument that is not a time.
_NAMES = "(now|ago|date|dateInZone|date_in_zone|htmlDate|htmlDateInZone|toDate|mustToDate)"
_FUNCTION = re.compile(rf"(?<![\w.$]){_NAMES}\b")
# A chart may put braces around a text such as `now | unixEpoch`, and give that to `tpl`.
_BARE_CALL = re.compile(rf"(?:^|[|(]) *{_NAMES} *(?:$|[|)]| [\"`(.$])")
_NAME_PARTS = ("now", "ago", "date", "Date")


def chart_reads_the_clock(chart: Chart) -> bool:
    """Any of a chart's files and default values may reach `tpl`."""
    return any(
        texts_read_the_clock(map(each.text, each.files))
        or texts_read_the_clock(strings(each.values))
        for each, _, _ in chart.with_subcharts()
    )


def texts_read_the_clock(texts: Iterable[str]) -> bool:
    return any(map(_reads_the_clock, (t for t in texts if any(p in t for p in _NAME_PARTS))))


def _reads_the_clock(text: str) -> bool:
    if "{{" not in text:
        return "\n" not in text and bool(_BARE_CALL.search(text))
    return any(map(_calls_the_clock, filter(_FUNCTION.search, ACTION.findall(text))))


def _calls_the_clock(action: str) -> bool:
    """A string in an action is no code, but it may be a text for `tpl` in its turn."""
    texts = (text[1:-1].replace('\\"', '"') for text in re.findall(STRING, action))
    return bool(_FUNCTION.search(re.sub(STRING, " ", action))) or texts_read_the_clock(texts)
