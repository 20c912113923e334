"""The planner's decision for one stack, as a table. test_differential.py lets Flux judge it."""

import pytest

from helm_inlay.engine.entry import MAYBE, Entry, Unread, ValuesRef, shape_of
from helm_inlay.engine.plan.split import Split
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.model.helm_set import parse_path
from helm_inlay.yamlio.values import read_values

# The entries from lowest to highest, what goes inline, and what stays of each entry that has any.
# `secret` shows only its keys, `outside` may set anything, and `target` is an unread targetPath.
CASES = {
    "known entries are merged": (
        ["a: {b: 1, c: 1}", "a: {c: 2}", "own d: [1]"], "{a: {b: 1, c: 2}, d: [1]}", {},
    ),
    "the module's example": (
        [
            "{db: {host: h, user: u}, ports: [80], tls: false}",
            "secret {db: {user: x}, tls: {key: x}}",
            "{db: {port: 1}, ports: [443], tls: {ca: c}}",
        ],
        "{db: {host: h, port: 1}, ports: [443], tls: {ca: c}}",
        {0: "tls: false"},
    ),
    "what an unread entry may override stays": (["a: 1", "outside", "b: 2"], "b: 2", {0: "a: 1"}),
    "a later scalar makes the lower needless": (["a: 1", "secret a: ${V}", "a: 2"], "a: 2", {}),
    "a later map may merge with the lower one": (
        ["a: {b: 1}", "outside", "a: {c: 2}"], "a: {c: 2}", {0: "a: {b: 1}"},
    ),
    "a secret's scalar replaces a whole map": (["a: {b: 1}", "secret a: x"], "{}", {}),
    "a scalar between two maps clears what is unread": (
        ["outside", "a: null", "a: {b: 1}"], "a: {b: 1}", {1: "a: null"},
    ),
    "with nothing unread below, it need not": (
        ["a: null", "a: {b: 1}", "secret c: x"], "a: {b: 1}", {},
    ),
    "a variable may become a map": (["a: {b: 1}", "a: ${V}"], "a: ${V}", {0: "a: {b: 1}"}),
    "a quoted variable would lose its quotes": (['{a: "${V}", b: 1}'], "b: 1", {0: 'a: "${V}"'}),
    "a targetPath holds back only its key": (["a: {b: 1, c: 2}", "target a.b"], "a: {c: 2}", {}),
    "a list can be inline if the item that is written exists": (
        ["a: [{b: 1}]", "target a[0].c"], "a: [{b: 1}]", {},
    ),
    "and stays if it does not": (["a: [{b: 1}]", "target a[1].c"], "{}", {0: "a: [{b: 1}]"}),
    "an empty map stays": (["{a: {}, b: 1}"], "b: 1", {0: "a: {}"}),
    "unless something fills it": (["a: {}", "a: {b: 1}"], "a: {b: 1}", {}),
    "or it was inline already": (["a: {}", "own a: {}"], "a: {}", {}),
    "an empty map that is inline is never filled": (
        ["a: {b: 1}", "own a: {}"], "a: {}", {0: "a: {b: 1}"},
    ),
    "a parent that is left empty goes too": (["a: {b: {}}"], "{}", {0: "a: {b: {}}"}),
    "an empty map stays under a variable key": (["a:\n  ${V}: {}"], "{}", {0: "a:\n  ${V}: {}"}),
    "an empty map inside a list is safe": (["a: [{}, {b: {}}]"], "a: [{}, {b: {}}]", {}),
}  # fmt: skip


def values(text):
    return read_values(text, "a case")[0]


def entry_of(text):
    kind, _, rest = text.partition(" ")
    entry = Entry(text, {})
    if kind == "target":
        entry.ref = ValuesRef({"targetPath": rest})
        entry.ref.paths = (parse_path(rest),)
    if kind in ("secret", "outside", "target"):
        return entry.leave_unread(
            Unread(kind), shape_of(values(rest)) if kind == "secret" else MAYBE
        )
    return Entry(text, values(rest if kind == "own" else text))


@pytest.mark.parametrize(("texts", "inline", "stays"), CASES.values(), ids=CASES)
def test_a_stack_splits_into_what_goes_inline_and_what_stays(texts, inline, stays):
    entries = [entry_of(text) for text in texts]
    own = next((e for e in entries if e.label.startswith("own ")), Entry("own", {}))
    stack = Stack(own, substituted=True, edited=[], removed=[])
    for entry in dict.fromkeys([*entries, own]):
        stack.push(entry)
    split = Split(stack, substituted=True)
    assert split.inline == values(inline)
    assert split.kept == {entries[index]: values(text) for index, text in stays.items()}
