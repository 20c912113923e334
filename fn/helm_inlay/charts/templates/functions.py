"""This describes what each of Helm's template functions does with maps and lists.

For example, `pick .Values.a "x"` returns a new map whose `x` is `a.x`, and reads nothing else of
`a`. A function that is not listed here is taken to turn scalars into an unknown scalar.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import product
from math import prod

from helm_inlay.charts.templates.operations import Operations
from helm_inlay.charts.templates.values import (
    ANY,
    BLANK,
    NOTHING,
    UNKNOWN,
    Container,
    Value,
    YamlText,
    names,
    one,
    texts,
    union,
)

Function = Callable[[Operations, list[Value]], Value]

_FUNCTIONS: dict[str, Function] = {}
_MOST_COMBINATIONS = 64
_CHARACTERS_PER_STEP = 16
_VERB = re.compile("%[svd]")
_UNKNOWN_PARTS = re.compile(f"{ANY}+")


def call(ops: Operations, name: str, arguments: list[Value]) -> Value:
    if name.startswith("must") and name[4:5].isupper():
        name = name[4].lower() + name[5:]
    if arguments or name in ("dict", "list", "tuple"):
        return _FUNCTIONS.get(name, _scalar)(ops, arguments)
    return UNKNOWN


def _function(called: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        _FUNCTIONS.update(dict.fromkeys(called.split(), function))
        return function

    return register


def _scalar(ops: Operations, arguments: list[Value]) -> Value:
    ops.use_as_text(union(arguments))
    return UNKNOWN


@_function("toToml deepEqual toStrings urlJoin")
def _whole(ops: Operations, arguments: list[Value]) -> Value:
    ops.use_whole(union(arguments))
    return UNKNOWN


@_function("join has")
def _items_as_text(ops: Operations, arguments: list[Value]) -> Value:
    ops.use_as_text(arguments[0] | ops.field(arguments[-1], ANY))
    return UNKNOWN


@_function("not empty all any len kindIs kindOf typeIs typeIsLike typeOf")
def _test(ops: Operations, arguments: list[Value]) -> Value:
    ops.test(union(arguments))
    return UNKNOWN


@_function("eq ne")
def _compare(ops: Operations, arguments: list[Value]) -> Value:
    against_literal = any(ANY not in texts(argument) for argument in arguments)
    return (_test if against_literal else _scalar)(ops, arguments)


@_function("and or default coalesce")
def _either(ops: Operations, arguments: list[Value]) -> Value:
    ops.test(either := union(arguments))
    return either


@_function("ternary")
def _ternary(_: Operations, arguments: list[Value]) -> Value:
    return union(arguments[:2])


@_function("required toString trim indent nindent")
def _last(_: Operations, arguments: list[Value]) -> Value:
    return arguments[-1]


@_function("trimSuffix trimPrefix trimAll")
def _trimmed(_: Operations, arguments: list[Value]) -> Value:
    return frozenset(ANY if isinstance(option, str) else option for option in arguments[-1])


@_function("fail")
def _fail(_: Operations, __: list[Value]) -> Value:
    return BLANK


@_function("lookup getHostByName")
def _lookup(ops: Operations, _: list[Value]) -> Value:
    ops.log.calls_lookup = True
    return UNKNOWN


@_function("toYaml toYamlPretty toJson toRawJson toPrettyJson")
def _serialise(ops: Operations, arguments: list[Value]) -> Value:
    return one(YamlText(ops.snapshot(arguments[0])))


@_function("fromYaml fromYamlArray fromJson fromJsonArray")
def _deserialise(ops: Operations, arguments: list[Value]) -> Value:
    parts = (a.content if isinstance(a, YamlText) else UNKNOWN for a in arguments[0] - BLANK)
    return _copy_of(ops, ops.restore(union(parts)))


@_function("deepCopy")
def _copy(ops: Operations, arguments: list[Value]) -> Value:
    return _copy_of(ops, ops.restore(ops.snapshot(arguments[0])))


def _copy_of(ops: Operations, value: Value) -> Value:
    """Wrap the maps and lists in a new container, so that a `set` cannot reach the originals."""
    scalars = frozenset(option for option in value if not isinstance(option, tuple | Container))
    return ops.container(value - scalars) | scalars


@_function("dict")
def _dict(ops: Operations, arguments: list[Value]) -> Value:
    made = ops.container()
    for keys, value in zip(arguments[::2], arguments[1::2], strict=False):
        ops.store(made, keys, value)
    return made


@_function("list tuple")
def _list(ops: Operations, arguments: list[Value]) -> Value:
    return ops.container(fields={str(i): item for i, item in enumerate(arguments)}, is_list=True)


@_function("index get")
def _index(ops: Operations, arguments: list[Value]) -> Value:
    value = arguments[0]
    for keys in arguments[1:]:
        value = ops.fields(value, names(keys))
    return value


@_function("hasKey")
def _has_key(ops: Operations, arguments: list[Value]) -> Value:
    _index(ops, arguments)
    return UNKNOWN


@_function("dig")
def _dig(ops: Operations, arguments: list[Value]) -> Value:
    return _index(ops, [arguments[-1], *arguments[:-2]]) | union(arguments[-2:-1])


@_function("pluck")
def _pluck(ops: Operations, arguments: list[Value]) -> Value:
    return ops.list_of(ops.fields(union(arguments[1:]), names(arguments[0])))


@_function("pick")
def _pick(ops: Operations, arguments: list[Value]) -> Value:
    wanted = names(union(arguments[1:]))
    return ops.container(fields={name: ops.field(arguments[0], name) for name in wanted})


@_function("omit")
def _omit(ops: Operations, arguments: list[Value]) -> Value:
    return ops.container(arguments[0])


@_function("unset")
def _unset(_: Operations, arguments: list[Value]) -> Value:
    return arguments[0]


@_function("set")
def _set(ops: Operations, arguments: list[Value]) -> Value:
    ops.store(arguments[0], union(arguments[1:2]), arguments[-1])
    return arguments[0]


@_function("merge mergeOverwrite")
def _merge(ops: Operations, arguments: list[Value]) -> Value:
    ops.merge(arguments[0], union(arguments[1:]))
    return arguments[0] | ops.container(union(arguments[1:]))


@_function("keys")
def _keys(ops: Operations, arguments: list[Value]) -> Value:
    return ops.list_of(union(keys for keys, _ in ops.entries(union(arguments))))


@_function("values rest initial reverse compact uniq without slice sortAlpha")
def _same_items(ops: Operations, arguments: list[Value]) -> Value:
    return ops.list_of(ops.field(arguments[0], ANY))


@_function("concat")
def _concat(ops: Operations, arguments: list[Value]) -> Value:
    return ops.list_of(ops.field(union(arguments), ANY))


@_function("chunk")
def _chunk(ops: Operations, arguments: list[Value]) -> Value:
    return ops.list_of(_same_items(ops, arguments[-1:]))


@_function("append push prepend")
def _append(ops: Operations, arguments: list[Value]) -> Value:
    # If the list grows in place, the loop around it needs no second round.
    lists = frozenset(
        option
        for option in arguments[0]
        if isinstance(option, Container) and option.is_list and option.fields.keys() <= {ANY}
    )
    ops.store(lists, UNKNOWN, arguments[-1])
    others = arguments[0] - lists
    if lists and not others:
        return lists
    return lists | ops.list_of(ops.field(others, ANY) | arguments[-1])


@_function("first")
def _first(ops: Operations, arguments: list[Value]) -> Value:
    return ops.field(arguments[0], "0")


@_function("last")
def _any_item(ops: Operations, arguments: list[Value]) -> Value:
    return ops.field(arguments[0], ANY)


@_function("split")
def _split_to_map(ops: Operations, arguments: list[Value]) -> Value:
    return _split(ops, arguments, "_")


@_function("splitList")
def _split_to_list(ops: Operations, arguments: list[Value]) -> Value:
    return _split(ops, arguments, "")


def _split(ops: Operations, arguments: list[Value], prefix: str) -> Value:
    ops.use_as_text(arguments[-1])
    lists = NOTHING
    for mark, text in product(sorted(texts(arguments[0])), sorted(texts(arguments[-1]))):
        ops.budget.spend(1 + len(lists))
        if not mark or ANY in mark + text:
            lists |= UNKNOWN
        else:
            parts = {f"{prefix}{i}": one(part) for i, part in enumerate(text.split(mark))}
            lists |= ops.container(fields=parts, is_list=True)
    return lists


@_function("print")
def _print(ops: Operations, arguments: list[Value]) -> Value:
    return arguments[0] if len(arguments) == 1 else _joined(ops, arguments)


@_function("printf")
def _printf(ops: Operations, arguments: list[Value]) -> Value:
    result = NOTHING
    for form in sorted(texts(arguments[0])):
        pieces = _VERB.split(form)
        if ANY in form or "%" in "".join(pieces) or len(pieces) != len(arguments):
            return _scalar(ops, arguments)
        parts = [one(pieces[0])]
        for argument, piece in zip(arguments[1:], pieces[1:], strict=True):
            parts += [argument, one(piece)]
        result |= _joined(ops, parts)
    return result


def _joined(ops: Operations, parts: list[Value]) -> Value:
    ops.use_as_text(union(parts))
    choices = [texts(part) for part in parts]
    if (combinations := prod(map(len, choices))) > _MOST_COMBINATIONS:
        return UNKNOWN
    longest = sum(max(map(len, each)) for each in choices)
    ops.budget.spend(combinations * (len(parts) + longest // _CHARACTERS_PER_STEP))
    return frozenset(_UNKNOWN_PARTS.sub(ANY, "".join(chosen)) for chosen in product(*choices))
