"""Which paths the changes between two revisions can reach. No answer ever leaves one out."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from helm_inlay.fleet.applied import Applied
from helm_inlay.fleet.artifacts import Artifact
from helm_inlay.fleet.cluster import Cluster
from helm_inlay.fleet.listing import parents_of
from helm_inlay.fleet.own_sources import KINDS
from helm_inlay.fleet.variables import names_in
from helm_inlay.hosts.kustomize.census import layers_may_read, may_compose_names
from helm_inlay.krm.item import HASH_SUFFIX
from helm_inlay.model.data import to_json
from helm_inlay.model.errors import InlayError, RunError

# What a release may get from another path.
_SHARED = ("ConfigMap", "Secret", "HelmRepository", "HelmChart", *KINDS)
_ANY = ""  # a name that stands in every text


def reached(
    old: Cluster | None, new: Cluster | None, changed: set[str], *, has_links: bool
) -> set[Applied]:
    """The paths of one cluster, at either revision, whose releases may differ."""
    before, after = ({(a.realm, a.id): a for a in c.applied} if c else {} for c in (old, new))
    pairs = [(before.get(key), after.get(key)) for key in {**before, **after}]
    dirty = [pair for pair in pairs if _differs(*pair, changed, has_links)]
    found = {applied for pair in dirty for applied in pair if applied}
    clean = [(was, now) for was, now in pairs if was and now and now not in found]
    names = set(_chart_folders(changed, [c for c in (old, new) if c]))
    if clean:
        for applied in found:
            if any(applied.may_hold(kind, bool) for kind in _SHARED):
                applied.recipe.start()
        for was, now in dirty:
            names.update(name for name, _ in _shared(was) ^ _shared(now))
    for _ in range(2):  # a source, then the HelmChart that names it
        for was, now in clean:
            if names and now not in found and _may_name(now, names):
                found.update((was, now))
                charts = now.names("HelmChart")
                names.update([_ANY] if charts is None else charts)
    return found


def _differs(was: Applied | None, now: Applied | None, changed: set[str], has_links: bool) -> bool:
    if not was or not now or was.recipe.fingerprint != now.recipe.fingerprint:
        return True
    recipe, old, new = now.recipe, was.variables, now.variables
    if recipe.needs_function and changed:
        is_opaque = recipe.is_kpt or has_links or recipe.tree.foreign
        if is_opaque or layers_may_read(recipe.tree, changed):
            return True
    if "$" not in recipe.text and not recipe.needs_function:
        return False
    used = {*old.settings, *new.settings, _ANY} if recipe.needs_function else names_in(recipe.text)
    return old.is_on != new.is_on or any(old.effect_of(n) != new.effect_of(n) for n in used)


def _shared(applied: Applied | None) -> set[tuple[str, str]]:
    """The name and content of each object that another path's release may use."""
    kinds = [kind for kind in _SHARED if applied and applied.may_hold(kind, bool)]
    if not applied or not kinds:
        return set()
    try:
        objects = [one.item for kind in kinds for one in applied.objects(kind)]
    except (InlayError, RunError):
        return {(_ANY, str(id(applied)))}
    return {(re.sub(HASH_SUFFIX, "", item.name), to_json(item.data)) for item in objects}


def _may_name(applied: Applied, names: set[str]) -> bool:
    recipe = applied.recipe
    if not any(applied.may_hold(kind, bool) for kind in ("HelmRelease", "HelmChart")):
        return False
    if recipe.needs_function or "<<" in recipe.text or may_compose_names(recipe.tree):
        return True
    try:
        text = applied.variables.text(recipe.text)[0]
    except InlayError:
        return True
    return any(name in text or name in recipe.text for name in names)


def _chart_folders(changed: set[str], clusters: list[Cluster]) -> Iterator[str]:
    """A chart of this repository is named by its path, or by the artifact that holds it."""
    served = {files for cluster in clusters for files in cluster.sources.values()}
    for folder in {".", *parents_of(changed)} if changed else ():
        if any(files.is_file(posixpath.normpath(f"{folder}/Chart.yaml")) for files in served):
            yield posixpath.basename(folder).strip(".")
            # Any other chart may depend on this one by its path.
            for files in served:
                for chart in (path for path in files.paths if path.endswith("/Chart.yaml")):
                    if b"file://" in files.read(chart):
                        yield chart.split("/")[-2]
    for cluster in clusters:
        for (_, key), files in cluster.sources.items():
            if isinstance(files, Artifact) and not changed.isdisjoint(files.inputs):
                has_chart = any(path.endswith("Chart.yaml") for path in files.paths)
                yield from [key.name] if has_chart or files.gaps else ()
        for text in (applied.recipe.text for applied in cluster.applied):
            if "valuesFile" in text:
                yield from (path for path in changed if path in text)
