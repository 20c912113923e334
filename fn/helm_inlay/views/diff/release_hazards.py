"""This finds the hazards of a release that both revisions have."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from helm_inlay.files.paths import from_root
from helm_inlay.model.data import MISSING, KeyPath, Map, get, same, show_path
from helm_inlay.model.dollars import has_placeholder
from helm_inlay.model.errors import UserError
from helm_inlay.model.location import Location
from helm_inlay.model.typed_fields import as_map, text_at
from helm_inlay.views.chart_source import chart_facts, chart_of
from helm_inlay.views.diff.object_change import Hazard
from helm_inlay.views.release_target import target_of
from helm_inlay.views.release_view import ReleaseView
from helm_inlay.yamlio.values import read_values

_NAMED_KEYS = 5
# For each part of a release's target, this has what we call it and the fields that decide it.
_TARGET_PARTS = (
    ("release name", ("releaseName", "targetNamespace")),
    ("target namespace", ("targetNamespace",)),
    ("storage namespace", ("storageNamespace",)),
)
_REINSTALLS = "Flux uninstalls the release and installs it anew"


def release_hazards(old: ReleaseView, new: ReleaseView) -> list[Hazard]:
    reinstalls = [*_new_target(old, new)] or [*_new_chart_name(old, new)]
    return [*(reinstalls or _preserved_values(old, new)), *_chart_not_bumped(old, new)]


def has_other_input(old: ReleaseView, new: ReleaseView) -> bool:
    """Whether the release's known values or its chart differ."""
    return not same(old.trace.values, new.trace.values) or _facts(old) != _facts(new)


def _facts(view: ReleaseView) -> Map:
    return {name: fact.value for name, fact in chart_facts(view).items()}


def _hazard(kind: str, view: ReleaseView, message: str, source: Location) -> Hazard:
    return Hazard(kind, view.cluster, view.manifest.label, message, source)


def _new_target(old: ReleaseView, new: ReleaseView) -> Iterator[Hazard]:
    parts = zip(_TARGET_PARTS, target_of(old.manifest), target_of(new.manifest), strict=True)
    changed = [(part, was, now) for part, was, now in parts if was != now]
    if not changed:
        return
    what = ", and ".join(f"its {name} changes from {a} to {b}" for (name, _), a, b in changed)
    is_unsure = all(has_placeholder(was + now) for _, was, now in changed)
    before, after = old.manifest.mapping_at("spec"), new.manifest.mapping_at("spec")
    fields = [field for (_, some), _, _ in changed for field in some]
    field = next((field for field in fields if before.get(field) != after.get(field)), fields[0])
    message = f"{_REINSTALLS}, as {what}" + ", unless the variables make that the same" * is_unsure
    yield _hazard("uninstall", new, message, (new if field in after else old).locate("spec", field))


def _new_chart_name(old: ReleaseView, new: ReleaseView) -> Iterator[Hazard]:
    strategy = get(new.manifest.data, ("spec", "upgrade", "chartNameChangeStrategy"))
    (was, was_sure), (now, is_sure) = _chart_name(old), _chart_name(new)
    if was and now and was != now and strategy != "InPlaceUpdate":
        word = "as" if was_sure and is_sure and not has_placeholder(was + now) else "if"
        facts = chart_facts(new)
        message = f"{_REINSTALLS}, {word} its chart's name changes from {was} to {now}"
        yield _hazard("uninstall", new, message, (facts.get("chart") or facts["source"]).locate())


def _chart_name(view: ReleaseView) -> tuple[str, bool]:
    """Return the name in Chart.yaml, and whether that is sure or only what its address suggests."""
    spec, source = chart_of(view.manifest, view)
    if name := _own_chart(view).get("name"):
        return str(name), True
    found = view.find(source) if source.kind == "OCIRepository" else None
    address = text_at(found.data, ("spec", "url")) if found else str(spec.get("chart") or "")
    return posixpath.basename(address.rstrip("/.")), source.kind == "HelmRepository"


def _own_chart(view: ReleaseView) -> Map:
    """Return the Chart.yaml of a chart in this repository. It is empty if that is not known."""
    files = view.files_of(chart_of(view.manifest, view).source)
    path = _chart_file(view)
    if not files or path not in files.paths:
        return {}
    try:
        documents = read_values(files.read(path).decode(errors="replace"), path, substituted=False)
        return as_map(documents[0]) if documents else {}
    except UserError:
        return {}  # `check` reports a chart that cannot be read.


def _chart_file(view: ReleaseView) -> str:
    return from_root(f"{chart_of(view.manifest, view).spec.get('chart') or '.'}/Chart.yaml")


def _chart_not_bumped(old: ReleaseView, new: ReleaseView) -> Iterator[Hazard]:
    """source-controller packages a chart anew only if its version or its HelmChart changes."""
    chart = chart_of(new.manifest, new)
    if not chart.spec or chart.spec.get("reconcileStrategy") == "Revision":
        return
    if chart != chart_of(old.manifest, old) or _facts(old).get("files") == _facts(new).get("files"):
        return
    was, now = _own_chart(old), _own_chart(new)
    if now and all(was.get(field) == now.get(field) for field in ("name", "version")):
        message = (
            f"its chart's files change, but the version stays {now.get('version')}, so Flux keeps "
            "the old chart: raise the version, or set reconcileStrategy: Revision"
        )
        folder = chart_facts(new)["files"].locate()
        source = Location(posixpath.normpath(f"{folder}/Chart.yaml"))
        yield _hazard("chart-not-bumped", new, message, source)


def _preserved_values(old: ReleaseView, new: ReleaseView) -> Iterator[Hazard]:
    field = ("spec", "upgrade", "preserveValues")
    if get(new.manifest.data, field) is not True:
        return
    still_set = {row.path for row in new.trace.unlocated}
    gone = [
        show_path(row.path)
        for row in old.trace.unlocated
        if row.path not in still_set and _is_left_alone(new.trace.values, row.path)
    ]
    if gone:
        more = len(gone) - _NAMED_KEYS
        keys = ", ".join(gone[:_NAMED_KEYS]) + f" and {more} more" * (more > 0)
        message = f"upgrade.preserveValues keeps what is removed here: {keys}"
        yield _hazard("preserve-values", new, message, new.locate(*field))


def _is_left_alone(values: Map, path: KeyPath) -> bool:
    """Whether merging `values` over earlier ones leaves what those have at `path`."""
    above = (get(values, path[:end]) for end in range(len(path)))
    is_open = all(value is MISSING or isinstance(value, dict) for value in above)
    return is_open and get(values, path) is MISSING
