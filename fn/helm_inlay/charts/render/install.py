"""These types describe what Helm is given for one release, and what a check finds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from helm_inlay.charts.templates.reads import overlap
from helm_inlay.model.data import MISSING, KeyPath, Map, get, to_json

Kind = Literal["schema", "render", "no-effect", "invalid", "type", "flux"]

STAND_IN = "unknown"


@dataclass(frozen=True)
class PostRendering:
    """This is what helm-controller does to the objects that Helm renders.

    `labels` and `annotations` are those of `commonMetadata`, and `origin_labels` name the
    HelmRelease. `strategy` is its `postRenderStrategy`, which says how hooks take part.
    """

    post_renderers: list[Map] = field(default_factory=list)
    labels: Map = field(default_factory=dict)
    annotations: Map = field(default_factory=dict)
    origin_labels: Map = field(default_factory=dict)
    strategy: str = "combined"
    has_stand_ins: bool = False


@dataclass(frozen=True)
class Install:
    """An install is a release's name, namespace and values, as we give them to Helm.

    `values` hold no secret, and have `STAND_IN` for any text that is not known. In the cluster, the
    value at a path in `unknown` may be anything. An entry of `valuesFrom` that we have not read may
    add keys at or below a path in `extensible`, but cannot override those in `values`.
    """

    name: str
    namespace: str
    values: Map
    unknown: frozenset[KeyPath] = frozenset()
    extensible: frozenset[KeyPath] = frozenset()
    validates: bool = True
    is_upgrade: bool = False
    applies_crds: bool = True
    post_rendering: PostRendering = field(default_factory=PostRendering)
    # This has the text of each number that is written in a form that parsing loses, as `1.20` is.
    spelt: dict[KeyPath, str] = field(default_factory=dict)

    @property
    def fingerprint(self) -> str:
        unsure = [sorted(map(to_json, paths)) for paths in (self.unknown, self.extensible)]
        unsure.append(sorted(map(to_json, self.spelt.items())))
        how = [self.validates, self.is_upgrade, self.applies_crds, vars(self.post_rendering)]
        return to_json([self.name, self.namespace, self.values, unsure, how])

    def has_unknown_at(self, path: KeyPath) -> bool:
        """Whether an unknown value is at, above or below `path`. Other items of a list are not."""
        return any(
            overlap(path, each) and not any(map(_is_another_item, path, each))
            for each in self.unknown
        )

    def may_differ(self, path: KeyPath) -> bool:
        """Whether the chart may see something else at `path` than we give it."""
        if self.has_unknown_at(path):
            return True
        # An unread entry can add this key only if each value on the way is a map or is absent.
        on_the_way = (get(self.values, path[:end]) for end in range(len(path) + 1))
        is_open = all(value is MISSING or isinstance(value, dict) for value in on_the_way)
        return is_open and any(overlap(path, each) for each in self.extensible)


def _is_another_item(one: str | int, other: str | int) -> bool:
    return str(one).isdigit() and str(other).isdigit() and str(one) != str(other)


@dataclass(frozen=True)
class Fault:
    """A fault is one key of a release that the chart refuses, fails on or ignores.

    `instead` is the key that was probably meant. With `is_about_key`, the key itself is wrong,
    whatever its value. If the fault is not in the values, `field` is its path in the HelmRelease.
    """

    kind: Kind
    path: KeyPath
    reason: str
    instead: KeyPath = ()
    is_about_key: bool = False
    field: KeyPath = ()
    template: str = ""  # This is the chart's file at fault, as `CHART/templates/NAME`, if known.


@dataclass
class Verdict:
    """A verdict holds the faults of one release. `doubt` says why a part was not checked."""

    faults: list[Fault] = field(default_factory=list)
    doubt: str = ""
    # These keys may be mistakes, and each has the reason why we cannot tell.
    unjudged: dict[KeyPath, str] = field(default_factory=dict)
