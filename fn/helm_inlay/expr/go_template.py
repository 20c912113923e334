"""This module parses Go templates, for Helm's charts and for flux-operator's ResourceSets.

A chart is only analysed, so its white space is dropped and mistakes are overlooked. A ResourceSet's
template is run, so its text is kept exactly, and only syntax that Go surely takes is accepted.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

_STRING = r'"(?:[^"\\\n]|\\.)*+"|`[^`]*+`|\'(?:[^\'\\\n]|\\.)*+\''
_ACTION = re.compile(
    rf"\{{\{{(?:-\s)?(?:\s*/\*(?s:.*?)\*/\s*-?|((?:{_STRING}|[^\"`'}}]++)*+))\}}\}}"
)
_TOKEN = re.compile(rf"{_STRING}|:=|\)(?:\.\w+)*|[(|,=]|[a-zA-Z_]\w*|[^\s\"`'(),|=:]+")
_BLOCKS = ("if", "with", "range")
# Charts repeat their pipelines and operands, so equal ones are parsed once and then shared.
_MOST_SHARED = 8192

_SPACE = " \t\r\n"
_EXACT_ACTION = re.compile(
    rf"<<(-[{_SPACE}])?(?:/\*(?:(?!\*/)(?s:.))*+\*/|((?:{_STRING}|[^\"`'>])*?))([{_SPACE}]-)?>>"
)
_FIELDS = r"(?:\.[a-zA-Z_]\w*)"
_EXACT_OPERAND = (
    r'"(?:[^"\\\n]|\\["\\nt])*+"|`[^`\r]*+`|0|-?[1-9]\d{0,14}'
    rf"|(?:[a-zA-Z_]\w*|\$\w*|\)){_FIELDS}*|{_FIELDS}+|\."
)
_EXACT_WORDS = re.compile(
    r"\s*(?:(?:range\s+\$\w+\s*,\s*|(?:else\s+)?(?:if|with|range)\s+)?\$\w+(?:\s*:=|\s+=))?"
    rf"(?:\s|\((?!\s*\|)|\|(?!\s*(?:[|)]|\Z))|(?:{_EXACT_OPERAND})(?=[\s|)]|\Z))++",
    re.ASCII,
)
_EXACT_TOKEN = re.compile(rf"{_STRING}|:=|\){_FIELDS}*|[(|,=]|[^\s(),|=:]+", re.ASCII)
_Pieces = Iterator[tuple[str | list[str], int]]


class TemplateSyntaxError(Exception):
    """The text is not a template that this parser understands."""


@dataclass(slots=True)
class Operand:
    """An operand is a literal, a variable (`.` too), a function or a pipeline in parentheses.

    `fields` are selected from it: `.Values.image` is the variable `.` with two fields.
    """

    literal: str | None = None
    variable: str = ""
    function: str = ""
    pipeline: Pipeline | None = None
    fields: tuple[str, ...] = ()
    is_quoted: bool = False  # This says that the literal is a string.


@dataclass(slots=True)
class Pipeline:
    """A pipeline is commands joined by `|`. It may set `variables`, and `declares` means `:=`."""

    commands: list[list[Operand]]
    variables: tuple[str, ...] = ()
    declares: bool = False


@dataclass(slots=True)
class Action:
    """An action is one `{{ }}`, together with its block if it opens one.

    `keyword` is `if`, `with` or `range`, or empty for a pipeline that is printed or assigned.
    """

    keyword: str
    pipeline: Pipeline
    line: int
    body: Body = field(default_factory=list)
    otherwise: Body = field(default_factory=list)
    is_interrupted: bool = False  # This says that a `break` or `continue` is inside it.


Body = list[Action | str]


@dataclass(slots=True)
class Template:
    """A template is a file's body, and the named templates that the file defines."""

    body: Body
    defines: dict[str, Body]


def parse(text: str) -> Template:
    """Parse a chart's template, whose actions stand in `{{ }}`."""
    return _template(_pieces(text), is_exact=False)


def parse_exactly(text: str) -> Template:
    """Parse a ResourceSet's template, whose actions stand in `<< >>`."""
    return _template(_exact_pieces(text), is_exact=True)


def _template(pieces: _Pieces, *, is_exact: bool) -> Template:
    template = Template([], {})
    body = template.body
    # For each open block, this has the body around it and its action (None for a `define`).
    outer: list[tuple[Body, Action | None]] = []
    for piece, line in pieces:
        if isinstance(piece, str):
            body.append(piece)
            continue
        keyword, *rest = piece
        if keyword in ("end", "else") and not outer:
            raise TemplateSyntaxError
        if is_exact and keyword in ("end", "else"):
            _check_closing(piece, outer[-1][1], body)
        if keyword == "end":
            body = outer.pop()[0]
        elif keyword == "else":
            around, opened = outer[-1]
            if opened is None:
                raise TemplateSyntaxError
            body = opened.otherwise
            if rest:
                chained = Action(rest[0], _whole_pipeline(*rest[1:]), line)
                body.append(chained)
                outer[-1], body = (around, chained), chained.body
        elif keyword in _BLOCKS:
            action = Action(keyword, _whole_pipeline(*rest), line)
            body.append(action)
            outer.append((body, action))
            body = action.body
        elif keyword in ("template", "block", "define"):
            if not rest:
                raise TemplateSyntaxError
            if keyword != "define":
                call = ["include", rest[0], "(", *(rest[1:] or ["nil"]), ")"]
                body.append(Action("", _whole_pipeline(*call), line))
            if keyword != "template":
                outer.append((body, None))
                body = template.defines[_unquoted(rest[0])] = []
        elif keyword in ("break", "continue"):
            for opened in filter(None, (opened for _, opened in outer)):
                opened.is_interrupted = True
        else:
            body.append(Action("", _whole_pipeline(*piece), line))
    if outer:
        raise TemplateSyntaxError
    return template


def _check_closing(tokens: list[str], opened: Action | None, body: Body) -> None:
    """Refuse words after `end`, a second `else`, and an `else if` in another kind of block."""
    allowed = [["end"]]
    if opened and body is opened.body:
        allowed += [["else"]] if opened.keyword == "range" else [["else"], ["else", opened.keyword]]
    if tokens[:2] not in allowed:
        raise TemplateSyntaxError


def _exact_pieces(text: str) -> _Pieces:
    """Yield each text after trimming, and the tokens of each action. Lines are not counted."""
    position, trims = 0, False
    while True:
        start = text.find("<<", position)
        before = text[position:] if start < 0 else text[position:start]
        before = before.lstrip(_SPACE) if trims else before
        if start < 0:
            yield before, 0
            return
        if not (action := _EXACT_ACTION.match(text, start)):
            raise TemplateSyntaxError
        yield before.rstrip(_SPACE) if action[1] else before, 0
        position, trims = action.end(), bool(action[3])
        if action[2] is not None:
            yield _exact_tokens(action[2]), 0


def _exact_tokens(words: str) -> list[str]:
    if not _EXACT_WORDS.fullmatch(words) or words.strip()[:1] in ("", "|"):
        raise TemplateSyntaxError
    tokens = []
    for token in _EXACT_TOKEN.findall(words):
        name, dot, fields = token.partition(".")
        # `inputs.name` is short for `(inputs).name`.
        tokens += ["(", name, f").{fields}"] if dot and name.isidentifier() else [token]
    return tokens


def _pieces(text: str) -> _Pieces:
    """Yield each text that is not blank, and the tokens of each action, with the line."""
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


@lru_cache(_MOST_SHARED)
def _whole_pipeline(*tokens: str) -> Pipeline:
    pending = list(reversed(tokens))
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


@lru_cache(_MOST_SHARED)
def _operand(token: str) -> Operand:
    if token[0] in "\"`'":
        return Operand(literal=_unquoted(token), is_quoted=True)
    if token in ("true", "false", "nil") or re.match(r"[-+]|\.?\d", token):
        return Operand(literal=token)
    if token[0] not in ".$":
        return Operand(function=token)
    head, *fields = token.split(".")
    return Operand(variable=head or ".", fields=tuple(filter(None, fields)))


def _unquoted(token: str) -> str:
    if token[0] == "`" or "\\" not in token:
        return token[1:-1]
    return re.sub(r"\\(.)", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), token[1:-1])
