"""`sourcePath`: a JSON Pointer, or a JSONPath as kubectl users type it."""

from __future__ import annotations

import re
from functools import cache
from itertools import takewhile

from helm_inlay.model.data import MISSING, Data, to_json
from helm_inlay.model.errors import AbsentError, InlayError

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_NAME = r"(?:\\.|[^\\.\[\]\s{}()=!<>&|'\",@?*])+"
_STEP = (
    rf"(?s)(?P<dots>\.\.?)?(?:(?P<name>{_NAME})|(?P<all>\*|\[\s*\*\s*\])"
    rf"|\[\s*(?P<keys>(?:{_QUOTED})(?:\s*,\s*(?:{_QUOTED}))*)\s*\]"
    r"|\[\s*(?P<indexes>-?[0-9]{1,9}(?:\s*,\s*-?[0-9]{1,9})*)\s*\]"
    r"|\[(?P<slice>(?:-?[0-9]{1,9})?:(?:-?[0-9]{1,9})?(?::[1-9][0-9]{0,8})?)\]"
    rf"|\[\?\(\s*@(?P<filter>(?:{_QUOTED}|[^'\"()])*)\)\])"
)
_COMPARISON = (
    rf"(?s)\s*(?:(==|!=|<=|>=|<|>)\s*({_QUOTED}|-?[0-9]{{1,18}}(?:\.[0-9]+)?|true|false)\s*)?"
)
_MAX_STEPS = 200

Step = tuple[str, bool]  # its text, and whether it makes the result a list


def select(data: Data, path: str, label: str) -> Data:
    found = _by_pointer(data, path) if path.startswith("/") else _by_jsonpath(data, path)
    if found is MISSING:
        waiting = re.match(r"""[{$./\['"]*status\b""", path)
        hint = "its status is not there yet: wait for its controller" if waiting else "fix the path"
        raise AbsentError(f"{label} has nothing at {path}", remedy=f"{hint}", offer_optional=True)
    return found


def pointer_steps(path: str) -> list[str]:
    from jsonpointer import JsonPointer, JsonPointerException

    try:
        return list(JsonPointer(path).parts)
    except JsonPointerException:
        raise InlayError(
            f"{path!r} is not a JSON Pointer such as /a/b",
            remedy="write ~0 for ~ and ~1 for /",
            public=True,
        ) from None


def escape_pointer(step: str) -> str:
    return step.replace("~", "~0").replace("/", "~1")


def _by_pointer(data: Data, path: str) -> Data:
    for step in pointer_steps(path):
        if (
            isinstance(data, list)
            and re.fullmatch(r"0|[1-9][0-9]{0,8}", step)
            and int(step) < len(data)
        ):
            data = data[int(step)]
        elif isinstance(data, dict) and step in data:
            data = data[step]
        else:
            return MISSING
    return data


def _by_jsonpath(data: Data, path: str) -> Data:
    steps = normalise(path)
    single = [part for part, _ in takewhile(lambda step: not step[1], steps)]
    found = _find("".join(single), data, path)
    if len(found) > 1:
        problem = f"the filter in {path} matches {len(found)} times; narrow it, or use valuesExpr"
        raise InlayError(problem, public=True)
    if not found or len(single) == len(steps):
        return found[0] if found else MISSING
    return _find("".join(part for part, _ in steps[len(single) :]), found[0], path)


def _find(normal: str, data: Data, path: str) -> list[Data]:
    from jsonpath_ng.exceptions import JSONPathError

    from helm_inlay.expr.budget import TOO_BIG, budget

    try:
        program = _compile(normal)
        with budget().spend_on(f"sourcePath {path}"):
            return [match.value for match in program.find(data)]
    except JSONPathError:
        raise _bad(path, 0) from None
    except MemoryError:
        raise InlayError(f"narrow {path}: {TOO_BIG}", public=True) from None


@cache
def _compile(normal: str) -> Data:
    from jsonpath_ng.ext import parse

    return parse(f"${normal}")


@cache
def normalise(path: str) -> list[Step]:
    """The steps with every key in brackets, as the library needs them."""
    text = path.strip()
    if text[:1] == "{" and text[-1] == "}":
        text = text[1:-1].strip()
    text = text[1:] if text[:2] in ("$", "$.", "$[") else text
    steps, end = _steps(text, path)
    if not path.strip() or (end < len(text) and text != "."):
        raise _bad(path, path.find(text) + end)
    return steps


def _steps(text: str, path: str) -> tuple[list[Step], int]:
    steps: list[Step] = []
    position = 0
    while len(steps) < _MAX_STEPS and (step := re.compile(_STEP).match(text, position)):
        if position and not step["dots"] and step[0][0] != "[":
            break
        if step["name"]:
            inner, many = _quote(step["name"]), False
        elif step["keys"]:
            keys = [_quote(key[1:-1]) for key in re.findall(f"(?s){_QUOTED}", step["keys"])]
            inner, many = ",".join(keys), len(keys) > 1
        elif step["indexes"]:
            inner, many = "".join(step["indexes"].split()), "," in step["indexes"]
        elif step["filter"] is not None:
            inner, many = f"?(@{_filter(step['filter'], path)})", False
        else:
            inner, many = step["slice"] or "*", True
        steps.append((f"..[{inner}]", True) if step["dots"] == ".." else (f"[{inner}]", many))
        position = step.end()
    return steps, position


def _filter(text: str, path: str) -> str:
    steps, end = _steps(text, path)
    operand = "".join(part for part, _ in steps)
    comparison = re.fullmatch(_COMPARISON, text[end:])
    if not comparison:
        raise _bad(path, path.find(text) + end)
    operator, value = comparison.groups("")
    return operand + operator + (_quote(value[1:-1]) if value.startswith(("'", '"')) else value)


def _quote(escaped: str) -> str:
    key = re.sub(r"(?s)\\(.)", r"\1", escaped)
    return '"' + key.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _bad(path: str, position: int) -> InlayError:
    return InlayError(
        f"{to_json(path)} is not a JSONPath from column {position + 1}",
        remedy="write it like .a.b[0], .a['b.c'] or .a[?(@.b=='c')].d, or use valuesExpr",
        public=True,
    )
