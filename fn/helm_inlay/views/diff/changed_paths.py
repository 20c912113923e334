"""This finds the paths that a change can affect, so that `diff` need not build the others.

Say that a change edits the ConfigMap `defaults` in `infra/`. That path is affected, because its
files differ. Building it at both revisions shows that `defaults` differs. So `apps/` is affected
too if its text has the word `defaults`, as a `valuesFrom` would. Where the text cannot tell, a path
counts as affected: the answer may have too many paths, but never too few.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from itertools import count

from helm_inlay.files.chart_dependencies import CHART_FILE, with_dependencies
from helm_inlay.files.checkout import Checkout
from helm_inlay.files.listing import parents_of
from helm_inlay.fleet.clusters.cluster import Cluster
from helm_inlay.fleet.clusters.flux_kustomization import FluxKustomization
from helm_inlay.fleet.clusters.own_sources import KINDS
from helm_inlay.fleet.variables.pending_text import pending_in
from helm_inlay.fleet.variables.variables import Variables
from helm_inlay.krm.item import without_hash_suffix
from helm_inlay.kustomize.model.without_building import layers_may_read, may_compose_names
from helm_inlay.model.data import to_json
from helm_inlay.model.errors import UserError
from helm_inlay.model.once import Once
from helm_inlay.views.chart_source import digest_of

# A release may use objects of these kinds from another path.
_SHARED = ("ConfigMap", "Secret", "HelmRepository", "HelmChart", *KINDS)
_ANY = ""  # Every text contains this name.
_MAY_BE_A_DOLLAR = r"\$|\\[xuU]|!!binary"


class ChangedPaths:
    """This compares two checkouts, and tells which paths may give other objects."""

    def __init__(self, old: Checkout, new: Checkout) -> None:
        self._checkouts = old, new
        self._changed = old.find_changes()
        self._file_names = set(map(posixpath.basename, self._changed))
        self._once = Once()

    def paths(self, old: Cluster | None, new: Cluster | None) -> set[FluxKustomization]:
        """Return the paths of one cluster, at either revision, whose objects may differ."""
        before, after = _by_id(old), _by_id(new)
        pairs = [(before.get(key), after.get(key)) for key in {**before, **after}]
        differing = [pair for pair in pairs if self.differs(*pair)]
        found = {kustomization for pair in differing for kustomization in pair if kustomization}
        alike = [(was, now) for was, now in pairs if was and now and now not in found]
        if not old or not new or not any(_may_hold_releases(now) for _, now in alike):
            return found
        for kustomization in filter(_may_hold_shared_objects, found):
            kustomization.path_build.start()
        names = {
            name
            for was, now in differing
            for name, _ in _shared_objects(was) ^ _shared_objects(now)
        }
        names.update(
            self._once.answer("charts", self._find_changed_charts), _changed_artifacts(old, new)
        )
        # A release may name a HelmChart that names a changed source, which takes two rounds.
        for _ in range(2):
            for was, now in alike:
                if now not in found and self._may_name(now, names):
                    found.update((was, now))
                    charts = now.names("HelmChart")
                    names.update([_ANY] if charts is None else charts)
        return found

    def differs(self, was: FluxKustomization | None, now: FluxKustomization | None) -> bool:
        """Whether the change may touch what a path is built from, or its variables."""
        if not was or not now or was.path_build.fingerprint != now.path_build.fingerprint:
            return True
        if was.common_metadata != now.common_metadata or _inherited(was) != _inherited(now):
            return True
        # The text does not show which variables a path uses: they nest, and YAML folds lines.
        path_build = now.path_build
        if _variables_differ(was.variables, now.variables) and (
            path_build.needs_function or re.search(_MAY_BE_A_DOLLAR, path_build.text)
        ):
            return True
        if "inputsFrom" in path_build.text:  # A ResourceSet's providers may be in any path.
            return bool(self._changed)
        if not path_build.needs_function:
            return False
        if _differ_for_specs(was.variables, now.variables):
            return True
        has_links = any(checkout.links for checkout in self._checkouts)
        is_opaque = path_build.is_kpt or has_links or path_build.tree.foreign
        return bool(
            self._changed and (is_opaque or layers_may_read(path_build.tree, self._changed))
        )

    def _may_name(self, kustomization: FluxKustomization, names: set[str]) -> bool:
        """Whether the path may refer to an object or a chart that has one of these names."""
        path_build = kustomization.path_build
        if self._changed and not path_build.is_understood:
            return True
        # A generator may make a chart of other sources too, whose files are not known here.
        if (
            self._changed
            and "chartRef" in path_build.text
            and "ExternalArtifact" in (kustomization.searchable_text or path_build.text)
        ):
            return _may_hold_releases(kustomization)
        if "valuesFiles" in path_build.text and "sourceRef" in path_build.text:
            names = names | self._file_names
        if not names or not _may_hold_releases(kustomization):
            return False
        if (
            path_build.needs_function
            or "<<" in path_build.text
            or may_compose_names(path_build.tree)
        ):
            return True
        text = kustomization.searchable_text
        return text is None or any(name in text for name in names)

    def _find_changed_charts(self) -> set[str]:
        """Return the changed charts of this repository, each by the last step of its path."""
        folders = {".", *parents_of(self._changed)} if self._changed else set()
        names = {name for name in self._file_names if name.endswith(".tgz")}
        for checkout in self._checkouts:
            for file in checkout.files:
                folder, name = posixpath.split(file)
                if name != CHART_FILE:
                    continue
                parts = with_dependencies(folder or ".", checkout.files, checkout.read)
                if ".sourceignore" in self._file_names or parts & (folders | self._changed):
                    names.add(posixpath.basename(folder))
        return names


def _may_hold_shared_objects(kustomization: FluxKustomization) -> bool:
    """Whether it may have an object that a release of another path uses."""
    return any(kustomization.may_hold(kind, bool) for kind in _SHARED)


def _inherited(kustomization: FluxKustomization) -> set[object]:
    return {variable.meaning for variable in kustomization.variables.inherited.values()}


def _by_id(cluster: Cluster | None) -> dict[tuple[str, str, int], FluxKustomization]:
    """Index a cluster's Kustomizations. A number tells those apart that are declared twice."""
    found: dict[tuple[str, str, int], FluxKustomization] = {}
    for kustomization in cluster.kustomizations if cluster else ():
        keys = ((kustomization.kube_config, kustomization.id, number) for number in count())
        found[next(key for key in keys if key not in found)] = kustomization
    return found


def _may_hold_releases(kustomization: FluxKustomization) -> bool:
    return any(
        kustomization.may_hold(kind, bool) for kind in ("HelmRelease", "HelmChart", "ResourceSet")
    )


def _variables_differ(old: Variables, new: Variables) -> bool:
    def differs(name: str) -> bool:
        if (effect := old.effect_of(name)) != new.effect_of(name):
            return True
        return effect[0] is None and old.variable(name).meaning != new.variable(name).meaning

    return old.is_on != new.is_on or any(map(differs, [*old.settings, *new.settings, _ANY]))


def _differ_for_specs(old: Variables, new: Variables) -> bool:
    """Unlike Flux, a spec can tell an empty variable from one that is not set."""
    return old.for_specs("", "").key != new.for_specs("", "").key


def _shared_objects(kustomization: FluxKustomization | None) -> set[tuple[str, str]]:
    """Return the name and content of each object that another path's release may use."""
    if not kustomization:
        return set()
    found = set()
    try:
        for kind in _SHARED:
            for one in kustomization.objects(kind) if kustomization.may_hold(kind, bool) else ():
                unknown = [variable.meaning for variable in pending_in(one.compared).values()]
                doubts = [v.doubt for v in kustomization.variables.used_in(one.raw.text) if v.doubt]
                content = to_json([one.item.data, unknown, doubts, one.raw.is_ignored])
                found.add((without_hash_suffix(one.item.name), content))
    except UserError:
        return {(_ANY, str(id(kustomization)))}
    return found


def _changed_artifacts(old: Cluster, new: Cluster) -> Iterator[str]:
    """Yield the names of the generated artifacts that hold a chart, and whose files differ."""
    for where in {*old.sources, *new.sources}:
        sides = [cluster.sources.get(where) for cluster in (old, new)]
        if where[1].kind == "ExternalArtifact" and any(
            path.endswith((CHART_FILE, ".tgz")) for files in sides if files for path in files.paths
        ):
            before, after = (files and digest_of(files, files.below(".")) for files in sides)
            if before != after:
                yield where[1].name
