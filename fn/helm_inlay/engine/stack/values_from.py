"""These functions read a `valuesFrom` entry as helm-controller would, or say why only it can."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from helm_inlay.engine.entry import MAYBE, Entry, Unread, ValuesRef, is_wild, reach, shape_of
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.reading.text_lines import TextPlace
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.engine.stack.target_path_order import replay
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath, Map, describe, get, merge, nest, strings
from helm_inlay.model.dollars import (
    Verbatim,
    has_placeholder,
    is_substitutable,
    mixed_leaf,
    verbatim,
)
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.model.helm_set import PathError, parse_assignments, parse_path, stem_of
from helm_inlay.model.location import Location
from helm_inlay.model.spec import DATA_KINDS, DEFAULT_KEY
from helm_inlay.model.target_cluster import TargetCluster
from helm_inlay.sources.source import has_ciphertext
from helm_inlay.yamlio.load import DialectError
from helm_inlay.yamlio.scalars import style_of
from helm_inlay.yamlio.values import UnsettledError, read_values

SECRET = "a Secret is never inlined"
_FILLED = "the cluster decides its content; to inline it, give it data that Flux keeps equal to Git"
# Flux substitutes in an object's YAML, where Go has escaped every character of such a text.
_ESCAPED = "its byte order mark keeps Flux from substituting in it; save the file without one"
_REREAD = (
    "Flux puts its text in quotes, which can change a variable's value; remove its tabs, emoji "
    "and trailing spaces, and end it with a line break"
)
_FIELDS = {
    "kind": str,
    "name": str,
    "valuesKey": str,
    "targetPath": str,
    "optional": bool,
    "literal": bool,
}
# From here on a template prints a float, which every inline number is, as 1e+06.
_PRINTS_AS_FLOAT = 1_000_000


def check_reference(ref: Data) -> None:
    if not isinstance(ref, dict) or not ref.get("name") or ref.get("kind") not in DATA_KINDS:
        raise InlayError(
            "an entry needs a name and the kind ConfigMap or Secret",
            remedy="any other kind needs valuesExpr",
        )
    for field, expected in _FIELDS.items():
        if not isinstance(ref.get(field), expected | None) and not has_placeholder(str(ref[field])):
            raise InlayError(f"{field} must be {describe(expected())}, not {describe(ref[field])}")


def read_reference(
    ref: Map,
    item: Item | None,
    stack: Stack,
    catalog: Catalog,
    in_file: Callable[[int], Location] | None = None,
) -> Entry | None:
    """Return the entry for a reference to `item`, or None if Flux would skip it."""
    key = ref.get("valuesKey") or DEFAULT_KEY
    entry = Entry(f"{ref['kind']} {ref['name']}", {})
    entry.ref, entry.item, entry.is_secret = ValuesRef(ref), item, ref["kind"] == "Secret"

    def unseen(reason: str) -> Entry:
        return entry.leave_unread(Unread(reason, is_certain=not ref.get("optional")))

    if entry.is_assignment and not has_placeholder(ref["targetPath"]):
        try:
            entry.ref.paths = (parse_path(ref["targetPath"]),)
        except PathError:
            pass
    if item is None:
        return unseen(
            SECRET if entry.is_secret else "it is not in the build; add it there to inline it"
        )
    if item.may_be_filled and not item.is_local_config:
        return unseen(SECRET if entry.is_secret else _FILLED)
    if ref.keys() - _FIELDS.keys() or any(
        is_substitutable(str(ref[f])) for f in ref if f != "name"
    ):
        return unseen("its entry has a ${VAR} or a field that is not known here; write it out")
    try:
        entry.text = catalog.of_item(item).text_at(key, binary=False)
    except AbsentError:
        if entry.is_secret:  # A controller may add the key.
            return unseen(SECRET)
        if ref.get("optional"):
            return None
        raise
    except InlayError:
        if not entry.is_secret and not item.is_encrypted:
            raise
    name = f"{item.label} key {key}"
    place = TextPlace(name, in_file) if in_file else TextPlace.of_key(name, catalog.host, item, key)
    if entry.is_secret or item.is_encrypted or has_ciphertext(entry.text or ""):
        return _read_shape(
            entry,
            entry.ref,
            SECRET if entry.is_secret else "it is encrypted with SOPS, which only Flux decrypts",
        )
    if entry.is_assignment:
        return _read_assignment(entry, entry.ref, stack, place)
    return _read_document(entry, place, stack, catalog)


def document_shape(text: str | None) -> Data:
    """Return the keys of a secret text. It raises nothing, as an error could quote the text."""
    try:
        documents = (
            read_values(text, "", substituted=not isinstance(text, Verbatim), first_only=True)
            if text is not None
            else [MAYBE]
        )
    except InlayError:
        return MAYBE
    document = documents[0] if documents and documents[0] is not None else {}
    if not isinstance(document, dict):
        return MAYBE
    if "sops" not in document:
        return shape_of(document)
    # SOPS wraps a file that it did not parse in one `data` key. Flux removes `sops` as it decrypts.
    return MAYBE if document.keys() == {"data", "sops"} else shape_of({**document, "sops": MAYBE})


def _read_shape(entry: Entry, ref: ValuesRef, reason: str) -> Entry:
    if not entry.is_assignment:
        return entry.leave_unread(Unread(reason), document_shape(entry.text))
    if ref.paths and entry.text and "," in entry.text and not has_ciphertext(entry.text):
        try:
            # Keys that are spelled in a secret's value are secret too, so they count as unknown.
            ref.paths = ref.paths if len(_assignments(ref, entry.text)) == 1 else ()
        except InlayError:
            pass
    return entry.leave_unread(Unread(reason))


def _assignments(ref: ValuesRef, text: str) -> list[tuple[KeyPath, Data]]:
    fields = ref.fields
    return parse_assignments(fields["targetPath"], text, literal=bool(fields.get("literal")))


def _read_document(entry: Entry, place: TextPlace, stack: Stack, catalog: Catalog) -> Entry:
    text, name = entry.text or "", place.name
    if text.startswith("\ufeff") and is_substitutable(text) and not isinstance(text, Verbatim):
        return entry.leave_unread(Unread(_ESCAPED), document_shape(text))
    if _may_change_a_variable(text, catalog.host.options.cluster, stack):
        return entry.leave_unread(Unread(_REREAD), document_shape(text))
    try:
        documents = catalog.parser.read_values(
            text, name, substituted=not isinstance(text, Verbatim), first_only=True
        )
    except UnsettledError as error:
        return entry.leave_unread(Unread(f"{error.reason}; make each ${{VAR}} a value of its own"))
    except InlayError as error:
        if has_placeholder(text) or isinstance(error, DialectError) or "\ufeff" in text[1:]:
            reason = f"only Flux may be able to read it ({error}); fix that line"
            return entry.leave_unread(Unread(reason))
        raise place.relocate(error) from None
    document = documents[0] if documents and documents[0] is not None else {}
    if not isinstance(document, dict):
        raise InlayError(
            f"the values are {describe(document)}",
            place.line(1),
            remedy="they must be a map, or have a targetPath",
        )
    if "${{" in text and mixed_leaf(document):
        unread = Unread("a value holds ${{ and ${VAR}; write $${{")
        return entry.leave_unread(unread, shape_of(document))
    entry.data, entry.find_line = document, partial(place.locate, catalog, text, 0)
    return entry


def _may_change_a_variable(text: str, cluster: TargetCluster | None, stack: Stack) -> bool:
    """Tell whether a variable may read differently in the ConfigMap's YAML than inline.

    Flux substitutes in that YAML. If the text cannot be a block there, it is quoted and folded, so
    a value's own quotes and backslashes are escapes, and its outer spaces may be lost at a fold.
    A variable that is not known may have any of these, but a view can still show it as written.
    """
    if not has_placeholder(text) or (quote := style_of(text)) not in ("'", '"'):
        return False
    escapes = r'["\\]' if quote == '"' else "'"
    variables = cluster.variables if cluster else {}
    unlisted = "" if cluster and not cluster.outside else None
    values = [variables.get(name, unlisted) for name in re.findall(r"\$\{(\w+)", text)]
    if None in values and not stack.is_for_viewing:
        return True
    return any(re.search(escapes, v) or v != v.strip() for v in values if v)


def _read_assignment(entry: Entry, ref: ValuesRef, stack: Stack, place: TextPlace) -> Entry:
    text = entry.text or ""
    if is_substitutable(text) and not isinstance(text, Verbatim):
        return _read_shape(
            entry,
            ref,
            "Flux substitutes its value before Helm types it; move the value to spec.values",
        )
    try:
        assignments = _assignments(ref, text)
    except PathError as error:
        ref.paths = ()
        return entry.leave_unread(Unread(error.message))
    except InlayError as error:
        raise InlayError(
            error.reason,
            place.line(1),
            remedy="write \\, for a comma, or use a layer with targetPath",
        ) from None
    ref.paths = tuple(path for path, _ in assignments)
    entry.find_line = lambda _: place.line(1)
    if reason := _why_not_known(assignments, stack):
        return entry.leave_unread(Unread(reason))
    ref.assignments = tuple((path, verbatim(value)) for path, value in assignments)
    try:
        result, _ = replay(
            [*stack.entries, entry], stack.own.data, {path[0] for path in entry.paths}
        )
    except InlayError as error:
        doubts = [stack.doubt(stem_of(path)[:-1]) for path in entry.paths]
        if not any(doubts):
            raise error.at(where=place.line(1)) from None
        return entry.leave_unread(Unread(error.message))
    for path in entry.paths:
        entry.data = merge(entry.data, nest(stem_of(path), get(result, stem_of(path))))
    return entry


def _why_not_known(assignments: list[tuple[KeyPath, Data]], stack: Stack) -> str:
    stems = [stem_of(path) for path, _ in assignments]
    for (path, value), stem in zip(assignments, stems, strict=True):
        numbers = value if isinstance(value, list) else [value]
        is_large = any(type(n) is int and abs(n) >= _PRINTS_AS_FLOAT for n in numbers)
        if is_large and not stack.is_for_viewing:
            return "inline, a template would print its integer like 1e+06; put the value in quotes"
        if value == "" and stem != path and isinstance(path[-1], str):
            return "Helm may drop an empty value inside a list; set it in spec.values"
        if any(other != stem and other[: len(stem)] == stem for other in stems):
            return "it sets a key and also one below it; split the entry"
        if stem != path and (entry := stack.doubt(stem)):
            return f"it changes a list that {entry.label} may set; set the whole list"
        nodes = [
            reach(entry.data, stem) for entry in [*stack.entries, stack.own] if not entry.unread
        ]
        if any(
            is_wild(node) or (stem != path and any(map(is_substitutable, strings(node))))
            for node in nodes
        ):
            return "its path leads through a ${VAR}; set the value in the same file"
    return ""
