"""Parse Go templates. White space is dropped, since only the flow of data matters here."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_STRING = r'"(?:[^"\\\n]|\\.)*+"|`[^`]*+`|\'(?:[^\'\\\n]|\\.)*+\''
_ACTION = re.compile(
    rf"\{{\{{(?:-\s)?(?:\s*/\*(?s:.*?)\*/\s*-?|((?:{_STRING}|[^\"`'}}]++)*+))\}}\}}"
)
_TOKEN = re.compile(rf"{_STRING}|:=|\)(?:\.\w+)*|[(|,=]|[a-zA-Z_]\w*|[^\s\"`'(),|=:]+")
_BLOCKS = ("if", "with", "range")


class TemplateSyntaxError(Exception):
    pass


@dataclass(slots=True)
class Operand:
    """One of a literal, a variable (`.` included), a function or a pipeline, and then fields."""

    literal: str | None = None
    variable: str = ""
    function: str = ""
    pipeline: Pipeline | None = None
    fields: tuple[str, ...] = ()


@dataclass(slots=True)
class Pipeline:
    commands: list[list[Operand]]
    variables: tuple[str, ...] = ()
    declares: bool = False


@dataclass(slots=True)
class Action:
    """`keyword` is `if`, `with` or `range`, or empty for a pipeline that is printed or assigned."""

    keyword: str
    pipeline: Pipeline
    line: int
    body: Body = field(default_factory=list)
    otherwise: Body = field(default_factory=list)
    is_interrupted: bool = False  # by `break` or `continue`


Body = list[Action | str]


@dataclass(slots=True)
class Template:
    body: Body
    defines: dict[str, Body]


def parse(text: str) -> Template:
    template = Template([], {})
    body = template.body
    # For each open block: the body around it, and its action unless it is a `define`.
    outer: list[tuple[Body, Action | None]] = []
    for piece, line in _pieces(text):
        if isinstance(piece, str):
            body.append(piece)
            continue
        keyword, *rest = piece
        if keyword in ("end", "else") and not outer:
            raise TemplateSyntaxError
        if keyword == "end":
            body = outer.pop()[0]
        elif keyword == "else":
            around, opened = outer[-1]
            if opened is None:
                raise TemplateSyntaxError
            body = opened.otherwise
            if rest:
                chained = Action(rest[0], _whole(rest[1:]), line)
                body.append(chained)
                outer[-1], body = (around, chained), chained.body
        elif keyword in _BLOCKS:
            action = Action(keyword, _whole(rest), line)
            body.append(action)
            outer.append((body, action))
            body = action.body
        elif keyword in ("template", "block", "define"):
            if not rest:
                raise TemplateSyntaxError
            if keyword != "define":
                call = ["include", rest[0], "(", *(rest[1:] or ["nil"]), ")"]
                body.append(Action("", _whole(call), line))
            if keyword != "template":
                outer.append((body, None))
                body = template.defines[_unquoted(rest[0])] = []
        elif keyword in ("break", "continue"):
            for opened in filter(None, (opened for _, opened in outer)):
                opened.is_interrupted = True
        else:
            body.append(Action("", _whole(piece), line))
    if outer:
        raise TemplateSyntaxError
    return template


def _pieces(text: str) -> Iterator[tuple[str | list[str], int]]:
    """Each text that is not blank, and the tokens of each action, with its line."""
    position, counted, line = 0, 0, 1
    while (start := text.find("{{", position)) >= 0:
        action = _ACTION.match(text, start)
        if not action:
            raise TemplateSyntaxError
        if before := text[position:start].strip():
            yield before, line
        line += text.count("\n", counted, start)
        position, counted = action.end(), start
        if tokens := _TOKEN.findall((action[1] or "").removesuffix("-")):
            yield tokens, line
    if rest := text[position:].strip():
        yield rest, line


def _whole(tokens: list[str]) -> Pipeline:
    pending = tokens[::-1]
    pipeline = _pipeline(pending)
    if pending:
        raise TemplateSyntaxError
    return pipeline


def _pipeline(pending: list[str]) -> Pipeline:
    """Take a pipeline off the end of `pending`, which holds the tokens in reverse."""
    pipeline = Pipeline([[]])
    while pending and pending[-1][0] != ")":
        token = pending.pop()
        command = pipeline.commands[-1]
        if token in (":=", "="):
            pipeline.variables = tuple(operand.variable for operand in command)
            pipeline.declares = token == ":="
            command.clear()
        elif token == "|":
            pipeline.commands.append([])
        elif token == "(":
            inner = _pipeline(pending)
            if not pending:
                raise TemplateSyntaxError
            command.append(Operand(pipeline=inner, fields=tuple(pending.pop().split(".")[1:])))
        elif token != ",":
            command.append(_operand(token))
    pipeline.commands = [command for command in pipeline.commands if command]
    if not pipeline.commands:
        raise TemplateSyntaxError
    return pipeline


def _operand(token: str) -> Operand:
    if token[0] in "\"`'":
        return Operand(literal=_unquoted(token))
    if token in ("true", "false", "nil") or re.match(r"[-+]|\.?\d", token):
        return Operand(literal=token)
    if token[0] not in ".$":
        return Operand(function=token)
    head, *fields = token.split(".")
    return Operand(variable=head or ".", fields=tuple(filter(None, fields)))


def _unquoted(token: str) -> str:
    if token[0] == "`":
        return token[1:-1]
    return re.sub(r"\\(.)", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), token[1:-1])
