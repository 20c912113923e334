"""The interpreter runs templates without their values, and takes every branch.

For `{{ if .Values.a }}{{ .Values.b }}{{ else }}{{ .Values.c }}{{ end }}` it logs `a` as tested,
runs both branches, and finds that the template prints `b` or `c`. The body of a `range` is run
again until nothing new is learnt. The result of an `include` is kept for the next call with an
equal argument.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice

from helm_inlay.charts.templates import functions
from helm_inlay.charts.templates.budget import STEPS_PER_ACTION
from helm_inlay.charts.templates.operations import LoopRound, Operations
from helm_inlay.charts.templates.reads import KeyUse
from helm_inlay.charts.templates.tpl_calls import TplCalls
from helm_inlay.charts.templates.values import (
    ANY,
    BLANK,
    CAPABILITIES,
    FILES,
    UNKNOWN,
    Value,
    ValuesPath,
    Variable,
    YamlText,
    one,
    texts,
    union,
)
from helm_inlay.expr.go_template import Action, Body, Operand, Pipeline

# A block gets a copy of the scope around it, so that what it declares ends with it.
Scope = dict[str, Variable]

_MOST_ROUNDS = 3
_MOST_NESTED = 2
_LONGEST_NAME = 200
_STEPS_PER_OPERAND = 4
_METHODS_OF_VALUES = frozenset({"YAML", "Table", "PathValue"})


@dataclass
class _Call:
    """This is an `include` that began at the time `start`, and is still running.

    `deeper` holds the paths that it would have gone on to, where we cut its recursion short.
    """

    name: str
    argument: Value
    start: int
    deeper: set[ValuesPath] = field(default_factory=set)


class Interpreter(Operations):
    """An interpreter runs template bodies, and logs what they may read.

    `templates` has each name's definitions. `tpl` is not run here: its calls are collected in
    `tpl_calls`.

    `fallback_tests` collects the keys that have an `else` or a `default` for when they are empty.
    That fallback is left out for the keys in `filled`.
    """

    def __init__(
        self,
        templates: Mapping[str, list[Body]],
        most_steps: int,
        filled: frozenset[ValuesPath] = frozenset(),
    ) -> None:
        super().__init__(most_steps)
        self._filled = filled
        self.fallback_tests: set[ValuesPath] = set()
        self.templates = templates
        self.tpl_calls = TplCalls()
        self.results: dict[tuple[str, Value], Value] = {}
        self._calls: list[_Call] = []
        # A variable created after this time belongs to the current branch. So an assignment is sure
        # to replace its value, where an older variable may also keep the one that it had.
        self._branch_start = 0

    def render(self, body: Body, dot: Value) -> None:
        self.use_as_text(self._template(body, dot))

    def _template(self, body: Body, dot: Value) -> Value:
        variable = Variable(self.tick(), dot)
        return self._body(body, {".": variable, "$": Variable(variable.created_at, dot)})

    def _body(self, body: Body, scope: Scope) -> Value:
        """Return what the body prints. A `YamlText` stays one unless other text is beside it."""
        self.budget.spend(STEPS_PER_ACTION + len(body))
        parts = []
        for node in body:
            if isinstance(node, str):
                parts.append(one(node) if len(node) < _LONGEST_NAME else UNKNOWN)
                continue
            part = (self._block if node.keyword else self._action)(node, scope)
            if part != BLANK:
                parts.append(part)
        return self._concatenated(parts) if len(parts) > 1 else parts[0] if parts else BLANK

    def _concatenated(self, parts: list[Value]) -> Value:
        printed = union(parts)
        if _is_only_yaml(printed):
            return printed or BLANK
        self.use_as_text(printed)
        return UNKNOWN

    def _action(self, action: Action, scope: Scope) -> Value:
        value = self._pipeline(action.pipeline, scope)
        return BLANK if action.pipeline.variables else value

    def _block(self, action: Action, scope: Scope) -> Value:
        scope = scope.copy()
        if action.keyword == "range":
            printed = self._loop(action, scope)
        else:
            value = self._pipeline(action.pipeline, scope)
            self.test(value)
            dot = {".": Variable(self.tick(), value)} if action.keyword == "with" else {}
            printed = self._branch(action.body, scope | dot)
            if action.otherwise and self._needs_no_fallback(value):
                return printed
        return printed | (self._branch(action.otherwise, scope) if action.otherwise else BLANK)

    def _needs_no_fallback(self, value: Value) -> bool:
        path, *others = value or UNKNOWN
        if others or not isinstance(path, tuple) or ANY in path:
            return False
        self.fallback_tests.add(path)
        return path in self._filled

    def _branch(self, body: Body, scope: Scope) -> Value:
        outer, self._branch_start = self._branch_start, self.tick()
        printed = self._body(body, scope)
        self._branch_start = outer
        return printed

    def _loop(self, action: Action, scope: Scope) -> Value:
        def inner(key: Value, item: Value) -> Scope:
            made = scope | {".": Variable(self.tick(), item)}
            for name, value in zip(action.pipeline.variables[::-1], (item, key), strict=False):
                self._bind(name, value, action.pipeline.declares, made)
            return made

        value = self._commands(action.pipeline, scope)
        parts: list[Value] = []
        if not action.is_interrupted and (sequences := self.sequences(value)):
            # The lists are known, so run the body item by item. Charts walk down a path such as
            # `auth.password` in this way.
            before = {variable: variable.value for variable in scope.values()}
            after = dict(before)
            for entries in sequences:
                parts += [self._body(action.body, inner(*entry)) for entry in entries]
                for variable in before:
                    after[variable] |= variable.value
                    variable.value = before[variable]
            for variable in after:
                variable.value = after[variable]
            return self._concatenated(parts)
        entries = self.entries(value)
        for _ in range(_MOST_ROUNDS):
            self.rounds.append(this := LoopRound(self.tick()))
            parts += [self._branch(action.body, inner(*entry)) for entry in entries]
            self.rounds.pop()
            if not this.missed:
                break
        # If the last round still found something new, the loop may read anything below that.
        self.use_whole(this.missed)
        return self._concatenated(parts)

    def _pipeline(self, pipeline: Pipeline, scope: Scope) -> Value:
        value = self._commands(pipeline, scope)
        for name in pipeline.variables:
            self._bind(name, value, pipeline.declares, scope)
        return value

    def _bind(self, name: str, value: Value, declares: bool, scope: Scope) -> None:
        if declares or name not in scope:
            scope[name] = Variable(self.tick(), value)
        elif scope[name].created_at > self._branch_start:
            scope[name].value = value
        else:
            self.assign(scope[name], value)

    def _commands(self, pipeline: Pipeline, scope: Scope) -> Value:
        piped: list[Value] = []
        for head, *rest in pipeline.commands:
            if head.function == "default" and len(rest) + len(piped) == 2:
                piped, rest = piped or [self._operand(rest[1], scope)], rest[:1]
                if self._needs_no_fallback(piped[0]):
                    continue
            if rest:
                piped = [self._operand(operand, scope) for operand in rest] + piped
            piped = [self._operand(head, scope, piped)]
        return piped[0]

    def _operand(
        self, operand: Operand, scope: Scope, arguments: list[Value] | None = None
    ) -> Value:
        if operand.literal is not None:
            return one(operand.literal)
        if operand.function:
            value, arguments = self._call(operand.function, arguments or []), None
        elif operand.pipeline:
            value = self._pipeline(operand.pipeline, scope)
        elif variable := scope.get(operand.variable):
            variable.read_at = self.clock
            value = variable.value
        else:
            value = UNKNOWN
        self.budget.spend(_STEPS_PER_OPERAND + len(value))
        if not operand.fields:
            return value
        for position, name in enumerate(operand.fields, 1):
            if name in _METHODS_OF_VALUES:
                self.use_whole(value)
            if arguments and position == len(operand.fields):
                return self._method(value, name, arguments)
            if name != "AsMap":
                value = self.field(value, name)
        return value

    def _method(self, receiver: Value, name: str, arguments: list[Value]) -> Value:
        objects = {option[:1] for option in self.paths_in(receiver)}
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
            return sorted(pattern for pattern in patterns if pattern in self.templates)
        self.budget.spend(len(patterns) * len(self.templates))
        test = re.compile("|".join(".*".join(map(re.escape, p.split(ANY))) for p in patterns))
        return [name for name in self.templates if test.fullmatch(name)]

    def _tpl(self, text: Value, context: Value) -> Value:
        """Note a call of `tpl`. Its texts differ from release to release, so they are run later."""
        context = self.snapshot(context)
        for option in self.inside(text):
            if isinstance(option, tuple):
                self.log.add(KeyUse.EVALUATED, option)
                self.tpl_calls.add(option, context)
            elif isinstance(option, str):
                if ANY in option:
                    self.tpl_calls.add(None, context)
                if "{{" in option:
                    self.tpl_calls.literals.add((option, context))
        return frozenset(option if isinstance(option, YamlText) else ANY for option in text)

    def _include(self, name: str, argument: Value) -> Value:
        key = name, self.snapshot(argument)
        if key in self.results:
            return self.results[key]
        running = [call for call in self._calls if call.name == name]
        if len(running) >= _MOST_NESTED or any(call.argument == key[1] for call in running):
            running[0].deeper |= self.paths_in(key[1]) - self.paths_in(running[0].argument)
            # The calls inside the first one get only part of their result, so none may be kept.
            self.oldest_change = min(self.oldest_change, running[0].start)
            return BLANK
        start, oldest = self.tick(), self.oldest_change
        self.oldest_change = start
        uses, results = len(self.log.uses), len(self.results)
        self._calls.append(call := _Call(name, key[1], start))
        result = union(self._template(body, argument) for body in self.templates[name])
        self._calls.pop()
        if call.deeper and not self._forget_if_only_copied(call, result, uses, results):
            self.use_whole(frozenset(call.deeper))
        if self.oldest_change >= start:
            self.results[key] = result
        self.oldest_change = min(oldest, self.oldest_change)
        return result

    def _forget_if_only_copied(self, call: _Call, result: Value, uses: int, results: int) -> bool:
        """Take a recursive call's reads out of the log if it only copies the values.

        Some charts walk all of their values to run `tpl` on each string, and then use the copy.
        That visits every key but gives none a meaning, so it does not count as reading them. `uses`
        and `results` are the sizes of the log and of the kept results before the call.
        """
        given, returned = self.paths_in(call.argument), self.paths_in(result)
        walked = {path for path in given for deep in call.deeper if deep[:-2] == path}
        if not (walked and walked <= returned <= given):
            return False
        if not _is_only_yaml(result):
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


def _is_only_yaml(printed: Value) -> bool:
    return ANY not in printed and all(isinstance(option, YamlText) for option in printed - BLANK)


def until(body: Body, line: int) -> Body:
    """Return the part of a body that can run before the action on `line` does."""
    kept: Body = []
    for node in body:
        if isinstance(node, Action) and node.line <= line:
            if node.keyword in ("if", "with"):
                parts = until(node.body, line), until(node.otherwise, line)
                node = Action(node.keyword, node.pipeline, node.line, *parts)
            kept.append(node)
    return kept
