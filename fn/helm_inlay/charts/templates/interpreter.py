"""Run templates on what the values may be, taking every branch."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice

from helm_inlay.charts.templates import functions
from helm_inlay.charts.templates.operations import Heap, Pass, TooComplexError
from helm_inlay.charts.templates.reads import KeyUse
from helm_inlay.charts.templates.values import (
    ANY,
    BLANK,
    CAPABILITIES,
    FILES,
    UNKNOWN,
    Cell,
    Ref,
    Value,
    Yaml,
    inside,
    one,
    refs_in,
    texts,
    union,
)
from helm_inlay.expr.go_template import Action, Body, Operand, Pipeline
from helm_inlay.model import limits

Scope = ChainMap[str, Cell]

_MOST_PASSES = 3
_MOST_NESTED = 2
_LONGEST_NAME = 200


@dataclass(frozen=True)
class TplCall:
    """`tpl` is given a text at or below `source`, or one that a template made if that is None."""

    source: Ref | None
    context: Value


@dataclass
class _Call:
    name: str
    argument: Value
    deeper: set[Ref] = field(default_factory=set)  # where its recursion was cut off


class Follower(Heap):
    def __init__(self, templates: Mapping[str, list[Body]]) -> None:
        super().__init__()
        self.templates = templates
        self.tpl_calls: set[TplCall] = set()
        self.written_out: set[tuple[str, Value]] = set()  # literal texts given to `tpl`
        self.results: dict[tuple[str, Value], Value] = {}
        self._calls: list[_Call] = []
        self._steps = 0
        self._certain_since = 0  # no branch lies between here and a variable that is younger

    def render(self, body: Body, dot: Value) -> None:
        self.use_as_text(self._template(body, dot))

    def _template(self, body: Body, dot: Value) -> Value:
        cell = Cell(self.tick(), dot)
        return self._body(body, ChainMap({".": cell, "$": Cell(cell.born, dot)}))

    def _body(self, body: Body, scope: Scope) -> Value:
        """What the body prints. A `Yaml` stays one only as long as nothing is printed beside it."""
        self._steps += len(body)
        if self._steps > limits.TEMPLATE_STEPS:
            raise TooComplexError
        parts = []
        for node in body:
            if isinstance(node, str):
                parts.append(one(node) if len(node) < _LONGEST_NAME else UNKNOWN)
            elif (part := self._action(node, scope)) != BLANK:
                parts.append(part)
        return self._in_turn(parts) if len(parts) > 1 else parts[0] if parts else BLANK

    def _in_turn(self, parts: list[Value]) -> Value:
        printed = union(parts)
        if all(isinstance(atom, Yaml) for atom in printed - BLANK):
            return printed or BLANK
        self.use_as_text(printed)
        return UNKNOWN

    def _action(self, action: Action, scope: Scope) -> Value:
        if not action.keyword:
            value = self._pipeline(action.pipeline, scope)
            return BLANK if action.pipeline.variables else value
        scope = scope.new_child()
        if action.keyword == "range":
            printed = self._loop(action, scope)
        else:
            value = self._pipeline(action.pipeline, scope)
            self.test(value)
            dot = {".": Cell(self.tick(), value)} if action.keyword == "with" else {}
            printed = self._branch(action.body, scope.new_child(dot))
        return printed | self._branch(action.otherwise, scope)

    def _branch(self, body: Body, scope: Scope) -> Value:
        outer, self._certain_since = self._certain_since, self.tick()
        printed = self._body(body, scope)
        self._certain_since = outer
        return printed

    def _loop(self, action: Action, scope: Scope) -> Value:
        def inner(key: Value, item: Value) -> Scope:
            made = scope.new_child({".": Cell(self.tick(), item)})
            for name, value in zip(action.pipeline.variables[::-1], (item, key), strict=False):
                self._bind(name, value, action.pipeline.declares, made)
            return made

        value = self._commands(action.pipeline, scope)
        parts: list[Value] = []
        if not action.is_interrupted and (sequences := self.sequences(value)):
            # Charts walk down a path such as `auth.password` in this way.
            before = {cell: cell.value for cell in scope.values()}
            after = dict(before)
            for entries in sequences:
                parts += [self._body(action.body, inner(*entry)) for entry in entries]
                for cell in before:
                    after[cell] |= cell.value
                    cell.value = before[cell]
            for cell in after:
                cell.value = after[cell]
            return self._in_turn(parts)
        entries = self.entries(value)
        for _ in range(_MOST_PASSES):
            self.passes.append(this := Pass(self.tick()))
            parts += [self._branch(action.body, inner(*entry)) for entry in entries]
            self.passes.pop()
            if not this.late:
                break
        self.use_whole(this.late)  # it has not settled, so it may lead anywhere below
        return self._in_turn(parts)

    def _pipeline(self, pipeline: Pipeline, scope: Scope) -> Value:
        value = self._commands(pipeline, scope)
        for name in pipeline.variables:
            self._bind(name, value, pipeline.declares, scope)
        return value

    def _bind(self, name: str, value: Value, declares: bool, scope: Scope) -> None:
        if declares or name not in scope:
            scope[name] = Cell(self.tick(), value)
        elif scope[name].born > self._certain_since:
            scope[name].value = value
        else:
            self.assign(scope[name], value)

    def _commands(self, pipeline: Pipeline, scope: Scope) -> Value:
        piped: list[Value] = []
        for head, *rest in pipeline.commands:
            arguments = [self._operand(operand, scope, []) for operand in rest] + piped
            piped = [self._operand(head, scope, arguments)]
        return piped[0]

    def _operand(self, operand: Operand, scope: Scope, arguments: list[Value]) -> Value:
        if operand.literal is not None:
            return one(operand.literal)
        if operand.pipeline:
            value = self._pipeline(operand.pipeline, scope)
        elif operand.function:
            value, arguments = self._call(operand.function, arguments), []
        elif cell := scope.get(operand.variable):
            cell.read = self.clock
            value = cell.value
        else:
            value = UNKNOWN
        for position, name in enumerate(operand.fields, 1):
            if name in ("YAML", "Table", "PathValue"):  # the methods of `.Values`
                self.use_whole(value)
            if arguments and position == len(operand.fields):
                return self._method(value, name, arguments)
            if name != "AsMap":
                value = self.field(value, name)
        return value

    def _method(self, receiver: Value, name: str, arguments: list[Value]) -> Value:
        objects = {atom[:1] for atom in refs_in(receiver)}
        if name == "Has" and CAPABILITIES in objects:
            for version in texts(arguments[0]):
                if ANY in version:
                    self.log.asks_about_unknown_api = True
                else:
                    self.log.api_versions.add(version)
        return one(FILES) if FILES in objects else UNKNOWN

    def _call(self, name: str, arguments: list[Value]) -> Value:
        if name == "include" and len(arguments) == 2:
            called = self._matching(texts(arguments[0]))
            return union(self._include(each, arguments[1]) for each in called) or BLANK
        if name == "tpl" and len(arguments) == 2:
            return self._tpl(*arguments)
        return functions.call(self, name, arguments)

    def _matching(self, patterns: set[str]) -> list[str]:
        if not any(ANY in pattern for pattern in patterns):
            return sorted(patterns & self.templates.keys())
        test = re.compile("|".join(".*".join(map(re.escape, p.split(ANY))) for p in patterns))
        return [name for name in self.templates if test.fullmatch(name)]

    def _tpl(self, text: Value, context: Value) -> Value:
        """The texts differ from release to release, so they are followed later."""
        context = self.snapshot(context)
        for atom in inside(text):
            if isinstance(atom, tuple):
                self.log.add(KeyUse.EVALUATED, atom)
                self.tpl_calls.add(TplCall(atom, context))
            elif isinstance(atom, str):
                if ANY in atom:
                    self.tpl_calls.add(TplCall(None, context))
                if "{{" in atom:
                    self.written_out.add((atom, context))
        return frozenset(atom if isinstance(atom, Yaml) else ANY for atom in text)

    def _include(self, name: str, argument: Value) -> Value:
        key = name, self.snapshot(argument)
        if key in self.results:
            return self.results[key]
        running = [call for call in self._calls if call.name == name]
        if len(running) >= _MOST_NESTED or any(call.argument == key[1] for call in running):
            running[0].deeper |= refs_in(key[1]) - refs_in(running[0].argument)
            self.oldest_change = 0  # the calls in between have only part of their result
            return BLANK
        start, oldest = self.tick(), self.oldest_change
        self.oldest_change = start
        uses, results = len(self.log.uses), len(self.results)
        self._calls.append(call := _Call(name, key[1]))
        result = union(self._template(body, argument) for body in self.templates[name])
        self._calls.pop()
        if call.deeper and not self._forget_copying(call, result, uses, results):
            self.use_whole(frozenset(call.deeper))
        if self.oldest_change >= start:
            self.results[key] = result
        self.oldest_change = min(oldest, self.oldest_change)
        return result

    def _forget_copying(self, call: _Call, result: Value, uses: int, results: int) -> bool:
        """Some charts walk all of their values to run `tpl` on each string, and use the copy.

        That visits every key but gives none a meaning, so it does not count as reading them.
        """
        given, returned = refs_in(call.argument), refs_in(result)
        walked = {path for path in given for deep in call.deeper if deep[:-2] == path}
        if not (walked and walked <= returned <= given):
            return False
        if not all(isinstance(atom, Yaml) for atom in result - BLANK):
            return False
        visits = [
            (use, path)
            for use, path in islice(self.log.uses, uses, None)
            if any(path[: len(start) + 1] == (*start, ANY) for start in walked)
        ]
        if any(use is KeyUse.WHOLE or path[-1] != ANY for use, path in visits):
            return False
        for visit in visits:
            del self.log.uses[visit]
        for key in list(islice(self.results, results, None)):
            del self.results[key]
        return True


def until(body: Body, line: int) -> Body:
    """The part of a body that can run before the action on `line` does."""
    kept: Body = []
    for node in body:
        if isinstance(node, Action) and node.line <= line:
            if node.keyword in ("if", "with"):
                parts = until(node.body, line), until(node.otherwise, line)
                node = Action(node.keyword, node.pipeline, node.line, *parts)
            kept.append(node)
    return kept
