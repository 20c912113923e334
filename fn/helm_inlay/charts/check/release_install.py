"""This turns a release, as its cluster gets it, into what Helm is given."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator

from helm_inlay.charts.check.cluster_helm import default_post_render_strategy
from helm_inlay.charts.check.spelt_numbers import spelt_numbers
from helm_inlay.charts.render.install import STAND_IN, Install, PostRendering
from helm_inlay.engine.entry import is_wild
from helm_inlay.expr.envsubst import names_in
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath, get, put, same, strings, to_json
from helm_inlay.model.dollars import Verbatim, has_placeholder, is_substitutable
from helm_inlay.model.errors import InlayError
from helm_inlay.model.helm_set import parse_path
from helm_inlay.model.spec import GROUP
from helm_inlay.model.trace import Row
from helm_inlay.model.typed_fields import listed
from helm_inlay.views.release_target import target_of
from helm_inlay.views.release_view import ReleaseView

ACCEPT = f"{GROUP}/accept"

_LONGEST_NAME = 53
_POST_RENDER_FIELDS = ("postRenderers", "commonMetadata", "postRenderStrategy")


class LeftOutError(InlayError):
    """A release is not judged, though nothing has gone wrong."""


def reason_to_leave_out(view: ReleaseView) -> LeftOutError | None:
    if view.kustomization.is_inexact:
        return LeftOutError(
            f"{view.kustomization.label} is seen only in part, so its values may differ"
        )
    if ("*",) in accepted(view):
        return LeftOutError(f"its annotation {ACCEPT} accepts everything")
    return None


def is_upgrade_of(old: ReleaseView | None, new: ReleaseView) -> bool:
    """Whether Flux upgrades the release. It installs one anew whose name or namespace changes."""
    return old is not None and target_of(old.manifest) == target_of(new.manifest)


def install_of(view: ReleaseView, *, is_upgrade: bool | None = None) -> Install:
    """If `is_upgrade` is not known, it is an install, without what an upgrade would not check."""
    trace, spec = view.trace, view.manifest.mapping_at("spec")
    unknown: set[KeyPath] = set()
    extensible = {path for entry in trace.unread for path in _may_set(entry.shape, ())}

    def filled(data: Data, path: KeyPath) -> Data:
        if isinstance(data, dict):
            if any(map(has_placeholder, data)):
                unknown.add(path)
                extensible.add(path)
            known = ((str.__str__(k), item) for k, item in data.items() if not has_placeholder(k))
            return {key: filled(item, (*path, key)) for key, item in known}
        if isinstance(data, list):
            return [filled(item, (*path, index)) for index, item in enumerate(data)]
        if isinstance(data, str) and is_substitutable(data) and not isinstance(data, Verbatim):
            unknown.add(path)
            return _with_stand_ins(data)
        return data

    values = filled(trace.values, ())
    for row in trace.unlocated:
        if row.unread and not any(map(has_placeholder, map(str, row.path))):
            values = put(values, row.path, STAND_IN)
        if row.unread or (row.unless and not row.unless_at):
            unknown.add(row.path)
        else:
            unknown.update(row.unless_at, _doubted_parts(row, view))
    name, namespace, _ = target_of(view.manifest)
    action = "upgrade" if is_upgrade else "install"
    actions = ("install", "upgrade") if is_upgrade is None else (action,)
    return Install(
        _shortened(_with_stand_ins(name)),
        _with_stand_ins(namespace),
        values,
        frozenset(unknown),
        frozenset(extensible),
        spelt=spelt_numbers(view),
        validates=not any(get(spec, (a, "disableSchemaValidation")) is True for a in actions),
        is_upgrade=bool(is_upgrade),
        # Flux documents Skip as the default for an upgrade, but helm-controller takes Create.
        applies_crds=get(spec, (action, "crds")) != "Skip",
        post_rendering=_post_rendering_of(view),
    )


def _doubted_parts(row: Row, view: ReleaseView) -> Iterator[KeyPath]:
    """Yield the parts of a value that hold a known variable which the cluster may override.

    A row holds a whole list, of which `spec.values` may show that only some parts do.
    """
    names = {each.name for each in row.variables if each.doubt and each.value is not None}
    if not names:
        return

    def parts(written: Data, final: Data, path: KeyPath) -> Iterator[KeyPath]:
        if isinstance(written, list) and isinstance(final, list) and len(written) == len(final):
            for index, item in enumerate(written):
                yield from parts(item, final[index], (*path, index))
        elif isinstance(written, dict) and isinstance(final, dict) and set(written) == set(final):
            for key, item in written.items():
                yield from parts(item, final[key], (*path, key))
        elif not same(written, final):
            used = names_in(written) if isinstance(written, str) else ()
            if not used or names.intersection(used):
                yield path

    inline = get(view.stacked.release.data, ("spec", "values", *row.path))
    if isinstance(inline, list) and names.issubset(names_in(to_json(inline))):
        yield from parts(inline, row.value, row.path)
    else:
        yield row.path


def _post_rendering_of(view: ReleaseView) -> PostRendering:
    written = view.stacked.release.data
    fields = {name: Item(written).mapping_at("spec").get(name) for name in _POST_RENDER_FIELDS}
    _, is_known = view.around.substituted(Item({**written, "spec": fields}))

    def filled(data: Data) -> Data:
        if isinstance(data, dict):
            return {filled(key): filled(item) for key, item in data.items()}
        if isinstance(data, list):
            return list(map(filled, data))
        return _with_stand_ins(data) if isinstance(data, str) and not is_known else data

    shown = {name: view.manifest.mapping_at("spec").get(name) for name in fields}
    spec = filled(shown)
    labels, annotations = (get(spec, ("commonMetadata", key)) for key in ("labels", "annotations"))
    origin = {"name": view.manifest.name, "namespace": view.manifest.namespace or "default"}
    return PostRendering(
        listed(spec, "postRenderers"),
        labels if isinstance(labels, dict) else {},
        annotations if isinstance(annotations, dict) else {},
        {f"helm.toolkit.fluxcd.io/{key}": _with_stand_ins(text) for key, text in origin.items()},
        str(spec["postRenderStrategy"] or default_post_render_strategy(view)),
        has_stand_ins=not is_known and any(map(has_placeholder, strings(shown))),
    )


def accepted(view: ReleaseView) -> list[KeyPath]:
    """Return the keys whose findings the release's annotation accepts."""
    try:
        return accepted_by(view.manifest)
    except InlayError as error:
        raise error.at(
            release=view.id, where=view.locate("metadata", "annotations", ACCEPT)
        ) from None


def accepted_by(item: Item) -> list[KeyPath]:
    texts = re.findall(r"(?:\\.|[^,\n])+", str(item.annotations.get(ACCEPT) or ""))
    return [parse_path(text.strip()) for text in texts if text.strip()]


def is_accepted(path: KeyPath, patterns: list[KeyPath]) -> bool:
    """A key covers all below it. `*` is any key, and a list's index may be left out."""
    keys = tuple(step for step in path if isinstance(step, str))
    return any(
        len(pattern) <= len(form)
        and all(p in ("*", s) for p, s in zip(pattern, form, strict=False))
        for pattern in patterns
        for form in (path, keys)
    )


def _may_set(shape: Data, path: KeyPath) -> Iterator[KeyPath]:
    if isinstance(shape, dict) and not is_wild(shape):
        for key, inner in shape.items():
            yield from _may_set(inner, (*path, key))
    else:
        yield path


def _with_stand_ins(text: str) -> str:
    return re.sub(r"\$\$|\$\{(?!\{)[^}]*\}+", lambda m: "$" if m[0] == "$$" else STAND_IN, text)


def _shortened(name: str) -> str:
    """Shorten a long release name as helm-controller does."""
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[: _LONGEST_NAME - 13]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
