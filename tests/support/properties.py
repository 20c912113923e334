"""What must hold for any text that we parse ourselves. The tests and the fuzzer share these."""

import math

from helm_inlay.expr import jsonpath_syntax, source_path, template
from helm_inlay.krm.resource_list import ResourceList
from helm_inlay.model import helm_set
from helm_inlay.model.data import get, same, show_path
from helm_inlay.model.errors import InlayError
from helm_inlay.yamlio import dump, load, values
from support.harness import config_map, parse, release, resource_list

HEAD = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\n"


def _outcome(read):
    try:
        return read()
    except InlayError:
        return None


def slicing(text):
    """Cutting a list into items agrees with parsing all of it, before and after writing."""
    text = text if text.startswith(HEAD) else HEAD + "items:\n" + text
    whole = _outcome(lambda: [d for d in load.Reader(text, "").documents() if d is not None])
    resources = _outcome(lambda: ResourceList(text))
    hints = resources and _outcome(
        lambda: [(item.kind, item.name_hints()) for item in resources.items]
    )
    items = resources and _outcome(lambda: [item.data for item in resources.items])
    if items is None:
        listed = whole and len(whole) == 1 and whole[0].get("items")
        is_valid = isinstance(listed, list) and all(isinstance(item, dict) for item in listed)
        assert not (
            is_valid and whole[0]["kind"] == "ResourceList" and "functionConfig" not in whole[0]
        )
        return
    assert same(items, whole[0].get("items") or [])
    for item, (kind, names) in zip(resources.items, hints, strict=True):
        if item.data.get("kind"):
            assert kind == str(item.data["kind"])
        assert not item.name or item.name in names
    written = "".join(resources.write(resources.items, [], in_place=False))
    assert same(load.load_one(written, "")["items"], items)


def scalars(text):
    """A string comes back from our writer unchanged, for Helm's typing and for PyYAML's."""
    data = {"k": [text, {text: text}]}
    for written in (dump.dump(data), dump.flow(data)):
        assert next(load.ValuesReader(written, "").documents()) == data
        assert parse(written) == [data]
    for document in _outcome(lambda: values.read_values(f"k: {text}", "")) or ():
        number = get(document, ("k",))
        assert not isinstance(number, float) or math.isfinite(number)
        assert same(load.load_one(dump.dump(document), ""), document)


def set_paths(text):
    """A path prints back to itself, and sets exactly the place that it names."""
    target, _, value = text.partition("\n")
    for path, typed in (
        _outcome(lambda: helm_set.parse_assignments(target, value, literal=False)) or ()
    ):
        assert helm_set.parse_path(show_path(path)) == path
        if sum(step for step in path if isinstance(step, int)) < 1000:
            helm_set.assign(result := {}, path, typed)
            assert get(result, path) is typed


def templates(text):
    """Escaped text is only text, and any other text is split or refused."""
    if "$$" not in text:
        assert template.parse.__wrapped__(text.replace("${{", "$${{")) == (text,)
    parts = _outcome(lambda: template.parse.__wrapped__(text))
    assert parts is None or (len(parts) % 2 and all(part in text for part in parts[1::2]))


def json_paths(text):
    """Any key can be selected in brackets, and any path selects or is refused."""
    quoted = text.replace("\\", "\\\\").replace("'", "\\'")
    if text != "*":  # kubectl takes that for a wildcard
        assert source_path.select({"a": {text: 1}}, f".a['{quoted}']", "") == 1
    data = {"a": [{"b": 1, "c": "x"}, {"b": [None]}, "s"], "b": {"a": {"b.c": True}}}
    _outcome(lambda: source_path.select(data, text, ""))
    jsonpath_syntax.parse.cache_clear()


_LIST = resource_list([release(values={"a": "x\n- y"}), config_map("c", "a: 1\n")])
# Each property, with pieces from which inputs for it are put together.
PROPERTIES = {
    slicing: [
        *_LIST.splitlines(keepends=True)[3:], "- a: &x 1\n", "- b: *x\n", '- a: "open\n', '- b"\n',
        "- {kind: X}\n", "# note\n", "\n", "  kind: Y\n", "  'kind': Z\n", "---\n", "other: 1\n",
        "- a: [\n", "]\n", "-\n", "- - a\n", "- # c\n  kind: K\n", "-   kind: W\n",
        "  t: |+\n    x\n\n", "  - k: v\n", "items:\n", "  metadata:\n    name: q\n",
        "    name: r\n", "\t\n",
    ],
    scalars: [
        *"0189-+._:eExob#'\"\\ \n\tyn~=<|>&*!%@`,[]{}?$", "2024-1-2", "null", "on", ".inf",
        "é", "😀", "\u2028", "\x85", "\r", "---",
    ],
    set_paths: [*"ab.,=\\{}'\"\n", "[0]", "[2]", "[", "]", "true", "007", "-1"],
    templates: ["${{", "}}", "$", "{", "}", "'", '"', " ", "vars.a", "\\", "//", "\n", "r'", "'''"],
    json_paths: [*"ab.$*{}[]'\"\\:,-01 /", "..", "[?(@", ")]", "==", ".b", ">", "true", "where"],
}  # fmt: skip
