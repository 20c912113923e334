"""What Helm's functions do with maps and lists. Any other takes scalars and gives one."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import product
from math import prod

from helm_inlay.charts.templates.operations import Heap
from helm_inlay.charts.templates.values import (
    ANY,
    BLANK,
    NOTHING,
    UNKNOWN,
    Box,
    Value,
    Yaml,
    names,
    one,
    texts,
    union,
)

Function = Callable[[Heap, list[Value]], Value]

_FUNCTIONS: dict[str, Function] = {}
_MOST_COMBINATIONS = 64


def call(heap: Heap, name: str, arguments: list[Value]) -> Value:
    if re.match("must[A-Z]", name):
        name = name[4].lower() + name[5:]
    if name in ("dict", "list", "tuple") or arguments:
        return _FUNCTIONS.get(name, _scalar)(heap, arguments)
    return UNKNOWN


def _function(called: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        _FUNCTIONS.update(dict.fromkeys(called.split(), function))
        return function

    return register


def _scalar(heap: Heap, arguments: list[Value]) -> Value:
    heap.use_as_text(union(arguments))
    return UNKNOWN


@_function("toToml deepEqual toStrings urlJoin")
def _whole(heap: Heap, arguments: list[Value]) -> Value:
    heap.use_whole(union(arguments))
    return UNKNOWN


@_function("join has")
def _items_as_text(heap: Heap, arguments: list[Value]) -> Value:
    heap.use_as_text(arguments[0] | heap.field(arguments[-1], ANY))
    return UNKNOWN


@_function("not empty all any len kindIs kindOf typeIs typeIsLike typeOf")
def _test(heap: Heap, arguments: list[Value]) -> Value:
    heap.test(union(arguments))
    return UNKNOWN


@_function("eq ne")
def _compare(heap: Heap, arguments: list[Value]) -> Value:
    against_literal = any(ANY not in texts(argument) for argument in arguments)
    return (_test if against_literal else _scalar)(heap, arguments)


@_function("and or default coalesce")
def _either(heap: Heap, arguments: list[Value]) -> Value:
    heap.test(union(arguments))
    return union(arguments)


@_function("ternary")
def _ternary(_: Heap, arguments: list[Value]) -> Value:
    return union(arguments[:2])


@_function("required toString trim indent nindent")
def _last(_: Heap, arguments: list[Value]) -> Value:
    return arguments[-1]


@_function("trimSuffix trimPrefix trimAll")
def _trimmed(_: Heap, arguments: list[Value]) -> Value:
    return frozenset(ANY if isinstance(atom, str) else atom for atom in arguments[-1])


@_function("fail")
def _fail(_: Heap, __: list[Value]) -> Value:
    return BLANK


@_function("lookup getHostByName")
def _lookup(heap: Heap, _: list[Value]) -> Value:
    heap.log.looks_up = True
    return UNKNOWN


@_function("toYaml toYamlPretty toJson toRawJson toPrettyJson")
def _serialise(heap: Heap, arguments: list[Value]) -> Value:
    return one(Yaml(heap.snapshot(arguments[0])))


@_function("fromYaml fromYamlArray fromJson fromJsonArray")
def _deserialise(heap: Heap, arguments: list[Value]) -> Value:
    parts = (a.content if isinstance(a, Yaml) else UNKNOWN for a in arguments[0] - BLANK)
    return _copy_of(heap, heap.restore(union(parts)))


@_function("deepCopy")
def _copy(heap: Heap, arguments: list[Value]) -> Value:
    return _copy_of(heap, heap.restore(heap.snapshot(arguments[0])))


def _copy_of(heap: Heap, value: Value) -> Value:
    """What is set in a copy must not reach the values. It may also be a scalar."""
    scalars = frozenset(atom for atom in value if not isinstance(atom, tuple | Box))
    return heap.box(value - scalars) | scalars


@_function("dict")
def _dict(heap: Heap, arguments: list[Value]) -> Value:
    made = heap.box()
    for keys, value in zip(arguments[::2], arguments[1::2], strict=False):
        heap.store(made, keys, value)
    return made


@_function("list tuple")
def _list(heap: Heap, arguments: list[Value]) -> Value:
    return heap.box(fields={str(i): item for i, item in enumerate(arguments)}, is_list=True)


@_function("index get")
def _index(heap: Heap, arguments: list[Value]) -> Value:
    value = arguments[0]
    for keys in arguments[1:]:
        value = heap.fields(value, names(keys))
    return value


@_function("hasKey")
def _has_key(heap: Heap, arguments: list[Value]) -> Value:
    _index(heap, arguments)
    return UNKNOWN


@_function("dig")
def _dig(heap: Heap, arguments: list[Value]) -> Value:
    return _index(heap, [arguments[-1], *arguments[:-2]]) | union(arguments[-2:-1])


@_function("pluck")
def _pluck(heap: Heap, arguments: list[Value]) -> Value:
    return heap.list_of(heap.fields(union(arguments[1:]), names(arguments[0])))


@_function("pick")
def _pick(heap: Heap, arguments: list[Value]) -> Value:
    wanted = names(union(arguments[1:]))
    return heap.box(fields={name: heap.field(arguments[0], name) for name in wanted})


@_function("omit")
def _omit(heap: Heap, arguments: list[Value]) -> Value:
    return heap.box(arguments[0])


@_function("unset")
def _unset(_: Heap, arguments: list[Value]) -> Value:
    return arguments[0]


@_function("set")
def _set(heap: Heap, arguments: list[Value]) -> Value:
    heap.store(arguments[0], union(arguments[1:2]), arguments[-1])
    return arguments[0]


@_function("merge mergeOverwrite")
def _merge(heap: Heap, arguments: list[Value]) -> Value:
    heap.merge(arguments[0], union(arguments[1:]))
    return arguments[0] | heap.box(union(arguments[1:]))


@_function("keys")
def _keys(heap: Heap, arguments: list[Value]) -> Value:
    return heap.list_of(union(keys for keys, _ in heap.entries(union(arguments))))


@_function("values rest initial reverse compact uniq without slice sortAlpha")
def _same_items(heap: Heap, arguments: list[Value]) -> Value:
    return heap.list_of(heap.field(arguments[0], ANY))


@_function("concat")
def _concat(heap: Heap, arguments: list[Value]) -> Value:
    return heap.list_of(heap.field(union(arguments), ANY))


@_function("chunk")
def _chunk(heap: Heap, arguments: list[Value]) -> Value:
    return heap.list_of(_same_items(heap, arguments[-1:]))


@_function("append push prepend")
def _append(heap: Heap, arguments: list[Value]) -> Value:
    # Growing a list in place spares the loop around it a second pass.
    lists = frozenset(
        atom
        for atom in arguments[0]
        if isinstance(atom, Box) and atom.is_list and atom.fields.keys() <= {ANY}
    )
    heap.store(lists, UNKNOWN, arguments[-1])
    others = arguments[0] - lists
    if lists and not others:
        return lists
    return lists | heap.list_of(heap.field(others, ANY) | arguments[-1])


@_function("first")
def _first(heap: Heap, arguments: list[Value]) -> Value:
    return heap.field(arguments[0], "0")


@_function("last")
def _any_item(heap: Heap, arguments: list[Value]) -> Value:
    return heap.field(arguments[0], ANY)


@_function("split")
def _split_to_map(heap: Heap, arguments: list[Value]) -> Value:
    return _split(heap, arguments, "_")


@_function("splitList")
def _split_to_list(heap: Heap, arguments: list[Value]) -> Value:
    return _split(heap, arguments, "")


def _split(heap: Heap, arguments: list[Value], prefix: str) -> Value:
    heap.use_as_text(arguments[-1])
    lists = NOTHING
    for mark, text in product(texts(arguments[0]), texts(arguments[-1])):
        if not mark or ANY in mark + text:
            lists |= UNKNOWN
        else:
            parts = {f"{prefix}{i}": one(part) for i, part in enumerate(text.split(mark))}
            lists |= heap.box(fields=parts, is_list=True)
    return lists


@_function("print")
def _print(heap: Heap, arguments: list[Value]) -> Value:
    return arguments[0] if len(arguments) == 1 else _joined(heap, arguments)


@_function("printf")
def _printf(heap: Heap, arguments: list[Value]) -> Value:
    result = NOTHING
    for form in texts(arguments[0]):
        pieces = re.split("%[svd]", form)
        if ANY in form or "%" in "".join(pieces) or len(pieces) != len(arguments):
            return _scalar(heap, arguments)
        parts = [one(pieces[0])]
        for argument, piece in zip(arguments[1:], pieces[1:], strict=True):
            parts += [argument, one(piece)]
        result |= _joined(heap, parts)
    return result


def _joined(heap: Heap, parts: list[Value]) -> Value:
    heap.use_as_text(union(parts))
    options = [texts(part) for part in parts]
    if prod(map(len, options)) > _MOST_COMBINATIONS:
        return UNKNOWN
    return frozenset(re.sub(f"{ANY}+", ANY, "".join(chosen)) for chosen in product(*options))
