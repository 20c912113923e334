"""A release keeps its references if a later step of its host, such as a patch, may change them."""

from __future__ import annotations

from helm_inlay.engine.entry import Entry, Unread
from helm_inlay.engine.plan.size import check_size
from helm_inlay.engine.plan.split import Split
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.model.data import Map


class LaterChange:
    """This tells the planner to keep a release's references, and what may still go inline.

    `values` is the new `spec.values`, which includes the layers in `lifted`. The other layers
    become references. `reason` also tells the user what would let everything go inline.
    """

    def __init__(self, reason: str, values: Map, lifted: list[Entry]) -> None:
        self.reason = reason
        self.values = values
        self.lifted = lifted


def values_with(stack: Stack, lower: list[Entry], upper: list[Entry]) -> Map | None:
    """Merge these layers into `spec.values`, if that is right whatever the references hold.

    `lower` go below the release's own values, and `upper` above them. Returns None otherwise.
    """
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
