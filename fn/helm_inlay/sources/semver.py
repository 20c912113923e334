"""Version ranges as Flux reads them (Masterminds/semver), which no Python library does."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable

from helm_inlay.model.errors import InlayError

Version = tuple[tuple[int, ...], tuple[tuple[int, int | str], ...]]

_SUFFIX = r"(?:-([0-9A-Za-z.-]+))?(?:[+_][0-9A-Za-z.-]+)?"
_PART = r"([0-9]+|[xX*])"
_CONSTRAINT = (
    rf"\s*(!=|>=|=>|<=|=<|~>|[=><~^])?\s*v?{_PART}(?:\.{_PART})?(?:\.{_PART})?{_SUFFIX}[\s,]*"
)
_RELEASE = ((2, 0),)  # sorts after every pre-release


def newest(constraint: str, tags: Iterable[str]) -> str:
    """The tag with the highest version in the range."""
    alternatives = [_parse(part, constraint) for part in constraint.split("||")]
    versions = {tag: version for tag in sorted(tags) if (version := _version(tag))}
    matching = [
        tag for tag, version in versions.items() if any(test(version) for test in alternatives)
    ]
    if not matching:
        raise InlayError(f"no tag matches the semver range {constraint!r}")
    return max(matching, key=versions.__getitem__)


def _version(tag: str) -> Version | None:
    number = r"(0|[1-9][0-9]*)"
    match = re.fullmatch(rf"v?{number}\.{number}\.{number}{_SUFFIX}", tag)
    return (tuple(map(int, match.groups()[:3])), _prerelease(match[4])) if match else None


def _prerelease(text: str | None) -> tuple[tuple[int, int | str], ...]:
    return (
        tuple((0, int(part)) if part.isdigit() else (1, part) for part in text.split("."))
        if text
        else _RELEASE
    )


def _parse(text: str, whole: str) -> Callable[[Version], bool]:
    text = re.sub(r"(\S+)\s+-\s+(\S+)", r">=\1 <=\2", text)
    if not re.fullmatch(f"(?>{_CONSTRAINT})+", text):
        raise InlayError(f"{whole!r} is not a semver range such as >=1.2.0 <2.0.0")
    found = re.findall(_CONSTRAINT, text)
    tests = [_test(sign, parts, prerelease) for sign, *parts, prerelease in found]
    takes_prereleases = any(constraint[-1] for constraint in found)
    return lambda version: (
        (takes_prereleases or version[1] == _RELEASE) and all(test(version) for test in tests)
    )


def _test(sign: str, parts: list[str], prerelease: str) -> Callable[[Version], bool]:
    given = next((index for index, part in enumerate(parts) if not part.isdigit()), len(parts))
    numbers = (*map(int, parts[:given]), *[0] * (3 - given))
    low: Version = numbers, _prerelease(prerelease)
    if sign in ("~", "~>", "^"):
        first_nonzero = next((index for index, number in enumerate(numbers) if number), 2)
        fixed = min(given, first_nonzero + 1 if sign == "^" else 2)
        return lambda version: version >= low and version[0][:fixed] == numbers[:fixed]
    compare = {
        "": operator.eq, "=": operator.eq, "!=": operator.ne, ">": operator.gt, "<": operator.lt,
        ">=": operator.ge, "=>": operator.ge, "<=": operator.le, "=<": operator.le,
    }[sign]  # fmt: skip
    if given == len(parts) or compare in (operator.lt, operator.ge):
        return lambda version: compare(version, low)
    return lambda version: compare(version[0][:given], numbers[:given])
