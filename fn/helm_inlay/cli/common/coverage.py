"""Every answer says what it covers and what it could not see. Clusters are named here too."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Sequence
from typing import NamedTuple

from helm_inlay.cli.common.console import count, say
from helm_inlay.cli.common.terminal import printable
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError, RunError
from helm_inlay.views.selection import Request

_SHOWN_UNSEEN = 10
_ALWAYS_NAMED = 4


def request_of(arguments: Namespace) -> Request:
    return Request(arguments.directory, arguments.cluster, arguments.source)


class Coverage(NamedTuple):
    """Coverage counts the releases and clusters of an answer, and lists what it could not see."""

    releases: int
    clusters: list[str]
    unseen: list[str]
    errors: Sequence[InlayError] = ()  # The command answers for the rest, and then fails.

    def __str__(self) -> str:
        releases = count(self.releases, "release")
        if not self.clusters:
            return f"{releases}, built alone, in no cluster"
        return f"{releases} in {count(len(self.clusters), 'cluster')}"

    def require_releases(self, directory: str) -> None:
        """Fail if there is no release, because an empty answer would look like a clean one."""
        if not self.releases:
            say(self._unseen_lines())
            if self.errors:
                raise RunError(self.errors)
            raise InlayError(
                "this covers no HelmRelease",
                directory,
                remedy="name a directory that has one, or name the clusters with --cluster",
            )

    def report(self) -> None:
        errors = [printable(f"error: {error}") for error in self.errors]
        say(
            [*self._unseen_lines(), f"covers {self}" + ", less what fails:" * bool(errors), *errors]
        )

    def as_json(self) -> Map:
        return {
            "releases": self.releases,
            "clusters": self.clusters,
            "unseen": self.unseen,
            "errors": list(map(str, self.errors)),
        }

    def name_clusters(self, clusters: list[str]) -> str:
        """Name clusters without the directory that all have in common: `prod, staging`."""
        if len(self.clusters) < 2:
            return ", ".join(clusters)
        common = os.path.commonpath([os.path.dirname(cluster) for cluster in self.clusters])
        return ", ".join(cluster.removeprefix(f"{common}/") for cluster in clusters)

    def name_among(self, clusters: list[str], all_clusters: list[str]) -> str:
        """Name some of `all_clusters`, or say `all but staging` if that is much shorter."""
        others = [cluster for cluster in all_clusters if cluster not in clusters]
        if len(clusters) < max(_ALWAYS_NAMED + 1, 2 * len(others)):
            return self.name_clusters(clusters)
        return f"all but {self.name_clusters(others)}" if others else f"all {len(all_clusters)}"

    def name_or_count(self, clusters: list[str]) -> str:
        """Name a few clusters, or only say how many there are."""
        is_many = len(clusters) > _ALWAYS_NAMED
        return count(len(clusters), "cluster") if is_many else self.name_clusters(clusters)

    def _unseen_lines(self) -> list[str]:
        more = len(self.unseen) - _SHOWN_UNSEEN
        rest = [f"and {more} more that it could not see; -o json lists them"] if more > 0 else []
        return [*map(printable, self.unseen[:_SHOWN_UNSEEN]), *rest]
