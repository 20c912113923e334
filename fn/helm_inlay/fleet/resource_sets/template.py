"""This runs one template of a ResourceSet, if we can tell exactly what flux-operator makes of it.

The operator writes an entry of `resources` as YAML, runs that text as a Go template and parses the
result. So a string's quoting decides what an input does: `replicas: << inputs.count >>` becomes a
number. A `resourcesTemplate` is such a text from the start.
"""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from typing import NamedTuple

from helm_inlay.expr.go_template import (
    Action,
    Body,
    Operand,
    Pipeline,
    TemplateSyntaxError,
    parse_exactly,
)
from helm_inlay.fleet.resource_sets.template_functions import (
    FUNCTIONS,
    NotFollowedError,
    call,
    printed,
)
from helm_inlay.krm.resource_list import DOCUMENT_START
from helm_inlay.model import limits
from helm_inlay.model.data import Data, Map, describe, strings
from helm_inlay.model.errors import InlayError
from helm_inlay.model.once import Once
from helm_inlay.yamlio.go_marshal import InexactError, marshal
from helm_inlay.yamlio.load import ValuesReader

_Scope = ChainMap[str, Data]
_WORDS = {"true": True, "false": False}
# These pass a text on whole, so a placeholder in it can still be seen in what they make.
_KEEP_PLACEHOLDERS = ("quote", "squote", "toYaml", "mustToYaml", "indent", "nindent", "toString")


class UnknownText(NamedTuple):
    """This stands for an input that Git does not tell. A template that uses it is not followed."""

    reason: str


class Placeholders(NamedTuple):
    """A placeholder is a text that stands for an unknown one, such as `${VAR}` or a ciphertext.

    A template may print it, but may not compute with it. `are_in` tells whether a text has any, and
    `may_be_quoted` whether one may go through functions such as `quote` and `toYaml`.
    """

    are_in: Callable[[str], bool]
    may_be_quoted: bool = True


def is_fixed(template: Data) -> bool:
    """Whether a template has no action, and so makes the same for every input."""
    return not any("<<" in text for text in strings(template))


def run(
    template: Data, inputs: list[Map | None], placeholders: Placeholders, parsed: Once
) -> list[list[Data]]:
    """Return the documents that each input makes. A string is a `resourcesTemplate`."""
    if not isinstance(template, str) and is_fixed(template):
        return [[template] for _ in inputs]
    try:
        text = template if isinstance(template, str) else marshal(template)
        body = parsed.answer(text, lambda: _parsed(text))
        return [list(_documents(_Run(one, placeholders).text(body))) for one in inputs]
    except InexactError as error:
        raise NotFollowedError(f"it writes {error}") from None
    except RecursionError:
        raise NotFollowedError("it is nested too deeply") from None


class _Reader(ValuesReader):
    """This reads what a template makes. Kubernetes reads YAML with the same library as Helm."""

    def with_dollar(self, value: str, event: Data) -> str:
        return value

    def number(self, value: float) -> float:
        if abs(value) > 2**53:
            raise NotFollowedError("it makes a number that is too large to be exact")
        return super().number(value)


def _documents(text: str) -> Iterator[Data]:
    """Kubernetes splits the text at its `---` lines before it parses any of it."""
    pieces = re.split(DOCUMENT_START, text)
    if text.lstrip().startswith("{") or any(re.search(r"(?m)^(---|\.\.\.)", p) for p in pieces):
        raise NotFollowedError("it makes JSON, or an unusual separator of documents")
    for piece in pieces:
        # It also ends each line with a line feed, which a block at the very end keeps.
        whole = piece if piece.endswith("\n") else f"{piece}\n"
        try:
            yield next(_Reader(whole, "").documents(), None)
        except InlayError:
            raise NotFollowedError("what it makes is not valid YAML") from None


def _parsed(text: str) -> Body:
    try:
        template = parse_exactly(text)
    except TemplateSyntaxError:
        raise NotFollowedError("it has template syntax that is wrong, or that we lack") from None
    if template.defines:
        raise NotFollowedError("it defines templates of its own")
    _check(template.body, {".", "$"})
    return template.body


def _check(body: Body, variables: set[str]) -> None:
    """Go refuses an unknown function or variable even in a branch that is not taken."""
    for action in body:
        if isinstance(action, str):
            continue
        if action.is_interrupted:
            raise NotFollowedError("it uses break or continue")
        _check_names(action.pipeline, variables)
        inner = variables | set(action.pipeline.variables)
        _check(action.body, inner)
        _check(action.otherwise, inner)
        variables = variables if action.keyword else inner


def _check_names(pipeline: Pipeline, variables: set[str]) -> None:
    used = [] if pipeline.declares else list(pipeline.variables)
    for operand in (operand for command in pipeline.commands for operand in command):
        if operand.pipeline:
            _check_names(operand.pipeline, variables)
        if operand.function not in ("", "inputs", "and", "or", *FUNCTIONS):
            raise NotFollowedError(f"it uses the function {operand.function}")
        used += [operand.variable] if operand.variable else []
    if not variables.issuperset(used):
        raise NotFollowedError("it uses a template variable that is not declared")


class _Run:
    """A run evaluates a template for one input, which is None if the ResourceSet has no inputs."""

    def __init__(self, inputs: Map | None, placeholders: Placeholders) -> None:
        self.inputs = inputs
        self.placeholders = placeholders
        self._steps = 0
        self._size = 0

    def text(self, body: Body) -> str:
        return "".join(self._body(body, ChainMap({".": None, "$": None})))

    def _spend(self, value: Data = None) -> None:
        """Count one step and the size of its text, so that no template can run without end."""
        self._steps += 1
        self._size += len(value) if isinstance(value, str) else 0
        if self._steps > limits.TEMPLATE_STEPS or self._size > limits.FILE_BYTES:
            raise NotFollowedError("it makes too much")

    def _body(self, body: Body, scope: _Scope) -> Iterator[str]:
        for node in body:
            self._spend(node)
            if isinstance(node, str):
                yield node
            elif node.keyword == "range":
                yield from self._range(node, scope.new_child())
            elif node.keyword:
                inner = scope.new_child()
                value = self._pipeline(node.pipeline, inner)
                is_true = self._is_true(value)
                if is_true and node.keyword == "with":
                    inner["."] = value
                yield from self._body(node.body if is_true else node.otherwise, inner)
            else:
                value = self._pipeline(node.pipeline, scope)
                if not node.pipeline.variables:
                    self._spend(value)
                    yield printed(value)

    def _range(self, action: Action, scope: _Scope) -> Iterator[str]:
        names = action.pipeline.variables
        value = self._pipeline(action.pipeline, scope)
        if not isinstance(value, list | dict | None) or (names and not action.pipeline.declares):
            raise NotFollowedError(f"it has a range over {describe(value)} that we cannot run")
        entries = sorted(value.items()) if isinstance(value, dict) else enumerate(value or ())
        for key, item in entries:
            self._look_at(key)
            named = dict(zip(reversed(names), (_known(item), key), strict=False))
            yield from self._body(action.body, scope.new_child({".": item, **named}))
        if not value:
            yield from self._body(action.otherwise, scope)

    def _pipeline(self, pipeline: Pipeline, scope: _Scope) -> Data:
        piped: list[Data] = []
        for command in pipeline.commands:
            piped = [self._command(command, piped, scope)]
        for name in pipeline.variables:
            holder = scope if pipeline.declares else next(m for m in scope.maps if name in m)
            holder[name] = piped[0]
        return piped[0]

    def _command(self, command: list[Operand], piped: list[Data], scope: _Scope) -> Data:
        first, *rest = command
        if first.function in ("and", "or") and (rest or piped):
            for operand in rest if piped else rest[:-1]:
                value = self._operand(operand, scope)
                if self._is_true(value) == (first.function == "or"):
                    return value
            return piped[0] if piped else self._operand(rest[-1], scope)
        if first.function in FUNCTIONS:
            return self._call(first.function, [*(self._operand(o, scope) for o in rest), *piped])
        if rest or piped:
            raise NotFollowedError("it gives arguments to something that takes none")
        return self._operand(first, scope)

    def _operand(self, operand: Operand, scope: _Scope) -> Data:
        if operand.literal is not None:
            if operand.is_quoted:
                return operand.literal
            if operand.literal == "nil":
                raise NotFollowedError("it uses nil")
            return _WORDS[operand.literal] if operand.literal in _WORDS else int(operand.literal)
        if operand.function == "inputs":
            if self.inputs is None:
                raise NotFollowedError("it uses inputs, and the set has none")
            return self.inputs
        if operand.function:
            if operand.function not in FUNCTIONS:
                raise NotFollowedError(f"{operand.function} gets the wrong number of arguments")
            return self._call(operand.function, [])
        inner = operand.pipeline
        value = self._pipeline(inner, scope) if inner else scope[operand.variable]
        for name in operand.fields:
            if not isinstance(value, dict) or name not in value:
                raise NotFollowedError(f"an input lacks {'.'.join(operand.fields)}")
            value = _known(value[name])
        return value

    def _call(self, name: str, arguments: list[Data]) -> Data:
        if name == "index" and arguments[2:]:
            return self._call(name, [self._call(name, arguments[:2]), *arguments[2:]])
        if name in ("get", "index", "hasKey") and len(arguments) == 2:
            holder, key = arguments
            self._look_at([key, list(holder) if isinstance(holder, dict) else None])
            _known(holder.get(key) if isinstance(holder, dict) and isinstance(key, str) else None)
        elif name in ("default", "empty", "not") and arguments:
            self._is_true(arguments[-1])
        else:
            passes = name in _KEEP_PLACEHOLDERS and self.placeholders.may_be_quoted
            self._look_at(arguments, allows_placeholders=passes)
        result = _known(call(name, arguments))
        self._spend(result)
        return result

    def _is_true(self, value: Data) -> bool:
        self._look_at(value if isinstance(value, str) else None)
        return bool(value)

    def _look_at(self, value: Data, *, allows_placeholders: bool = False) -> None:
        """Make sure that all of a value is known, before the result comes to depend on it."""
        self._spend(_known(value))
        if isinstance(value, list | dict):
            for part in [*value, *value.values()] if isinstance(value, dict) else value:
                self._look_at(part, allows_placeholders=allows_placeholders)
        elif isinstance(value, str) and not allows_placeholders and self.placeholders.are_in(value):
            raise NotFollowedError("it computes with a variable or a secret that is not known")


def _known(value: Data) -> Data:
    if isinstance(value, UnknownText):
        raise NotFollowedError(value.reason)
    return value
