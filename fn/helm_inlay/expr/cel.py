"""CEL. This is the only module that knows the library, and it closes each of its traps."""

from __future__ import annotations

import json
import re
from datetime import datetime, timedelta
from functools import cache, reduce

from cel_expr_python import cel

from helm_inlay.expr.budget import TOO_BIG, budget
from helm_inlay.expr.syntax import (
    VARIABLES,
    EvaluationError,
    MissingKeyError,
    chains,
    tokens,
    with_ordered_walks,
)
from helm_inlay.model import limits
from helm_inlay.model.data import Data, Map, merge, strings
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.yamlio.dump import dump
from helm_inlay.yamlio.values import read_values

_EXTENSIONS = ("strings", "sets", "encoders", "optional", "bindings")
_NUL = "CEL cannot carry a string with a NUL character; use sourcePath or valuesKey"
# The library's run-time messages quote data, so only these fixed parts are passed on.
_PROBLEMS = (
    r"No matching overloads found : [^\"']*|divide by zero|modulus by zero|integer overflow"
    r"|cannot convert \w+ to \w+|invalid regular expression|invalid base64 data|Index error"
    r"|[\w ]*out of range|Applying SELECT to non-message type|optional\.none\(\) dereference"
    r"|[Dd]uplicate key|[Ii]nvalid map key type|malformed UTF-8"
)

_parsed_strings: list[str] = []
_own_failures: list[InlayError] = []


def evaluate(text: str, variables: Map, ingredients: list[str], subject: str) -> Data:
    """The expression's value, with maps in key order. Strings that it parses join `ingredients`."""
    if any("\0" in string for string in ingredients):
        raise _error(text, _NUL)
    _parsed_strings.clear()
    _own_failures.clear()
    try:
        with budget().spend_on(subject):
            value = _run(text, variables)
            ingredients += _parsed_strings
            return _plain(value, text, [limits.NODES], 0)
    except MemoryError:
        raise _error(text, TOO_BIG) from None


def matches_whole(pattern: str, texts: list[str]) -> bool:
    """Whether an RE2 expression, as kustomize takes one, matches all of any of the texts."""
    program = _compile("data.exists(text, text.matches(self))", optional=False)
    result = program.eval(data={"self": f"^(?:{pattern})$", "data": texts})
    if result.type() == cel.Type.ERROR:
        raise InlayError(f"{pattern!r} is not a regular expression", remedy="`.*` matches any text")
    return bool(result.plain_value())


def _run(text: str, variables: Map) -> Data:
    try:
        return _result(text, _compile(text, optional=False).eval(data=variables))
    except (RuntimeError, SystemError, ValueError) as error:
        if "Iteration budget" in str(error):
            raise _error(text, "its loops take more than 10,000 steps") from None
    # The library cannot hand over an optional, so ask again for a list of it.
    try:
        found = _result(text, _compile(text, optional=True).eval(data=variables))
    except (RuntimeError, SystemError, ValueError, InlayError):
        raise _error(
            text,
            "its result is not plain data",
            remedy="end each optional in it with .orValue(...)",
        ) from None
    if not found:
        raise AbsentError(
            f"`{text.strip()}` has no value",
            remedy="end it with .orValue(...)",
            offer_optional=True,
        )
    return found[0]


def _result(text: str, result: Data) -> Data:
    value = result.plain_value()
    if result.type() != cel.Type.ERROR:
        return value
    if _own_failures:
        raise _error(text, _own_failures[0].message)
    if missing := re.search(r'(?s)Key not found in map : "?(.*?)"?$', value):
        raise missing_key(text, missing[1])
    known = re.search(_PROBLEMS, value)
    raise (
        _error(text, known[0])
        if known
        else _error(text, "it failed on this data", kind=EvaluationError)
    )


def missing_key(text: str, key: str) -> AbsentError:
    """The key is shown only if the expression spells it: a computed one is data."""
    for token in tokens(text):
        if token[0].strip("'\"") == key:
            waiting = any("status" in chain[:3] for chain in chains(text))
            hint = "the status may not be there yet" if waiting else ""
            error = MissingKeyError(
                f"there is no key {key!r} at column {token.start() + 1} of `{text}`", remedy=hint
            )
            error.key = key
            return error
    return AbsentError(f"a key that `{text}` looks up is not there")


@cache
def _compile(text: str, *, optional: bool) -> Data:
    try:
        ordered = with_ordered_walks(text)
        program = _environment().compile(text)
        if optional:
            return _environment().compile(f"[?{ordered}\n]")
        return program if ordered == text else _environment().compile(ordered)
    except RuntimeError as error:
        found = re.search(r"<input>:(-?\d+):(-?\d+): (.*)", str(error))
        if not found:
            raise _error(text, "it is too long or too deeply nested", remedy="split it") from None
        problem = found[3].replace(" (in container '')", "").removesuffix(" [INVALID_ARGUMENT]")
        if "undeclared reference" in problem:
            problem += f"; the variables are {', '.join(VARIABLES)}"
        line = f"line {found[1]}, " if "\n" in text.strip() else ""
        raise _error(text, f"{line}column {found[2]}: {problem}") from None


@cache
def _environment() -> Data:
    kinds = cel.Type
    anything = [
        kinds.MAP,
        kinds.LIST,
        kinds.STRING,
        kinds.BYTES,
        kinds.INT,
        kinds.UINT,
        kinds.DOUBLE,
        kinds.BOOL,
        kinds.NULL,
    ]
    functions = {
        "fromYaml": (_from_yaml, [kinds.STRING, kinds.BYTES], kinds.DYN),
        "toYaml": (lambda value: dump(_to_data(value)).removesuffix("\n"), anything, kinds.STRING),
        "toJson": (
            lambda value: json.dumps(_to_data(value), ensure_ascii=False, separators=(",", ":")),
            anything,
            kinds.STRING,
        ),
        "_sortedKeys": (_sorted_keys, [kinds.MAP], kinds.DYN),
    }
    declarations = [
        cel.FunctionDecl(
            name,
            [
                cel.Overload(
                    f"{name}_{index}",
                    return_type=result,
                    parameters=[kind],
                    impl=_guarded(function),
                )
                for index, kind in enumerate(parameters)
            ],
        )
        for name, (function, parameters, result) in functions.items()
    ]
    extensions = json.dumps({"extensions": [{"name": name} for name in _EXTENSIONS]})
    return cel.NewEnv(
        config=cel.NewEnvConfigFromYaml(extensions),
        variables=dict.fromkeys(VARIABLES, kinds.DYN),
        functions=declarations,
    )


def _guarded(function: Data) -> Data:
    def call(value: Data) -> Data:
        try:
            result = function(value)
            if any("\0" in string for string in strings(result)):
                raise InlayError(_NUL)
        except InlayError as error:
            _own_failures.append(error)
            raise
        return result

    return call


def _sorted_keys(mapping: Map) -> list[Data]:
    return sorted(mapping, key=lambda key: (type(key).__name__, key))


def _to_data(value: Data) -> Data:
    return _plain(value, "toYaml or toJson", [limits.NODES], 0)


def _from_yaml(content: str | bytearray) -> Data:
    try:
        documents = [d for d in read_values(_to_data(content), "") if d is not None]
    except InlayError as error:
        line = error.where.rpartition(":")[2]
        raise InlayError(
            "fromYaml was given bad YAML" + (f" (its line {line})" if line else "")
        ) from None
    _parsed_strings.extend(strings(documents))
    if len(documents) > 1 and all(isinstance(document, dict) for document in documents):
        return to_input(reduce(merge, documents))
    if len(documents) > 1:
        raise InlayError("fromYaml merges several documents only if each is a map")
    return to_input(documents[0]) if documents else None


def to_input(value: Data) -> Data:
    """The library takes only exact built-in types, and integers of 64 bits."""
    if isinstance(value, dict):
        return {str.__str__(key): to_input(item) for key, item in value.items()}
    if isinstance(value, list):
        return [to_input(item) for item in value]
    if type(value) is int and not -(2**63) <= value < 2**63:
        return float(value)
    return str.__str__(value) if isinstance(value, str) else value


def _plain(value: Data, text: str, nodes_left: list[int], depth: int) -> Data:
    nodes_left[0] -= 1
    if nodes_left[0] < 0 or depth > limits.DEPTH:
        raise _error(text, f"its result has over {limits.NODES:,} nodes or {limits.DEPTH} levels")
    if isinstance(value, dict):
        keyed = {k if isinstance(k, str) else json.dumps(k): item for k, item in value.items()}
        return {key: _plain(keyed[key], text, nodes_left, depth + 1) for key in sorted(keyed)}
    if isinstance(value, list):
        return [_plain(item, text, nodes_left, depth + 1) for item in value]
    if isinstance(value, str | bytes | bytearray) and len(value) > limits.FILE_BYTES:
        raise _error(text, f"its result is larger than {limits.FILE_BYTES // limits.MIB} MiB")
    if isinstance(value, bytes | bytearray):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise _error(
                text, "its bytes are not UTF-8 text", remedy="keep them in base64"
            ) from None
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    if not isinstance(value, str | int | float | None) or (
        isinstance(value, float) and value - value
    ):
        raise _error(text, "its result holds a type, an infinity or a NaN, which values cannot")
    return value


def _error(
    text: str, reason: str, *, remedy: str = "", kind: type[InlayError] = InlayError
) -> InlayError:
    shown = " ".join(text.split())
    return kind(f"in `{shown[:300]}`: {reason}", remedy=remedy, public=True)
