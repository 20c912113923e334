"""Most scalars recur, so the readers and the writer keep tables of those that they have seen.

The tables are plain dicts, which the hot loops read directly. They hold only what can be computed
again, so one that has grown too large is simply emptied before the next text.
"""

from __future__ import annotations

from helm_inlay.model.data import Map

LONGEST_KEPT = 200  # Longer scalars seldom recur.
MOST_KEPT = 50_000


def empty_if_full(table: Map) -> None:
    if len(table) > MOST_KEPT:
        table.clear()
