"""This tells whether the answer of a `lookup` can influence one line of a template.

    {{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
    password: {{ required "no password" $old.data }}
    size: {{ required "no size" .Values.size }}

The cluster's answer could cure a failure of line 2, which uses `$old`, but not one of line 3. The
answer spreads through variables, through the conditions around a line, and through `include`. In
doubt, a line counts as influenced.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from helm_inlay.expr.go_template import Action, Body, Operand, Pipeline

_ASKING = {"lookup", "getHostByName"}
_is_changing = re.compile("set|unset|(must)?merge.*", re.IGNORECASE).fullmatch


class LookupInfluence:
    """This follows the answers of `lookup` through one file, whose `text` parses to `body`.

    `templates` are the named templates, and `evaluated` are the texts that `tpl` may be given.
    """

    def __init__(
        self, templates: Mapping[str, list[Body]], evaluated: list[Body], text: str, body: Body
    ) -> None:
        self._evaluated = evaluated
        self._templates = templates
        self._text = text
        self._body = body
        self._variables: set[str] = set()
        self._lines: set[int] = set()
        self._has_changed_a_map = False

    def reaches(self, line: int) -> bool:
        above = "".join(f"{each}\n" for each in self._text.split("\n")[: line - 1])
        # The line may be in the middle of an action that starts further up.
        opening = above.rfind("{{")
        first = above.count("\n", 0, opening) + 1 if opening > above.rfind("}}") else line
        self._follow(self._body, line, is_guarded=False)
        return self._has_changed_a_map or any(first <= each <= line for each in self._lines)

    def _follow(self, body: Body, last: int | None, is_guarded: bool) -> None:
        """`is_guarded` says that an answer decides whether the body runs."""
        for action in body:
            if not isinstance(action, Action) or (last is not None and action.line > last):
                continue
            called = self._functions([action.pipeline], set())
            used = {operand.variable for operand in _operands(action.pipeline)}
            is_influenced = is_guarded or bool(called & _ASKING or used & self._variables)
            if is_influenced:
                self._lines.add(action.line)
                self._variables.update(action.pipeline.variables)
                self._has_changed_a_map |= any(map(_is_changing, called))
            if action.keyword == "range":
                # A later line of a loop influences the earlier ones in the next round.
                known = None
                while known != (known := (len(self._variables), len(self._lines))):
                    may_end = action.is_interrupted and any(n >= action.line for n in self._lines)
                    self._follow(action.body, None, is_influenced or may_end)
            else:
                self._follow(action.body, last, is_influenced)
            self._follow(action.otherwise, last, is_influenced)

    def _functions(self, pipelines: list[Pipeline], seen: set[int]) -> set[str]:
        """Return the functions that the pipelines call, also in the templates that they include."""
        called: set[str] = set()
        for head, *rest in (command for each in pipelines for command in _commands(each)):
            called.add(head.function)
            bodies = [each for each in self._run_by(head, rest) if id(each) not in seen]
            seen.update(map(id, bodies))
            if bodies:
                called |= self._functions([p for each in bodies for p in _pipelines(each)], seen)
        return called

    def _run_by(self, head: Operand, arguments: list[Operand]) -> list[Body]:
        if head.function != "include":
            return self._evaluated if head.function == "tpl" else []
        if arguments and arguments[0].literal is not None:
            return self._templates.get(arguments[0].literal, [])
        return [body for bodies in self._templates.values() for body in bodies]


def _pipelines(body: Body) -> Iterator[Pipeline]:
    for action in body:
        if isinstance(action, Action):
            yield action.pipeline
            yield from _pipelines([*action.body, *action.otherwise])


def _commands(pipeline: Pipeline) -> Iterator[list[Operand]]:
    for command in pipeline.commands:
        yield command
        for operand in command:
            if operand.pipeline:
                yield from _commands(operand.pipeline)


def _operands(pipeline: Pipeline) -> Iterator[Operand]:
    return (operand for command in _commands(pipeline) for operand in command)
