"""Prefetching starts slow reads before any release is stacked.

It reports no failures. Each layer meets them again in its turn.
"""

from __future__ import annotations

from collections.abc import Iterator

from helm_inlay.engine.reading.evaluator import Evaluator
from helm_inlay.engine.reading.scope import Scope
from helm_inlay.engine.stack.builder import Reference, StackBuilder
from helm_inlay.engine.stack.content import sources_of
from helm_inlay.engine.stack.layers import LayerStep
from helm_inlay.expr.cel_syntax import plain_chain
from helm_inlay.expr.template import parse
from helm_inlay.model.data import get
from helm_inlay.model.errors import InlayError
from helm_inlay.model.spec import DEFAULT_KEY, ObjectRef
from helm_inlay.sources.source import SourceFile


def prefetch(steps: list[LayerStep]) -> None:
    """Start the live reads side by side. Named objects go first, as a layer may need them."""
    if steps and not steps[0].scope.catalog.host.options.reads.starts_early:
        return
    for scope in dict.fromkeys(step.scope for step in steps):
        for named in scope.objects.values():
            _start(named, scope, may_be_secret=False)
    for step in steps:
        layer = step.layer
        if layer.is_followed:
            continue
        if ref := layer.source_ref.as_object() if layer.source_ref else layer.object_:
            _start(ref, step.scope, may_be_secret=bool(layer.secret))


def _start(ref: ObjectRef, scope: Scope, *, may_be_secret: bool) -> None:
    """A Secret is asked for only by a layer that has said what becomes of it."""
    evaluator = Evaluator(scope)
    try:
        if ref.live and (may_be_secret or evaluator.name(ref.kind) != "Secret"):
            evaluator.find(ref).start()
    except InlayError:
        return  # It fails again in its layer, which reports it.


def likely_texts(builder: StackBuilder) -> Iterator[str]:
    """Give the values texts of the package that the release will probably parse, in order."""
    for level in builder.levels:
        if isinstance(level, Reference) and level.item and not level.ref.get("targetPath"):
            text = get(level.item.data, ("data", level.ref.get("valuesKey") or DEFAULT_KEY))
            if level.item.kind == "ConfigMap" and isinstance(text, str):
                yield text
        elif isinstance(level, LayerStep):
            try:
                yield from (file.read_text() for file in _local_files(level))
            except InlayError:
                continue


def _local_files(step: LayerStep) -> list[SourceFile]:
    layer = step.layer
    if layer.file is None or layer.source_ref or layer.format == "text":
        return []
    # Any other expression may read a cluster, or take long.
    chains = map(plain_chain, parse(layer.file)[1::2])
    if not all(chain and chain[0] in ("release", "vars") for chain in chains):
        return []
    evaluator = Evaluator(step.scope)
    sources = sources_of(layer, step.label, step.start, evaluator)
    files = [source for source in sources if isinstance(source, SourceFile)]
    # If `--var` went into the path, the layer's own gate must see that read.
    if not evaluator.gate.outside:
        step.files = files
    return files
