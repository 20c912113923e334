"""This module evaluates CEL, and turns its failures into errors that quote no data.

`cel_runtime.py` does the work. It runs in a worker process, unless the expression is trivial.
"""

from __future__ import annotations

import re
from functools import lru_cache

from helm_inlay.expr.cel_cost import is_trivial
from helm_inlay.expr.cel_protocol import NUL, VARIABLES, CelOutcome
from helm_inlay.expr.cel_syntax import (
    EvaluationError,
    MissingKeyError,
    chains,
    tokens,
    with_ordered_walks,
)
from helm_inlay.expr.worker import OverrunError, Worker
from helm_inlay.model.data import Data, Map
from helm_inlay.model.dollars import unpack
from helm_inlay.model.errors import AbsentError, InlayError

# The library's run-time messages quote data, so only these fixed parts are passed on.
_PROBLEMS = (
    r"No matching overloads found : [^\"']*|divide by zero|modulus by zero|integer overflow"
    r"|cannot convert \w+ to \w+|invalid regular expression|invalid base64 data|Index error"
    r"|[\w ]*out of range|Applying SELECT to non-message type|optional\.none\(\) dereference"
    r"|[Dd]uplicate key|[Ii]nvalid map key type|malformed UTF-8"
)

# There is one worker process for all of our process. It starts at the first call.
_worker = Worker("helm_inlay.expr.cel_runtime")


def evaluate(text: str, variables: Map, ingredients: list[str]) -> Data:
    """Return the expression's value, with maps in key order. `variables` come from `to_input`.

    `ingredients` are the strings that the value is made from. Those that `fromYaml` parses are
    added to them, so that the caller can tell which `$` in the value Flux may substitute.
    """
    if any("\0" in string for string in ingredients):
        raise _error(text, NUL)
    outcome, value, parsed = _run(text, variables)
    if outcome != CelOutcome.VALUE:
        raise _failure(text, outcome, value)
    if parsed:
        ingredients += unpack(parsed)
    return value


def check_syntax(text: str) -> None:
    """Raise an error if the expression does not compile."""
    outcome, message, _ = _run(text, {})
    if outcome == CelOutcome.NOT_COMPILED:
        raise _syntax_error(text, message)


def _run(text: str, variables: Map) -> tuple[int, Data, Data]:
    text = str.__str__(text)
    request = text, with_ordered_walks(text), variables
    if is_trivial(text, variables):
        from helm_inlay.expr import cel_runtime

        outcome, value, parsed = cel_runtime.evaluate(*request)
    else:
        try:
            outcome, value, parsed = _worker.call("evaluate", *request)
        except OverrunError as error:
            raise _error(text, error.reason, remedy="simplify it") from None
    return outcome, value, parsed


def matches_whole(pattern: str, texts: list[str]) -> bool:
    """Say whether an RE2 pattern, as in a kustomize target, matches one of the texts in full."""
    return any(_matches(str.__str__(pattern), str.__str__(text)) for text in texts)


@lru_cache(maxsize=16384)
def _matches(pattern: str, text: str) -> bool:
    try:
        found = _worker.call("matches", f"^(?:{pattern})$", text)
    except OverrunError as error:
        raise InlayError(f"{pattern!r}: {error.reason}", remedy="simplify it") from None
    if found is None:
        raise InlayError(f"{pattern!r} is not a regular expression", remedy="`.*` matches any text")
    return bool(found)


def _failure(text: str, outcome: int, message: str) -> InlayError:
    if outcome == CelOutcome.REFUSED:
        return _error(text, message)
    if outcome == CelOutcome.NO_VALUE:
        return AbsentError(
            f"`{text.strip()}` has no value",
            remedy="end it with .orValue(...)",
            offer_optional=True,
        )
    if outcome == CelOutcome.NOT_COMPILED:
        return _syntax_error(text, message)
    if missing := re.search(r'(?s)Key not found in map : "?(.*?)"?$', message):
        return _missing_key(text, missing[1])
    if known := re.search(_PROBLEMS, message):
        return _error(text, known[0])
    return _error(text, "it failed on this data", kind=EvaluationError)


def _syntax_error(text: str, message: str) -> InlayError:
    found = re.search(r"<input>:(-?\d+):(-?\d+): (.*)", message)
    if not found:
        return _error(text, "it is too long or too deeply nested", remedy="split it")
    problem = found[3].replace(" (in container '')", "").removesuffix(" [INVALID_ARGUMENT]")
    if "undeclared reference" in problem:
        problem += f"; the variables are {', '.join(VARIABLES)}"
    line = f"line {found[1]}, " if "\n" in text.strip() else ""
    return _error(text, f"{line}column {found[2]}: {problem}")


def _missing_key(text: str, key: str) -> AbsentError:
    """Name the key only if the expression spells it out. A computed key may be a secret."""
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


def _error(
    text: str, reason: str, *, remedy: str = "", kind: type[InlayError] = InlayError
) -> InlayError:
    shown = " ".join(text.split())
    return kind(f"in `{shown[:300]}`: {reason}", remedy=remedy, public=True)
