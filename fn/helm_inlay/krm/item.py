"""An item is one object of the input. It is parsed only if its kind and name are not enough."""

from __future__ import annotations

import re

from helm_inlay.model.data import Map, get
from helm_inlay.model.dollars import SUBSTITUTE, has_placeholder
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import as_map
from helm_inlay.yamlio.load import load_one
from helm_inlay.yamlio.scalars import CORE_WORDS

INTERNAL = "internal.config.kubernetes.io/"
SHIELDED = "helm-inlay.dev/shielded"
LOCAL_CONFIG = "config.kubernetes.io/local-config"
NEEDS_HASH = INTERNAL + "needsHashSuffix"
HASH_SUFFIX = r"-[2456789bcdfghkmt]{10}$"
PRUNE_MARK = "kustomize.toolkit.fluxcd.io/prune"
KUSTOMIZE_ID = "kustomize.config.k8s.io/id"
PENDING = INTERNAL + "helm-inlay"
PATH = INTERNAL + "path"
PACKAGE_PATH = INTERNAL + "package-path"
FUNCTION = "config.kubernetes.io/function"
_NOT_KEPT_EQUAL = {
    "kustomize.toolkit.fluxcd.io/ssa": ("ifnotpresent", "ignore", "merge"),
    "kustomize.toolkit.fluxcd.io/reconcile": ("disabled",),
}
DATA_FIELDS = ("data", "stringData", "binaryData")
_LEGACY_PATH = "config.kubernetes.io/path"
_HOST_ANNOTATIONS = (
    INTERNAL,
    KUSTOMIZE_ID,
    _LEGACY_PATH,
    "config.kubernetes.io/index",
    "config.k8s.io/id",
)


class Item:
    """An item holds a Kubernetes object, as text, as data, or as both.

    `text` is the object as it came. If the item is `listed`, that is a list entry which starts with
    its dash, and otherwise a document.
    """

    __slots__ = (
        "_data",
        "_given",
        "_head",
        "_kind",
        "_written",
        "before_hashing",
        "changed",
        "dropped",
        "is_ignored",
        "listed",
        "record",
        "text",
    )

    def __init__(self, data: Map | None = None, text: str = "", *, listed: bool = True) -> None:
        self._data = self._given = data
        self._head: dict[str, str] | None = None  # This has the texts of the first fields.
        self._kind: str | None = None
        self._written: Item | None = None
        self.text = text
        self.listed = listed
        self.changed = not text
        self.dropped = False
        self.is_ignored = False  # Its Flux Kustomization leaves its content to the cluster.
        # This is the record of the earlier run that inlined or read the object.
        self.record: Item | None = None
        # This is the same object before kustomize hashed its name and forgot its renames.
        self.before_hashing: Item | None = None

    @property
    def data(self) -> Map:
        if self._data is None:
            parsed = load_one(self.text, "an input item")
            parsed = parsed[0] if self.listed else parsed
            self._data = parsed if isinstance(parsed, dict) else {}
        return self._data

    @property
    def is_parsed(self) -> bool:
        return self._data is not None

    def as_it_came(self) -> Item:
        item = Item(self._given, self.text, listed=self.listed)
        item.before_hashing, item.is_ignored = self.before_hashing, self.is_ignored
        return item

    def as_written(self) -> Item:
        """Return the item as it was before any run changed it."""
        if not (self.changed and self.text):
            return self
        self._written = self._written or self.as_it_came()
        return self._written

    def replace(self, data: Map) -> None:
        self._data = data
        self.changed = True

    @property
    def kind(self) -> str:
        """The kind is read off the text if that is simple. Check `data` before acting on it."""
        if self._kind is None:
            self._kind = _word(self._peek("kind")) or str(self.data.get("kind") or "")
        return self._kind

    def name_hints(self) -> list[str]:
        """List every name that the object has had, and perhaps other words, without parsing it."""
        metadata = self._peek("metadata")
        if name := self._peek_name(metadata):
            previous = re.findall(r"/previousNames: ([\w.,-]+)\n", metadata + "\n")
            if len(previous) == metadata.count("/previousNames"):
                older = self.before_hashing.name_hints() if self.before_hashing else []
                return [name, *",".join(previous).split(","), *older]
        return self.names

    @property
    def quick_name(self) -> str:
        """This is the name, read off the text if that is simple."""
        return self._peek_name(self._peek("metadata")) or self.name

    @property
    def quick_id(self) -> tuple[str, str]:
        """These are the namespace and the name, read off the text if both are simple."""
        metadata = self._peek("metadata")
        name, namespace = self._peek_name(metadata), self._peek_name(metadata, "namespace")
        return (namespace, name) if namespace and name else (self.namespace, self.name)

    def _peek_name(self, metadata: str, field: str = "name") -> str:
        if metadata[:1] != "\n":
            return ""
        return _word(_entries(metadata, "    " if self.listed else "  ", (field,)).get(field, ""))

    def _peek(self, key: str) -> str:
        if self._data is not None:
            return ""
        if self._head is None:
            block, indent = ("\n " + self.text[1:], "  ") if self.listed else ("\n" + self.text, "")
            self._head = _entries(block, indent, ("apiVersion", "kind", "metadata"))
        return self._head.get(key, "")

    @property
    def api_version(self) -> str:
        """This is read off the text if that is simple."""
        plain = re.fullmatch(r" ((?:[a-z][\w.-]*/)?v\d\w*)", self._peek("apiVersion"))
        return plain[1] if plain else str(self.data.get("apiVersion") or "")

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def metadata(self) -> Map:
        return as_map(self.data.get("metadata"))

    @property
    def annotations(self) -> Map:
        return as_map(self.metadata.get("annotations"))

    @property
    def labels(self) -> Map:
        return as_map(self.metadata.get("labels"))

    @property
    def name(self) -> str:
        return str(self.metadata.get("name") or "")

    @property
    def namespace(self) -> str:
        return str(self.metadata.get("namespace") or "")

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def label(self) -> str:
        return f"{self.kind} {self.id}"

    def history(self, field: str) -> list[str]:
        """Return one of the lists in which kustomize notes its renames, oldest first."""
        text = (self.before_hashing or self).annotations.get(INTERNAL + field)
        return str(text).split(",") if text else []

    @property
    def names(self) -> list[str]:
        unhashed = (
            [self.before_hashing.name]
            if self.before_hashing and self.before_hashing.name != self.name
            else []
        )
        return [*self.history("previousNames"), *unhashed, self.name]

    @property
    def namespaces(self) -> list[str]:
        return [*self.history("previousNamespaces"), self.namespace or "default"]

    def was_renamed_with(self, other: Item) -> bool:
        """Tell whether the outermost prefixes and suffixes of the two objects agree."""
        return all(
            mine == theirs
            for field in ("prefixes", "suffixes")
            for mine, theirs in zip(
                self.history(field)[::-1], other.history(field)[::-1], strict=False
            )
        )

    @property
    def path(self) -> str:
        return str(self.annotations.get(PATH) or self.annotations.get(_LEGACY_PATH) or "")

    @property
    def is_local_config(self) -> bool:
        return self.annotations.get(LOCAL_CONFIG, False) not in (False, "false")

    @property
    def needs_hash(self) -> bool:
        """This is true if kustomize ends the name with a hash of the content."""
        return (self.before_hashing or self).annotations.get(NEEDS_HASH) == "enabled"

    @property
    def is_cluster_owned(self) -> bool:
        """This is true if Flux lets the cluster's copy differ, or a variable decides that."""
        return self.is_ignored or any(
            str(marks[key]).lower() in values or has_placeholder(str(marks[key]))
            for marks in (self.annotations, self.labels)
            for key, values in _NOT_KEPT_EQUAL.items()
            if key in marks
        )

    @property
    def may_be_filled(self) -> bool:
        """This is true if the cluster decides the content of this ConfigMap or Secret."""
        return self.is_cluster_owned or not any(map(self.data.get, DATA_FIELDS))

    @property
    def is_encrypted(self) -> bool:
        return "sops" in self.data

    @property
    def is_substituted(self) -> bool:
        """This is true unless the author turned substitution off. Our own annotation is ignored."""
        return self.is_substituted_by_flux or SHIELDED in self.annotations

    @property
    def is_substituted_by_flux(self) -> bool:
        return "disabled" not in (self.annotations.get(SUBSTITUTE), self.labels.get(SUBSTITUTE))

    def authored(self) -> Map:
        """Return the object without the annotations that the host adds for its own use."""
        kept = {k: v for k, v in self.annotations.items() if not k.startswith(_HOST_ANNOTATIONS)}
        return with_metadata(self.data, "annotations", kept)

    def place_in(self, path: str, beside: Item) -> None:
        """Tell a host that edits files where this new object belongs."""
        place = {PATH: path, _LEGACY_PATH: path}
        if package := beside.annotations.get(PACKAGE_PATH):
            place[PACKAGE_PATH] = package
        self.annotate(place)

    def take_over(self, data: Map) -> None:
        """Become `data`, but stay the same object in the host's eyes."""
        kept = {k: v for k, v in self.annotations.items() if k.startswith(_HOST_ANNOTATIONS)}
        self.replace(data)
        self.annotate(kept)

    def annotate(self, annotations: Map) -> None:
        self.replace(with_metadata(self.data, "annotations", {**self.annotations, **annotations}))

    def mapping_at(self, *path: str) -> Map:
        """Return a field that must be a map if it is set."""
        value = get(self.data, path)
        if isinstance(value, str | list | int | float):
            raise InlayError(f"{'.'.join(path)} must be a map")
        return as_map(value)


def with_metadata(data: Map, field: str, value: Map) -> Map:
    """Return `data` with these labels or annotations, or without the field if there are none."""
    metadata = {**as_map(data.get("metadata")), field: value}
    if not value:
        del metadata[field]
    return {**data, "metadata": metadata}


def without_annotations(data: Map, *names: str) -> Map:
    kept = {name: value for name, value in Item(data).annotations.items() if name not in names}
    return with_metadata(data, "annotations", kept)


def _entries(block: str, indent: str, keys: tuple[str, ...]) -> dict[str, str]:
    """Return the text after each `key:` of a block map, if all of its keys are plain."""
    found: dict[str, str] = {}
    for entry in re.split(rf"\n{indent}(?=[^ \n#])", block.rstrip("\n"))[1:]:
        if not (entry[0].isalpha() or entry[:2] == "- "):
            return {}
        for key in keys if entry.startswith(keys) else ():
            if entry.startswith(key) and entry[len(key) : len(key) + 1] in ": \t":
                found[key] = "" if key in found else entry[len(key) + 1 :]
    return found


def _word(text: str) -> str:
    return (
        text[1:] if re.fullmatch(r" [a-zA-Z][\w.-]*", text) and text[1:] not in CORE_WORDS else ""
    )


def without_hash_suffix(name: str) -> str:
    """Return the name of a generated ConfigMap or Secret as its generator gives it."""
    return re.sub(HASH_SUFFIX, "", name)
