"""A budget limits the work of an analysis, and with it the time and the memory.

Work is counted and not timed, so a chart gets the same answer on every machine. Handling one
alternative of a value is one step. Counting actions alone would not do, because one action may
handle a single path or thousands of them.
"""

from __future__ import annotations

STEPS_PER_ACTION = 10

# A chart may take the least steps, and more for each action that it has. A million steps take
# about a third of a second. Of the public charts that can be followed, bjw-s' app-template takes
# the most: 0.8 million for 3,000 actions.
_LEAST_STEPS = 1_500_000
_STEPS_FOR_EACH_ACTION = 600
_MOST_STEPS = 12_000_000


class TooComplexError(Exception):
    """The analysis has given up on the templates, so they may read anything."""


class Budget:
    """A budget counts the steps that are `spent`, and ends the analysis once they pass `limit`."""

    __slots__ = ("limit", "spent")

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.spent = 0

    def spend(self, steps: int) -> None:
        self.spent += steps
        if self.spent > self.limit:
            raise TooComplexError


def steps_allowed(actions: int) -> int:
    """Return the limit for a chart whose templates have this many actions."""
    return min(_LEAST_STEPS + _STEPS_FOR_EACH_ACTION * actions, _MOST_STEPS)
