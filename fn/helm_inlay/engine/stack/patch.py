"""A patch layer applies RFC 6902 operations to the values so far. Its entry holds the changes."""

from __future__ import annotations

from collections.abc import Callable

from jsonpatch import JsonPatch, JsonPatchException, JsonPatchTestFailed
from jsonpointer import JsonPointerException

from helm_inlay.engine.entry import Entry
from helm_inlay.engine.reading.evaluator import Evaluator
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.expr.source_path import escape_pointer, pointer_steps, select
from helm_inlay.model import limits
from helm_inlay.model.data import (
    MISSING,
    Data,
    KeyPath,
    Map,
    changes,
    clone,
    get,
    merge,
    nest,
    to_json,
)
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.model.spec import Layer, Operation


def patch_entry(
    layer: Layer,
    label: str,
    locate: Callable[[KeyPath], Location],
    evaluator: Evaluator,
    stack: Stack,
) -> tuple[Entry, tuple[KeyPath, ...]]:
    """Apply a patch layer. Return its entry, and the keys that it removes."""
    before = stack.values()
    after = clone(before)
    written: dict[KeyPath, int] = {}
    for index, operation in enumerate(layer.patch or []):
        try:
            step = _step(operation, layer, evaluator)
            for field in step.keys() & {"path", "from"}:
                stack.read_through(_stem(step[field], after))
            after = _apply(step, after)
            if operation.op != "test":
                written[_stem(step["path"], after)] = index
        except InlayError as error:
            raise error.at(where=locate(("patch", index))) from None

    def locate_operation(path: KeyPath) -> Location:
        found = [index for stem, index in written.items() if path[: len(stem)] == stem]
        return locate(("patch", *found[-1:]))

    entry = Entry(label, {}, locate_operation)
    differences = list(changes(before, after))
    for path in [*(path for path, _ in differences), *written]:
        if (value := get(after, path)) is not MISSING:
            entry.data = merge(entry.data, nest(path, value))
    return entry, tuple(path for path, value in differences if value is MISSING)


def _step(operation: Operation, layer: Layer, evaluator: Evaluator) -> Map:
    step: Map = {"op": operation.op, "path": evaluator.path(operation.path, escape_pointer)}
    if operation.from_ is not None:
        step["from"] = evaluator.path(operation.from_, escape_pointer)
    if operation.value is not MISSING:
        step["value"] = (
            evaluator.content(operation.value, lambda _: NOWHERE)
            if layer.template
            else operation.value
        )
    return step


def _apply(step: Map, values: Map) -> Data:
    subject = f"{step['op']} {step['path']}"
    if step["op"] == "copy":  # The library's own copy would lose what each string's `$` means.
        step = {
            **step,
            "op": "add",
            "value": select(values, step["from"], "the stack") if step["from"] else values,
        }
    if "value" in step:
        step = {**step, "value": clone(step["value"])}
    try:
        result = JsonPatch([step]).apply(values, in_place=True)
    except JsonPatchTestFailed:
        raise InlayError(f"`{subject}` failed", public=True) from None
    except (JsonPatchException, JsonPointerException, TypeError, LookupError, ValueError):
        raise AbsentError(
            f"cannot `{subject}`: that path, its parent or `from` is not in the values so far"
        ) from None
    if not isinstance(result, dict):
        raise InlayError(f"after `{subject}` the values are not a map", public=True)
    if "from" in step and len(to_json(result)) > limits.FILE_BYTES:
        raise InlayError(
            f"after `{subject}` the values are larger than {limits.FILE_BYTES // limits.MIB} MiB",
            public=True,
        )
    return result


def _stem(pointer: str, values: Data) -> KeyPath:
    """Return the keys of a JSON Pointer, up to the first list."""
    stem: KeyPath = ()
    for step in pointer_steps(pointer):
        if isinstance(get(values, stem), list):
            break
        stem = (*stem, step)
    return stem
