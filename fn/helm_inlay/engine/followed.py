"""A followed value is one that `helm-inlay follow` reads in the cluster, and not the build.

The build makes a ConfigMap without data for each such layer, and the release names it:

    labels:
      helm-inlay.dev/follow: "true"
      reconcile.fluxcd.io/watch: Enabled
    annotations:
      helm-inlay.dev/follow: '{"version":1,"object":{"apiVersion":"example.com/v1",
        "kind":"Network","name":"main"},"sourcePath":"/status/id","targetPath":["network.id"]}'

`read` checks that annotation, which is a stored format that any tenant may have written.
`Followed.data_for` then gives the ConfigMap's data: one values document, with the result already
at its target paths. No `targetPath` reaches Flux, whose `--set` syntax would change types and text.
"""

from __future__ import annotations

import json
import re
from functools import partial

from helm_inlay.engine.reading.expression import OF_SELF, bound, value_of
from helm_inlay.engine.reading.selected import at_paths, holds_yaml
from helm_inlay.expr.cel_syntax import MissingKeyError, chains
from helm_inlay.expr.source_path import pointer_steps, select
from helm_inlay.model import limits
from helm_inlay.model.data import (
    MISSING,
    Data,
    KeyPath,
    Map,
    get,
    merge,
    show_path,
    strings,
    to_json,
)
from helm_inlay.model.dollars import Verbatim, verbatim
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.model.helm_set import parse_path
from helm_inlay.model.spec import DATA_KINDS, DEFAULT_KEY, FOLLOW, WATCH
from helm_inlay.model.struct import Problems, Struct, decode, field
from helm_inlay.sources.read_target import NO_CLUSTER
from helm_inlay.sources.source import LiveObject, Source, has_ciphertext
from helm_inlay.yamlio.dump import dump
from helm_inlay.yamlio.values import read_values

ANNOTATION = LABEL = FOLLOW
SELECTOR = f"{LABEL}=true"
LABELS = {LABEL: "true", **WATCH}
VERSION = 1
INPUTS = ("vars", "cluster", "release", "each")  # The build gives these variables their values.

_MAX_ANNOTATION = 200_000  # All annotations of an object may hold 256 KiB.
_MAX_DEPTH = 64
_MAX_TARGETS = 100
_MAX_INDEXES = 65_536
# Each of these becomes part of a URL.
_PATTERNS = {
    "apiVersion": r"([a-z0-9][a-z0-9.-]{0,252}/)?[a-z][a-z0-9-]{0,62}",
    "kind": r"[A-Za-z][A-Za-z0-9-]{0,62}",
    "name": r"[A-Za-z0-9][A-Za-z0-9_.:@+-]{0,252}",
    "namespace": r"[a-z0-9][a-z0-9-]{0,62}",
}


class FollowedObject(Struct):
    """This names the object that is followed."""

    api_version: str = field(str, "The API version.", required=True)
    kind: str = field(str, "The kind.", required=True)
    name: str = field(str, "The name.", required=True)
    namespace: str | None = field(str, "Default: the ConfigMap's, if the kind has namespaces.")

    def problems(self) -> list[str]:
        if self.kind.lower() in ("secret", "secrets"):
            return ["is a Secret, which is never followed"]
        return [
            f"has {value[:80]!r}, which is not a valid {name}"
            for name, pattern in _PATTERNS.items()
            if (value := getattr(self, self.fields[name][0])) is not None
            and not re.fullmatch(pattern, value)
        ]

    def __str__(self) -> str:
        return f"{self.kind} {'/'.join(filter(None, (self.namespace, self.name)))}"


class Followed(Struct):
    """This is the content of the annotation: which object to read, and how."""

    version: int = field(int, "The version of this format.", required=True)
    object_: FollowedObject = field(FollowedObject, "The object.", required=True)
    values_key: str | None = field(str, "As in a layer.")
    source_path: str | None = field(str, "As in a layer.")
    values_expr: str | None = field(str, "As in a layer.")
    format: str | None = field({"yaml", "text"}, "As in a layer.")
    target_path: list[str] | None = field([str], "As in a layer.")
    optional: bool | None = field(bool, "As in a layer.")
    inputs: Map | None = field({str: object}, "The other variables that valuesExpr reads.")
    lists: Map | None = field({str: object}, "The lists so far, where a targetPath has an index.")

    def problems(self) -> list[str]:
        selectors = sum(
            s is not None for s in (self.values_key, self.source_path, self.values_expr)
        )
        if selectors > 1 or (not selectors and self.object_.kind not in DATA_KINDS):
            return ["needs exactly one of valuesKey, sourcePath and valuesExpr"]
        if (self.inputs or {}).keys() - set(INPUTS):
            return [f"has other inputs than {', '.join(INPUTS)}"]
        if len(self.target_path or ()) > _MAX_TARGETS:
            return [f"has more than {_MAX_TARGETS} target paths"]
        if sum(step for path in self.paths for step in path if type(step) is int) > _MAX_INDEXES:
            return ["has target paths whose indexes are too large"]
        if self.source_path and self.source_path.startswith("/"):
            pointer_steps(self.source_path)
        return []

    @property
    def paths(self) -> list[KeyPath]:
        return [parse_path(target) for target in self.target_path or ()]

    def data_for(self, live: Map | None) -> dict[str, str]:
        """Return all of the ConfigMap's `data`, given the live object or None if there is none.

        Raises `AbsentError` if a required value is missing, and another `UserError` if the value
        cannot be used. In both cases the ConfigMap must keep what it has.
        """
        try:
            text = dump(self._values(live))
            size = len(text.encode())
        except AbsentError:
            if not self.optional:
                raise
            return {DEFAULT_KEY: dump({})}
        except (RecursionError, UnicodeError):
            raise InlayError(f"the value of {self.object_} is too deep, or is not text") from None
        _check_size(size)
        return {DEFAULT_KEY: text}

    def _values(self, live: Map | None) -> Map:
        ref = self.object_
        if live is None:
            raise AbsentError(f"{ref} does not exist")
        if live.get("kind") == "Secret":
            raise InlayError("a Secret is never followed")
        source = LiveObject(f"{ref.api_version} {ref}", NO_CLUSTER, ref.kind, lambda: live, bool)
        value, paths = self._selected(source), self.paths
        if any(map(has_ciphertext, strings(value))):
            raise InlayError(f"{ref} holds SOPS ciphertext, which only Flux can decrypt")
        documents = [value]
        if holds_yaml(value, self.format, has_target=bool(paths)):
            found = read_values(value, source.label, substituted=False)
            documents = [document for document in found if document is not None]
        _check_size(len(to_json(documents)) * len(paths) // 2)
        if len(documents) > _MAX_TARGETS:
            raise InlayError(f"{ref} holds more than {_MAX_TARGETS} YAML documents")
        values: Map = {}
        for document in documents:
            so_far = partial(_lists_so_far, self.lists or {}, values)
            placed = at_paths(document, paths, so_far, str)
            _refuse_reset(values, placed, ())
            values = merge(values, placed)
        return values

    def _selected(self, source: Source) -> Data:
        if self.source_path is not None:
            return select(source.load_as_served(), self.source_path, source.label)
        if self.values_expr is None:
            return source.text_at(self.values_key or DEFAULT_KEY)
        variables, content = verbatim(self.inputs or {}), source.load_as_served()
        for chain in chains(self.values_expr):
            if chain[0] == "self":
                variables = merge(variables, bound(content, chain[:1], chain[1:]))
            elif chain[0] in OF_SELF:
                variables = merge(variables, bound(content, (), chain))
        try:
            return value_of(Verbatim(self.values_expr), variables, from_literal=True)
        except MissingKeyError as error:
            # As in a build, `optional` does not hide a variable that is not set.
            for path in map(variable_in, chains(self.values_expr)):
                if path[-1:] == (error.key,) and get(variables, path) is MISSING:
                    raise error.required() from None
            raise


def variable_in(chain: KeyPath) -> KeyPath:
    """Return the start of a chain, if that names one of `vars` or of `cluster.vars`."""
    return (
        chain[:2] if chain[0] == "vars" else chain[:3] if chain[:2] == ("cluster", "vars") else ()
    )


def annotation_of(fields: Map) -> str:
    """Write the annotation, from the fields of `Followed` without `version`.

    It has no `$`, so Flux's substitution leaves it alone.
    """
    given = {name: value for name, value in fields.items() if value is not None}
    return json.dumps({"version": VERSION, **given}, separators=(",", ":")).replace("$", "\\u0024")


def is_followed(config_map: Map) -> bool:
    """Tell whether `SELECTOR` selects an object."""
    is_selected: bool = get(config_map, ("metadata", "labels", LABEL)) == "true"
    return is_selected and config_map.get("kind", "ConfigMap") == "ConfigMap"


def read(config_map: Map) -> Followed:
    """Return what a ConfigMap follows. Whatever is wrong with it raises a `UserError`."""
    return parse(get(config_map, ("metadata", "annotations", ANNOTATION)))


def parse(text: Data) -> Followed:
    subject = f"the annotation {ANNOTATION}"
    if not isinstance(text, str):
        raise InlayError(f"{subject} is missing", remedy="build the release again")
    if len(text) > _MAX_ANNOTATION:
        raise InlayError(f"{subject} is too long", remedy="let the expression read less")
    try:
        fields = json.loads(text)
        json.dumps(fields, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise InlayError(f"{subject} is not valid JSON") from None
    if _is_deeper(fields, _MAX_DEPTH):
        raise InlayError(f"{subject} is nested too deeply")
    if isinstance(fields, dict) and fields.get("version", VERSION) != VERSION:
        raise InlayError(f"{subject} is not of version {VERSION}", remedy="upgrade helm-inlay")
    problems: Problems = []
    followed: Followed = decode(Followed, fields, (), problems)
    for path, problem in problems[:1]:
        raise InlayError(" ".join(filter(None, (f"{subject}:", show_path(path)[:80], problem))))
    return followed


def _is_deeper(data: Data, depth: int) -> bool:
    if not isinstance(data, dict | list):
        return False
    children = data.values() if isinstance(data, dict) else data
    return not depth or any(_is_deeper(child, depth - 1) for child in children)


def _lists_so_far(lists: Map, values: Map, _: KeyPath) -> Map:
    return merge(lists, values)


def _check_size(size: int) -> None:
    if size > limits.CONFIG_MAP_BYTES:
        raise InlayError("the value is more than the 1 MiB that a ConfigMap holds")


def _refuse_reset(old: Data, new: Data, path: KeyPath) -> None:
    """Refuse a map that follows another value, which one document cannot express."""
    if not isinstance(new, dict) or old is MISSING:
        return
    if not isinstance(old, dict):
        raise InlayError(
            f"one YAML document clears {show_path(path)}, and a later one makes it a map",
            remedy="put the values in one document",
        )
    for key, child in new.items():
        _refuse_reset(old.get(key, MISSING), child, (*path, key))
