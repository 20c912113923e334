"""What a chart is given for one release, and what a check makes of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from helm_inlay.charts.templates.reads import overlap
from helm_inlay.model.data import MISSING, KeyPath, Map, get, to_json

Kind = Literal["schema", "render", "no-effect"]

STAND_IN = "unknown"


@dataclass(frozen=True)
class Install:
    """`values` hold no secret, and have `STAND_IN` for any text that is not known.

    What is at a path in `unknown` may turn out to be anything. An unread entry may add keys at or
    below a path in `extensible`, but those that `values` has win.
    """

    name: str
    namespace: str
    values: Map
    unknown: frozenset[KeyPath] = frozenset()
    extensible: frozenset[KeyPath] = frozenset()
    validates: bool = True

    @property
    def fingerprint(self) -> str:
        unsure = [sorted(map(to_json, paths)) for paths in (self.unknown, self.extensible)]
        return to_json([self.name, self.namespace, self.values, unsure, self.validates])

    def may_differ(self, path: KeyPath) -> bool:
        """Whether the chart may see something else at `path` than we give it."""
        if any(overlap(path, each) for each in self.unknown):
            return True
        # A merge reaches into maps only.
        other_clusters = (get(self.values, path[:end]) for end in range(len(path) + 1))
        is_open = all(value is MISSING or isinstance(value, dict) for value in other_clusters)
        return is_open and any(overlap(path, each) for each in self.extensible)


@dataclass(frozen=True)
class Fault:
    """`instead` is the key that was probably meant. `is_about_key` says that no value would do."""

    kind: Kind
    path: KeyPath
    reason: str
    instead: KeyPath = ()
    is_about_key: bool = False


@dataclass
class Verdict:
    """`doubt` says why a part of the check could not be made."""

    faults: list[Fault] = field(default_factory=list)
    doubt: str = ""
