"""This lists the lines of ours that make Helm get something else for a release."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.chart.defaults import Defaults
from helm_inlay.charts.render.install import STAND_IN, Install
from helm_inlay.charts.templates.reads import overlap
from helm_inlay.model.data import (
    MISSING,
    Data,
    KeyPath,
    changes,
    get,
    leaves,
    put,
    show_path,
    strings,
    without,
)
from helm_inlay.model.location import Location
from helm_inlay.views.release_view import ReleaseView

# These parts of an `Install` come from these fields of the HelmRelease's spec.
_SPEC_FIELDS = {
    "name": ("releaseName", "targetNamespace"),
    "namespace": ("targetNamespace",),
    "post_rendering": ("postRenderers", "commonMetadata", "postRenderStrategy"),
}


class Edit(NamedTuple):
    """An edit is a changed value at `path`, or else a change to that `part` of the `Install`.

    `name` is how the user knows it, and `source` is its line.
    """

    name: str
    source: Location
    path: KeyPath = ()
    part: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.source})" if self.source else self.name


def edits_between(old: Install, new: Install, views: tuple[ReleaseView, ReleaseView]) -> list[Edit]:
    found = [
        Edit(show_path(path), _line_of(path, views[::-1]), path)
        for path, _ in changes(old.values, new.values)
    ]
    was, now = (view.manifest.mapping_at("spec") for view in views)
    for part, fields in _SPEC_FIELDS.items():
        if getattr(old, part) != getattr(new, part):
            field = next((each for each in fields if was.get(each) != now.get(each)), fields[0])
            view = views[field in now or field not in was]
            found.append(Edit(f"spec.{field}", view.locate("spec", field), part=part))
    return found


def undone(new: Install, old: Install, edits: Iterable[Edit]) -> Install:
    """Return the new install as it would be without some of the edits."""
    for edit in edits:
        if edit.part:
            new = replace(new, **{edit.part: getattr(old, edit.part)})
        else:
            new = _with_value_of(new, old, edit.path)
    return new


def with_equal_stand_ins(old: Install, new: Install) -> tuple[Install, list[str]]:
    """Give the old install the new one's value wherever only one of them is known.

    A stand-in would otherwise show as a change. The list names what is thus not compared.
    """
    names: list[str] = []
    for path, _ in list(changes(old.values, new.values)):
        if unknown := [leaf for leaf in _leaves_at(path, old, new) if _is_hidden(leaf, old, new)]:
            names += map(show_path, unknown)
            for leaf in unknown:
                old = _with_value_of(old, new, leaf)
    for part in ("name", "namespace"):
        if (STAND_IN in getattr(old, part)) != (STAND_IN in getattr(new, part)):
            names.append(f"the release's {part}")
            old = replace(old, **{part: getattr(new, part)})
    if old.post_rendering.has_stand_ins != new.post_rendering.has_stand_ins:
        names.append("the post-renderers and commonMetadata")
        old = replace(old, post_rendering=new.post_rendering)
    return old, names


def with_one_default(install: Install, old: Chart, new: Chart) -> Install:
    """Keep a changed default from showing through a value that is not known.

    The renderer takes a default that is no text as the stand-in, so both charts get the new one's.
    """
    values = install.values
    for path in install.unknown:
        if all(isinstance(step, str) for step in path) and get(values, path) == STAND_IN:
            was, now = (get(Defaults(chart).values, path) for chart in (old, new))
            if defaults := [
                one for one in (now, was) if isinstance(one, int | float | list | dict)
            ]:
                values = put(values, path, defaults[0])
    return replace(install, values=values)


def _leaves_at(path: KeyPath, *installs: Install) -> list[KeyPath]:
    """List the values of a map that is added or removed, of which only some may be unknown."""
    sides = [value for each in installs if (value := get(each.values, path)) is not MISSING]
    return [leaf for leaf, _ in leaves(sides[0], path)] if len(sides) == 1 else [path]


def _is_hidden(path: KeyPath, old: Install, new: Install) -> bool:
    """Whether we know the value at `path` at only one of the revisions."""

    def has_stand_in(install: Install) -> bool:
        is_unknown = any(overlap(path, each) for each in install.unknown)
        return is_unknown and any(STAND_IN in text for text in strings(get(install.values, path)))

    def is_left_to_flux(install: Install, other: Install) -> bool:
        is_unread = any(overlap(path, each) for each in install.extensible - other.extensible)
        return is_unread and get(install.values, path) is MISSING

    if is_left_to_flux(old, new) or is_left_to_flux(new, old):
        return True
    was, now = get(old.values, path), get(new.values, path)
    if MISSING in (was, now) and STAND_IN not in (was, now):
        return False  # A new text such as `shop.${DOMAIN}` is a change, whatever the variable is.
    return has_stand_in(old) != has_stand_in(new)


def _with_value_of(install: Install, other: Install, path: KeyPath) -> Install:
    value: Data = get(other.values, path)
    values = without(install.values, path) if value is MISSING else put(install.values, path, value)
    below = {each for each in install.unknown | other.unknown if each[: len(path)] == path}
    unknown = (install.unknown - below) | (other.unknown & below)
    return replace(install, values=values, unknown=unknown)


def _line_of(path: KeyPath, views: tuple[ReleaseView, ...]) -> Location:
    rows = (row for view in views for row in view.trace.rows if row.path[: len(path)] == path)
    return next((row.source for row in rows), views[0].locate())
