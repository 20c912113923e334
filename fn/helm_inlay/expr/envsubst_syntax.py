"""This parser splits a text into plain parts and `${...}` expressions, as Flux reads it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from helm_inlay.model import limits
from helm_inlay.model.errors import InlayError

_OPENING = re.compile(r"\$[${]")
_NAME = re.compile(r"\w+")
# Flux loses its place at a character of several bytes after a colon.
_OPERATOR = re.compile(r":[-=?+]|:(?=[\x01-\x7f])|=|[,^]{1,2}|/[/#%]?|##?|%%?|")
_WORD = re.compile(r"(?:[^}$]|\$(?!\{))++")
_OFFSET = re.compile(r"(?:[^:}$]|\$(?!\{))++")
# Only a replacement has escapes, and its pattern runs on to the next slash, past any brace.
_PATTERN = re.compile(r"(?:\$\$|\\[/\\]|[^/$]|\$(?!\{))++")
_REPLACEMENT = re.compile(r"(?:\$\$|\\[/\\]|[^}$]|\$(?!\{))++")
_ESCAPE = re.compile(r"\$(\$)|\\([/\\])")
_COLONS = re.compile(":+")
_SLASHES = re.compile("/+")
_CLOSING = re.compile("}")


class SubstitutionError(InlayError):
    """Flux would refuse the text. `line` counts from 1, and the message quotes none of the text."""

    def __init__(self, reason: str, text: str, index: int, remedy: str) -> None:
        super().__init__(f"Flux cannot substitute this: {reason}", remedy=remedy, public=True)
        self.line = text.count("\n", 0, index) + 1


class Expression:
    """An expression is one `${name OPERATOR arguments}`, and stands at `text[start:end]`.

    The length `${#name}` has the operator `#` and no arguments.
    """

    __slots__ = ("arguments", "end", "name", "operator", "start")

    def __init__(self, start: int) -> None:
        self.start = self.end = start
        self.name = self.operator = ""
        self.arguments: list[Expression | str] = []


def parse(text: str) -> Iterator[Expression | str]:
    index = 0
    while opening := _OPENING.search(text, index):
        if opening[0] == "$$":
            yield text[index : opening.start() + 1]
            index = opening.end()
        else:
            yield text[index : opening.start()]
            expression = _ExpressionParser(text, opening.start()).expression(0)
            yield expression
            index = expression.end
    yield text[index:]


class _ExpressionParser:
    """This parses the expression that starts at `start`, with those that are nested in it."""

    def __init__(self, text: str, start: int) -> None:
        self.text = text
        self.start = self.index = start

    def expression(self, depth: int) -> Expression:
        if depth > limits.DEPTH:
            raise self.error(f"expressions are nested deeper than {limits.DEPTH} levels")
        node = Expression(self.index)
        is_length = self.text.startswith("${#", self.index)
        self.index += 3 if is_length else 2
        node.name = self.take(_NAME, "no variable's name follows ${")
        if not all(char.isalpha() or char.isdecimal() or char == "_" for char in node.name):
            raise self.error("a variable's name has only letters, digits and _")
        node.operator = "#" if is_length else self.take(_OPERATOR)
        if not is_length:
            node.arguments = list(self.arguments(node.operator, depth))
        self.take(_CLOSING, "a ${ has no } where one must be")
        node.end = self.index
        return node

    def arguments(self, operator: str, depth: int) -> Iterator[Expression | str]:
        if operator == ":":
            yield self.argument(_OFFSET, depth)
            if not self.is_closed():
                self.take(_COLONS)
                yield self.argument(_WORD, depth)
        elif operator.startswith((":", "=")):
            while not self.is_closed():
                yield self.argument(_WORD, depth)
        elif operator.startswith(("#", "%")):
            yield self.argument(_WORD, depth)
        elif operator.startswith("/"):
            yield self.argument(_PATTERN, depth)
            self.take(_SLASHES, "a replacement lacks its second /")
            if not self.is_closed():
                yield self.argument(_REPLACEMENT, depth)

    def argument(self, form: re.Pattern[str], depth: int) -> Expression | str:
        if self.text.startswith("${", self.index):
            return self.expression(depth + 1)
        word = self.take(form)
        return _ESCAPE.sub(r"\1\2", word) if form in (_PATTERN, _REPLACEMENT) else word

    def is_closed(self) -> bool:
        return self.text.startswith("}", self.index)

    def take(self, form: re.Pattern[str], otherwise: str = "a ${...} is incomplete") -> str:
        match = form.match(self.text, self.index)
        if not match:
            raise self.error(otherwise)
        self.index = match.end()
        return match[0]

    def error(self, reason: str) -> SubstitutionError:
        remedy = "correct it, or write $${ for a literal ${"
        return SubstitutionError(reason, self.text, self.start, remedy)
