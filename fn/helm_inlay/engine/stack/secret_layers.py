"""Some layers stay out of the release: references to Secrets, and results with `secret: emit`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from helm_inlay.engine.entry import Entry, Unread
from helm_inlay.engine.reading.evaluator import Evaluator
from helm_inlay.engine.reading.secret_gate import CHOICES
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.engine.stack.values_from import SECRET, document_shape, read_reference
from helm_inlay.model.data import Map
from helm_inlay.model.dollars import (
    MIXED,
    Verbatim,
    any_substituted,
    any_verbatim,
    is_substitutable,
)
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.model.helm_set import parse_assignments, parse_path
from helm_inlay.model.spec import DEFAULT_KEY, Layer, ObjectRef
from helm_inlay.sources.source import has_ciphertext
from helm_inlay.yamlio.dump import dump

# What the HelmRelease CRD accepts.
_TARGET_PATH = r"(?=.{1,250}$)([a-zA-Z0-9_\-.\\/]|\[[0-9]{1,5}\])+"


def is_reference(layer: Layer, evaluator: Evaluator) -> bool:
    """Tell whether a layer names an object that only Flux may read, as `valuesFrom` could."""
    ref, release = layer.object_, evaluator.scope.release
    other_format = "yaml" if layer.target_path else "text"
    selects = layer.source_path or layer.values_expr or layer.format == other_format
    reshapes = layer.template or layer.merge_lists or layer.append_lists
    if not ref or not release or layer.secret or selects or reshapes:
        return False
    api_version, kind = evaluator.address(ref)
    here = evaluator.scope.release_here or release
    if api_version != "v1" or evaluator.namespace_of(ref) not in (
        release.namespace,
        here.namespace,
    ):
        return False
    find = evaluator.catalog.package.find
    item = (
        None if ref.live else find(kind, "", _name_of(ref, evaluator), release.namespace, release)
    )
    if item and item.is_local_config:  # It never reaches the cluster.
        return False
    return kind == "Secret" or bool(
        item and kind == "ConfigMap" and (item.is_encrypted or item.may_be_filled)
    )


def _name_of(ref: ObjectRef, evaluator: Evaluator) -> str:
    """A Secret's name keeps its `${VAR}`, which Flux fills in as in any `valuesFrom` entry."""
    if evaluator.name(ref.kind) == "Secret":
        return evaluator.name(ref.name)
    return evaluator.namespace_and_name(ref)[1]


def references(
    layer: Layer, targets: list[str], evaluator: Evaluator, stack: Stack
) -> Iterator[Entry]:
    assert layer.object_ and evaluator.scope.release
    ref: Map = {
        "kind": evaluator.name(layer.object_.kind),
        "name": _name_of(layer.object_, evaluator),
    }
    if layer.values_key:
        ref["valuesKey"] = evaluator.name(layer.values_key)
    for target in targets or [""]:
        optional = {"optional": True} if layer.optional else {}
        entry_ref = {**ref, **({"targetPath": target} if target else {}), **optional}
        try:
            item = evaluator.catalog.host.referent(entry_ref, evaluator.scope.release)
            entry = read_reference(entry_ref, item, stack, evaluator.catalog)
        except AbsentError:
            raise AbsentError(
                f"{ref['kind']} {ref['name']} has no key {ref.get('valuesKey', DEFAULT_KEY)!r}",
                remedy="fix valuesKey",
            ) from None
        if entry and target and not _arrives_as_text(entry, target):
            raise InlayError(
                f"a valuesFrom entry cannot carry this key of {entry.label} to {target} "
                "unchanged, because Helm parses it like --set",
                remedy=CHOICES,
                public=True,
            )
        if entry:
            yield entry


def _arrives_as_text(entry: Entry, target: str) -> bool:
    path = parse_path(target)
    if not re.fullmatch(_TARGET_PATH, target):
        return False
    if entry.text is None or has_ciphertext(entry.text):
        return True
    try:
        return parse_assignments(target, entry.text, literal=False) == [(path, entry.text)]
    except InlayError:
        return False


def emitted(entry: Entry) -> Entry:
    """Make an entry that hands the values of `entry` to Flux in a Secret."""
    substituted = any_substituted(entry.data)
    if substituted and any_verbatim(entry.data):
        raise InlayError(MIXED, public=True)
    text = dump(entry.data, as_written=True)
    return passed_on(entry.label, text if substituted else Verbatim(text), "", secret=True)


def passed_on(label: str, text: str, reason: str, *, secret: bool) -> Entry:
    """Make an entry whose text goes to Flux as it is."""
    entry = Entry(label, {})
    entry.is_secret = secret
    entry.text = Verbatim(text) if has_ciphertext(text) or not is_substitutable(text) else text
    return entry.leave_unread(
        Unread(SECRET if secret else f"{reason}; make each ${{VAR}} a value of its own"),
        document_shape(entry.text),
    )
