"""A release whose references must stay as they are, because its host may yet change them."""

from __future__ import annotations

from helm_inlay.engine.entry import Entry, Unread
from helm_inlay.engine.plan.size import check_size
from helm_inlay.engine.plan.split import Split
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.model.data import Map


class LaterChange:
    """The layers in `lifted` are in `values` with the release's own. The others become references.

    `reason` also says what would let everything go inline.
    """

    def __init__(self, reason: str, values: Map, lifted: list[Entry]) -> None:
        self.reason = reason
        self.values = values
        self.lifted = lifted


def values_with(stack: Stack, lower: list[Entry], upper: list[Entry]) -> Map | None:
    """`spec.values` with these layers merged in, if that is the same over any references at all."""
    if not (lower or upper):
        return stack.written
    if any(layer.unread for layer in (*lower, *upper)):
        return None
    own = Entry("spec.values", stack.written)
    alone = Stack(own, substituted=stack.substituted, edited=[], removed=[])
    anything = Entry("the references", {}).leave_unread(Unread(""))
    alone.entries = [anything, *lower, own, *upper]
    split = Split(alone, substituted=stack.substituted)
    if split.kept:
        return None
    check_size(split.inline, alone)
    return split.inline
