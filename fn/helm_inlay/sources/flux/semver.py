"""This module reads version ranges as Flux does, with the rules of Masterminds/semver.

No Python library has the same rules. A range such as `>=1.2 <2.0.0 || ^3.1` has alternatives, and a
version is in the range if every term of one alternative allows it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from helm_inlay.model.errors import InlayError

_WORDS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_SUFFIX = rf"(?:-({_WORDS}))?(?:\+{_WORDS})?"
_PART = r"([0-9xX*]+)"
_BOUND = rf"v?{_PART}(?:\.{_PART})?(?:\.{_PART})?{_SUFFIX}"
_TERM = rf"(!=|>=|=>|<=|=<|~>|[=><~^])?\s*{_BOUND}"
_RELEASE = ((2, 0),)  # A release has this as its `prerelease`, which sorts after every real one.


class Version(NamedTuple):
    """Versions sort by semver's precedence, in which build metadata plays no part."""

    numbers: tuple[int, ...]
    prerelease: tuple[tuple[int, int | str], ...]


def parse(tag: str, *, strict: bool = False) -> Version | None:
    """Flux wants three numbers. Unless `strict`, a `v` and leading zeros are allowed."""
    prefix, number = ("", "(0|[1-9][0-9]*)") if strict else ("v?", "([0-9]+)")
    match = re.fullmatch(rf"{prefix}{number}\.{number}\.{number}{_SUFFIX}", tag)
    return _version(match.groups()[:3], match[4] or "") if match else None


def coerce(text: str) -> Version | None:
    """Read a version as Helm and helm-controller do, for which `1.2` is 1.2.0."""
    match = re.fullmatch(rf"v?([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?{_SUFFIX}", text)
    return _version(match.groups("0")[:3], match[4] or "") if match else None


def matching(constraint: str, tags: Iterable[str]) -> dict[str, Version]:
    """The tags in the range, in the order given."""
    spelled_out = re.sub(
        rf"(?P<low>{_BOUND})\s+-\s+(?P<high>{_BOUND})", r" >=\g<low>, <=\g<high> ", constraint
    )
    alternatives = [_terms(part, constraint) for part in spelled_out.split("||")]
    return {
        tag: version
        for tag in tags
        if (version := parse(tag)) and any(_allows(terms, version) for terms in alternatives)
    }


def highest(constraint: str, tags: Iterable[str]) -> list[str]:
    """The tags of the highest version in the range. The caller breaks a tie, as Flux would."""
    versions = matching(constraint, tags)
    if not versions:
        raise InlayError(f"no version matches the semver range {constraint!r}")
    top = max(versions.values())
    return [tag for tag, version in versions.items() if version == top]


class _Term(NamedTuple):
    """A term is one comparison, such as `>=1.2.x`.

    `given` counts the numbers before the first wildcard, which is 2 in this example.
    """

    sign: str
    bound: Version
    given: int

    def allows(self, version: Version) -> bool:
        sign, bound, given = self
        ours, theirs = version.numbers, bound.numbers
        match sign:
            case "<":
                return version < bound
            case ">=" | "=>":
                return version >= bound
            case ">":
                return ours[:given] > theirs[:given] if given in (1, 2) else version > bound
            case "<=" | "=<":  # Flux's library reads `<=*` as `<=0.0`.
                return (
                    version <= bound if given == 3 else ours[: given or 2] <= theirs[: given or 2]
                )
            case "!=" if given in (1, 2):
                differs = given == 2 and version.prerelease != bound.prerelease
                return differs or ours[:given] != theirs[:given]
            case "!=":
                return version != bound
            case "" | "=" if given == 3:
                return version == bound
            case "^":
                first_nonzero = next((index for index, number in enumerate(theirs) if number), 2)
                fixed = min(given or 3, first_nonzero + 1)
            case _:  # This is a tilde or a wildcard. Flux's library reads `~0.0.0` as `*`.
                fixed = 0 if given == 3 and not any(theirs) else min(given, 2)
        return version >= bound and ours[:fixed] == theirs[:fixed]


def _allows(terms: list[_Term], version: Version) -> bool:
    takes_prereleases = any(term.bound.prerelease != _RELEASE for term in terms)
    return (takes_prereleases or version.prerelease == _RELEASE) and all(
        term.allows(version) for term in terms
    )


def _terms(text: str, whole: str) -> list[_Term]:
    invalid = InlayError(f"{whole!r} is not a semver range such as >=1.2.0 <2.0.0")
    if not re.fullmatch(rf"\s*(?>{_TERM})(?>(?:\s*,\s*|\s+){_TERM})*\s*", text):
        raise invalid
    terms = []
    for sign, *parts, prerelease in re.findall(_TERM, text):
        given = next((i for i, part in enumerate(parts) if part in ("", "x", "X", "*")), 3)
        bound = _version((*parts[:given], "0", "0", "0")[:3], prerelease)
        if not bound:
            raise invalid
        terms.append(_Term(sign, bound, given))
    return terms


def _version(numbers: tuple[str, ...], prerelease: str) -> Version | None:
    words = prerelease.split(".") if prerelease else []
    if not all(map(str.isdigit, numbers)) or any(re.fullmatch("0[0-9]+", word) for word in words):
        return None
    if max(map(int, numbers)) >= 1 << 64:
        return None
    ranks = tuple((0, int(word)) if word.isdigit() else (1, word) for word in words)
    return Version(tuple(map(int, numbers)), ranks or _RELEASE)
