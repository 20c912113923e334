"""A holder is a ConfigMap or Secret that we generate for values that stay by reference."""

from __future__ import annotations

import re

from helm_inlay.engine.entry import Entry
from helm_inlay.krm.item import PRUNE_MARK, Item, without_hash_suffix
from helm_inlay.model import limits
from helm_inlay.model.data import Data, KeyPath, Map, leaves, show_path
from helm_inlay.model.dollars import (
    MIXED,
    SUBSTITUTE,
    Verbatim,
    any_substituted,
    any_verbatim,
    is_substitutable,
)
from helm_inlay.model.errors import InlayError
from helm_inlay.model.spec import FOLLOW, WATCH
from helm_inlay.sources.source import encode_base64
from helm_inlay.yamlio.dump import dump

_LONGEST_NAME = 220


class Holders:
    """These are the holders of one release. Their names do not change with their content."""

    def __init__(self, release: Item) -> None:
        self.release = release
        self.name = release.name[:_LONGEST_NAME].rstrip(".-") + "-inlay"
        self.objects: dict[tuple[str, str], Map] = {}

    def hold_values(self, entry: Entry, values: Map) -> list[Map]:
        """Store these values, and return the `valuesFrom` entries that name them.

        Flux substitutes in a whole object or not at all. So values that have both a `${VAR}` and a
        literal `$` are divided between two holders.
        """
        if not any_verbatim(values):
            return [self.hold_text(entry, dump(values, as_written=True))]
        if not any_substituted(values):
            return [self.hold_text(entry, Verbatim(dump(values)))]
        halves: tuple[Map, Map] = {}, {}
        for path, value in leaves(values):
            literal = any_verbatim([*path, value])
            if literal and any_substituted([*path, value]):
                raise InlayError(f"{show_path(path)}: {MIXED}", entry.locate(path))
            _insert(halves[literal], path, value)
        return [ref for half in halves for ref in self.hold_values(entry, half)]

    def hold_text(self, entry: Entry, text: str, key: str = "") -> Map:
        literal = isinstance(text, Verbatim) and is_substitutable(text)
        # An object that is not substituted could not have a ${VAR} in its name, whereas
        # base64 shields a Secret's content by itself.
        secret = entry.is_secret or (literal and is_substitutable(self.release.id))
        kind = "Secret" if secret else "ConfigMap"
        name = self.name + ("-verbatim" if literal and not secret else "")
        holder = self.objects.get((kind, name)) or self._create(
            kind, name, substituted=secret or not literal
        )
        field = "stringData" if secret and is_substitutable(text) and not literal else "data"
        key = _free_key(
            key or _key_for(entry), [*holder.get("data", ()), *holder.get("stringData", ())]
        )
        holder.setdefault(field, {})[key] = (
            encode_base64(text) if secret and field == "data" else str.__str__(text)
        )
        if sum(len(value.encode()) for value in holder[field].values()) > limits.CONFIG_MAP_BYTES:
            raise InlayError(
                f"what stays by reference is more than the 1 MiB that a {kind} holds",
                entry.label,
                remedy="make it smaller",
            )
        return {"kind": kind, "name": name, "valuesKey": key}

    def hold_followed(self, entry: Entry) -> Map:
        """Make the ConfigMap that `helm-inlay follow` fills, and return the entry that names it.

        Its name ends in a digest of what it follows. The last value stays while an object is
        missing, and must never pass for that of another object or path.
        """
        from hashlib import sha256

        from helm_inlay.engine.followed import LABELS

        assert entry.unread
        name = f"{self.name}-follow-{sha256(entry.followed.encode()).hexdigest()[:8]}"
        metadata = self._create("ConfigMap", name, substituted=True)["metadata"]
        metadata["labels"].update(LABELS)
        metadata.setdefault("annotations", {})[FOLLOW] = entry.followed
        optional = {} if entry.unread.is_certain else {"optional": True}
        return {"kind": "ConfigMap", "name": name, **optional}

    def _create(self, kind: str, name: str, *, substituted: bool) -> Map:
        release = self.release
        labels = {
            k: v
            for k, v in release.labels.items()
            if k != SUBSTITUTE and not is_substitutable(f"{k} {v}")
        }
        annotations = {
            key: value for key, value in release.annotations.items() if key == PRUNE_MARK
        }
        if not substituted:
            annotations[SUBSTITUTE] = "disabled"
        metadata = {
            "name": name,
            "namespace": release.namespace,
            "labels": {**labels, **WATCH},
            "annotations": annotations,
        }
        holder = {
            "apiVersion": "v1",
            "kind": kind,
            "metadata": {k: v for k, v in metadata.items() if v},
        }
        self.objects[kind, name] = holder
        return holder


def name_taken(label: str) -> InlayError:
    return InlayError(
        f"the name of {label} is needed for what stays by reference", remedy="rename it"
    )


def _insert(values: Data, path: KeyPath, value: Data) -> None:
    for key in path[:-1]:
        values = values.setdefault(key, {})
    values[path[-1]] = value


def _key_for(entry: Entry) -> str:
    """Make a key that tells a reader where the values came from.

    It leaves out kustomize's hash, which would change the release with each edit of the source.
    """
    source = re.sub(r"^(?:ConfigMap|Secret|live \w+) |.*/", "", entry.label)
    source = without_hash_suffix(source)
    stem = re.sub(r"[^A-Za-z0-9]+", "-", source.removesuffix(".yaml").removesuffix(".yml"))[
        :60
    ].strip("-")
    return f"{stem or 'values'}.yaml"


def _free_key(key: str, taken: list[str]) -> str:
    """Put a number before a key that is taken. Its ending tells Flux the SOPS format."""
    return next(
        k for n in range(1, len(taken) + 2) if (k := key if n == 1 else f"{n}-{key}") not in taken
    )
