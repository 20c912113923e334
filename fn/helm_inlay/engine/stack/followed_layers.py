"""A layer with `follow: true` becomes an unread entry, which says what the cluster must read.

`engine/followed.py` has the format. What the follower could not do exactly as a live layer does is
refused here.
"""

from __future__ import annotations

import re
from contextlib import suppress

from helm_inlay.engine import followed
from helm_inlay.engine.entry import MAYBE, Entry, Unread, shape_at
from helm_inlay.engine.reading.evaluator import Evaluator
from helm_inlay.engine.reading.selected import at_paths
from helm_inlay.engine.stack.content import refuse_wrapped
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.expr import cel
from helm_inlay.expr.cel_syntax import chains
from helm_inlay.expr.source_path import escape_pointer, select
from helm_inlay.model.data import MISSING, Map, get, merge, nest
from helm_inlay.model.dollars import any_substituted
from helm_inlay.model.errors import AbsentError, InlayError, cannot_follow
from helm_inlay.model.helm_set import parse_path, stem_of
from helm_inlay.model.spec import DEFAULT_KEY, Layer

_REASON = "`helm-inlay follow` reads it in the cluster"
# An expression with one of these may do without a variable that it names.
_MAY_SKIP = r"\bhas\s*\(|\bin\b|\?|\|\||&&"


def followed_entry(layer: Layer, targets: list[str], evaluator: Evaluator, stack: Stack) -> Entry:
    ref = layer.object_
    assert ref
    api_version, kind = evaluator.address(ref)
    if kind == "Secret":
        raise cannot_follow(
            "a Secret's value would be copied into a ConfigMap", "name the Secret in valuesFrom"
        )
    if context := evaluator.scope.context:
        raise cannot_follow(
            f"the spec names the context {context}, and only the release's own cluster is followed",
            "remove `context`",
        )
    names = {
        "apiVersion": api_version,
        "kind": kind,
        # Without one, the object is in the ConfigMap's namespace, wherever an overlay moves that.
        "namespace": evaluator.filled(evaluator.name(ref.namespace or "")),
        "name": evaluator.filled(evaluator.name(ref.name)),
    }
    fields = {
        "object": {field: name for field, name in names.items() if name or field == "name"},
        **_selector(layer, evaluator, stack),
        "format": layer.format,
        "targetPath": targets or None,
        "optional": layer.optional or None,
        "lists": _lists(targets, stack) or None,
    }
    return entry_for(followed.annotation_of(fields))


def entry_for(annotation: str) -> Entry:
    """Make the entry for a ConfigMap's annotation. A followed value may be of any type."""
    wanted = followed.parse(annotation)
    if wanted.values_expr is not None:
        selector = "by valuesExpr"
    elif wanted.source_path is not None:
        selector = f"at {wanted.source_path}"
    else:
        selector = f"key {wanted.values_key or DEFAULT_KEY}"
    entry = Entry(f"followed {wanted.object_} {selector}", {})
    entry.followed = annotation
    shape = shape_at(tuple(wanted.paths), is_certain=False) or MAYBE
    return entry.leave_unread(Unread(_REASON, is_certain=not wanted.optional), shape)


def _selector(layer: Layer, evaluator: Evaluator, stack: Stack) -> Map:
    if (text := layer.values_expr) is not None:
        return {"valuesExpr": text, "inputs": _inputs(text, evaluator, stack) or None}
    if (path := layer.source_path) is None:
        return {"valuesKey": layer.values_key and evaluator.name(layer.values_key)}
    path = evaluator.path(path, escape_pointer if path[:1] == "/" else str)
    with suppress(AbsentError):  # A mistake in its syntax must fail the build.
        select({}, path, "")
    return {"sourcePath": path}


def _inputs(text: str, evaluator: Evaluator, stack: Stack) -> Map:
    """Return all that an expression reads, apart from the followed object."""
    refuse_wrapped(text)
    inputs = evaluator.inputs_to_follow(text)
    if stack.substituted and any_substituted([text, inputs]):
        raise cannot_follow(
            "valuesExpr has or reads a ${VAR} or $$, and Flux does not substitute in its result",
            "use cluster.vars.VAR",
        )
    cel.check_syntax(text)
    for path in () if re.search(_MAY_SKIP, text) else map(followed.variable_in, chains(text)):
        if path and get(inputs, path) is MISSING:
            raise InlayError(f"{'.'.join(map(str, path))} is not set, in `{text}`", public=True)
    return inputs


def _lists(targets: list[str], stack: Stack) -> Map:
    """Return the lists that the target paths write into, which the follower must give whole."""
    paths = [parse_path(target) for target in targets]
    lists: Map = {}
    for stem in (stem_of(path) for path in paths if stem_of(path) != path):
        if (found := get(stack.read(stem), stem)) is not MISSING:
            lists = merge(lists, nest(stem, found))
    if any_substituted(lists):
        raise cannot_follow(
            "targetPath writes into a list with a ${VAR} or $$, which Flux would not substitute",
            "give the whole list in valuesExpr",
        )
    at_paths({}, paths, lambda _: lists, str)  # A path that leads through a scalar fails here.
    return lists
