"""This module parses a JSONPath in kubectl's dialect into a list of steps."""

from __future__ import annotations

import re
from functools import lru_cache

from helm_inlay.model.data import Data, to_json
from helm_inlay.model.errors import InlayError

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_NAME = r"(?:\\.|[^\\.\[\]\s{}()=!<>&|'\",@?*])+"
_INTEGER = r"-?[0-9]{1,9}"
_SLICE = rf"({_INTEGER})?:({_INTEGER})?(?::([1-9][0-9]{{0,8}})?)?"
_NUMBER = r"[-+]?[0-9]{1,19}(\.[0-9]*)?"
_ESCAPE = r"""\\(?:[abfnrtv\\'"]|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|x[0-7][0-9a-fA-F])"""
_MAX_STEPS = 200


class PathStep:
    """A step leads from some values to the next ones."""

    plural = False  # A plural step makes the path's result a list.


class KeyStep(PathStep):
    """`.a` or `['a']` selects a key.

    kubectl reads `['a.b']` as the key `b` within `a`. `parts` holds that reading, and `name` the
    literal one.
    """

    def __init__(self, escaped: str) -> None:
        self.name = _unescape(escaped)
        self.parts = [_unescape(part) for part in re.findall(r"(?s)(?:\\.|[^\\.])+", escaped)]


class IndexStep(PathStep):
    """`[0]` selects one item of a list."""

    def __init__(self, index: int) -> None:
        self.index = index


class Slice(PathStep):
    """`[1:3]` or `[*]` selects a range of a list's items."""

    plural = True

    def __init__(self, start: int | None, stop: int | None, stride: int | None) -> None:
        self.start, self.stop, self.stride = start, stop, stride


class Children(PathStep):
    """`.*` selects each value of a map, or each item of a list."""

    plural = True


class Descent(PathStep):
    """`..` applies the step after it at every depth."""

    plural = True

    def __init__(self, step: PathStep) -> None:
        self.step = step


class Union(PathStep):
    """`[0,2]` selects what each of its members selects."""

    plural = True

    def __init__(self, members: list[PathStep]) -> None:
        self.members = members


class Literal(PathStep):
    """A literal is a constant on one side of a filter's comparison."""

    def __init__(self, value: Data) -> None:
        self.value = value


class Filter(PathStep):
    """`[?(@.a=='b')]` selects the items that pass. Without an operator, `left` must exist."""

    def __init__(self, left: list[PathStep], operator: str, right: list[PathStep]) -> None:
        self.left, self.operator, self.right = left, operator, right


@lru_cache(maxsize=4096)
def parse(path: str) -> list[PathStep]:
    parser = _PathParser(path)
    braced = parser.take(r"\s*(\{\s*)?")
    parser.take(r"[$@](?=[.\[\s}]|\Z)")
    # The first key needs no dot, and a dot alone selects the whole document.
    first = parser.take(_NAME)
    steps = [KeyStep(first[0]), *parser.steps()] if first else parser.steps()
    if not steps:
        parser.take(r"\.")
    if not path.strip():
        raise parser.error()
    parser.expect(r"\s*\}\s*\Z" if braced and braced[1] else r"\s*\Z")
    return steps


class _PathParser:
    """The parser moves through a path's text, taking one pattern at a time."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.position = 0
        self._count = 0

    def take(self, pattern: str) -> re.Match[str] | None:
        if match := re.compile(pattern, re.S).match(self.path, self.position):
            self.position = match.end()
        return match

    def expect(self, pattern: str) -> re.Match[str]:
        if match := self.take(pattern):
            return match
        raise self.error()

    def error(self) -> InlayError:
        return InlayError(
            f"{to_json(self.path)} is not a JSONPath from column {self.position + 1}",
            remedy="write it like .a.b[0], .a['b.c'] or .a[?(@.b=='c')].d, or use valuesExpr",
            public=True,
        )

    def steps(self) -> list[PathStep]:
        steps: list[PathStep] = []
        while start := self.take(rf"(\.\.?)({_NAME}|\*)|(\.{{0,2}})\[(?=.)"):
            self._count += 1
            if self._count > _MAX_STEPS:
                raise self.error()
            name = start[2]
            step = Children() if name == "*" else KeyStep(name) if name else self._brackets()
            steps.append(Descent(step) if ".." in (start[1], start[3]) else step)
        return steps

    def _brackets(self) -> PathStep:
        if self.take(r"\?\("):
            left = self._operand()
            operator = self.take(r"[=!]=|[<>]=?")
            right = self._operand() if operator else []
            self.expect(r"\)\]")
            return Filter(left, operator[0] if operator else "", right)
        members = [self._member()]
        while self.take(r"\s*,"):
            members.append(self._member())
        self.expect(r"\s*\]")
        return Union(members) if len(members) > 1 else members[0]

    def _member(self) -> PathStep:
        self.take(r"\s*")
        if self.take(r"\*"):
            return Slice(None, None, None)
        if bounds := self.take(_SLICE):
            return Slice(*(None if bound is None else int(bound) for bound in bounds.groups()))
        if index := self.take(_INTEGER):
            return IndexStep(int(index[0]))
        key = self.expect(_QUOTED)[0][1:-1]
        return Children() if key == "*" else KeyStep(key)

    def _operand(self) -> list[PathStep]:
        self.take(r"\s*")
        if self.take("@"):
            steps = self.steps()
        elif number := self.take(_NUMBER):
            steps = [Literal(float(number[0]) if number[1] else int(number[0]))]
        elif word := self.take("true|false"):
            steps = [Literal(word[0] == "true")]
        else:
            text = self.expect(rf"""(['"])((?:{_ESCAPE}|(?!\1)[^\\])*)\1""")[2]
            steps = [
                Literal(re.sub(_ESCAPE, lambda e: e[0].encode().decode("unicode_escape"), text))
            ]
        self.take(r"\s*")
        return steps


def _unescape(text: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", text)
