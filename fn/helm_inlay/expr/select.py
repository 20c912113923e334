"""`sourcePath`: a JSON Pointer, or a JSONPath as kubectl users type it."""

from __future__ import annotations

import re
from functools import cache

from helm_inlay.data import MISSING, Data, to_json
from helm_inlay.errors import AbsentError, InlayError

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


def select(data: Data, path: str, label: str) -> Data:
    found = _by_pointer(data, path) if path.startswith("/") else _by_jsonpath(data, path)
    if found is MISSING:
        waiting = re.match(r"""[{$./\['"]*status\b""", path)
        hint = "its status is not there yet; wait for its controller" if waiting else "fix the path"
        raise AbsentError(f"{label} has nothing at {path}: {hint}, or set `optional: true`")
    return found


def pointer_steps(path: str) -> list[str]:
    from jsonpointer import JsonPointer, JsonPointerException

    try:
        return list(JsonPointer(path).parts)
    except JsonPointerException:
        raise InlayError(
            f"{path!r} is not a JSON Pointer such as /a/b; write ~0 for ~ and ~1 for /", public=True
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
    expression, gives_list = _compile(path)
    found = [match.value for match in expression.find(data)]
    if not found:
        return MISSING
    if len(found) > 1 and not gives_list:
        raise InlayError(
            f"the filter in {path} matches {len(found)} times; narrow it, or use valuesExpr",
            public=True,
        )
    return found if gives_list else found[0]


@cache
def _compile(path: str) -> tuple[Data, bool]:
    from jsonpath_ng.exceptions import JSONPathError
    from jsonpath_ng.ext import parse

    normal, gives_list = normalise(path)
    try:
        return parse(normal), gives_list
    except JSONPathError:
        raise _bad(path, 0) from None


def normalise(path: str) -> tuple[str, bool]:
    """The path with every key in brackets, which the library needs, and whether it gives a list."""
    text = path.strip()
    if text[:1] == "{" and text[-1] == "}":
        text = text[1:-1].strip()
    text = text[1:] if text[:2] in ("$", "$.", "$[") else text
    normal, gives_list, end = _steps("" if text == "." else text, path)
    if not path.strip() or (end < len(text) and text != "."):
        raise _bad(path, path.find(text) + end)
    return "$" + normal, gives_list


def _steps(text: str, path: str) -> tuple[str, bool, int]:
    out: list[str] = []
    gives_list, position = False, 0
    while len(out) < _MAX_STEPS and (step := re.compile(_STEP).match(text, position)):
        if position and not step["dots"] and step[0][0] != "[":
            break
        many = step["dots"] == ".."
        if step["name"]:
            part = f"[{_quote(step['name'])}]"
        elif step["keys"]:
            keys = [_quote(key[1:-1]) for key in re.findall(f"(?s){_QUOTED}", step["keys"])]
            part, many = f"[{','.join(keys)}]", many or len(keys) > 1
        elif step["indexes"]:
            part, many = f"[{''.join(step['indexes'].split())}]", many or "," in step["indexes"]
        elif step["filter"] is not None:
            part = f"[?(@{_filter(step['filter'], path)})]"
        else:
            part, many = f"[{step['slice'] or '*'}]", True
        out.append((".." if step["dots"] == ".." else "") + part)
        gives_list, position = gives_list or many, step.end()
    return "".join(out), gives_list, position


def _filter(text: str, path: str) -> str:
    operand, _, end = _steps(text, path)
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
        f"{to_json(path)} is not a JSONPath from column {position + 1}; write it like "
        ".a.b[0], .a['b.c'] or .a[?(@.b=='c')].d, or use valuesExpr",
        public=True,
    )
