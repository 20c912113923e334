"""A source is what a layer or an expression reads from: an object, a file or a literal.

Nothing is read until a method asks for the content, which may then wait for a cluster or a server.
"""

from __future__ import annotations

import binascii
import re
from collections.abc import Callable
from functools import reduce

from helm_inlay.files.confined import decode
from helm_inlay.krm.item import Item
from helm_inlay.model.data import MISSING, Data, Map, describe, merge
from helm_inlay.model.dollars import Verbatim, any_substituted, verbatim
from helm_inlay.model.errors import AbsentError, InlayError, suggestion
from helm_inlay.sources.read_target import NO_CLUSTER, ReadTarget
from helm_inlay.yamlio.load import Reader
from helm_inlay.yamlio.values import read_values


class Source:
    """This base class holds a value that is already in memory. Its subclasses load theirs.

    A source outside the package has `remote`, which is its name in the lock, and `context`, which
    says which cluster it is read from.
    """

    remote = ""
    context = NO_CLUSTER
    item: Item | None = None
    path = ""  # A file on disk has its path here.
    _as_served: Data = MISSING

    def __init__(self, label: str, data: Data) -> None:
        self.label = label
        self._data = data

    def start(self) -> None:
        """Begin to fetch the content, without waiting for it."""

    def load(self) -> Data:
        """Return the content as it is stored, or raise `AbsentError`."""
        return self._data

    def holds_secret(self) -> bool:
        return False

    def keeps_dollars(self) -> bool:
        """Whether a `$` in it must reach the chart as it is."""
        return False

    def load_as_served(self) -> Data:
        """Return the content as the API server would serve it: a Secret has no `stringData`."""
        if self._as_served is MISSING:
            self._as_served = self._normalised()
        return self._as_served

    def _normalised(self) -> Data:
        data = self.load()
        if _is_secret_manifest(data) and data.get("stringData") is not None:
            plain = self._field(data, "stringData")
            encoded = {key: encode_base64(self._text(key, value)) for key, value in plain.items()}
            data = {**data, "data": {**self._field(data, "data"), **encoded}}
            del data["stringData"]
        if _is_secret_manifest(data) and "data" in data:
            data = {
                **data,
                "data": {
                    k: "".join(self._text(k, v).split())
                    for k, v in self._field(data, "data").items()
                },
            }
        return verbatim(data) if self.keeps_dollars() else data

    def text_at(self, key: str, *, binary: bool = True) -> str:
        """Return the decoded text at one key of a ConfigMap or Secret."""
        data = self.load()
        if not isinstance(data, dict):
            raise InlayError(
                f"valuesKey needs a ConfigMap or Secret, not {describe(data)}", self.label
            )
        secret = data.get("kind") == "Secret"
        plain = self._field(data, "stringData" if secret else "data")
        encoded = (
            self._field(data, "data")
            if secret
            else self._field(data, "binaryData")
            if binary
            else {}
        )
        value = plain.get(key, encoded.get(key))
        if key not in plain and key not in encoded:
            reason = f"{self.label} has no key {key!r}"
            if key in self._field(data, "binaryData"):
                raise AbsentError(
                    f"{reason} in `data`, and Flux never reads binaryData",
                    remedy="save the file as UTF-8",
                )
            hint = "" if secret else suggestion(key, plain)
            raise AbsentError(reason, remedy=hint or "fix valuesKey", offer_optional=not hint)
        value = self._text(key, value)
        if key in plain:
            return Verbatim(value) if self.keeps_dollars() else value
        try:
            content = binascii.a2b_base64("".join(value.split()), strict_mode=True)
        except ValueError:
            raise InlayError(f"the key {key!r} is not base64", self.label, public=True) from None
        return Verbatim(decode(content, f"{self.label} key {key}"))

    def _field(self, data: Map, name: str) -> Map:
        if not isinstance(value := data.get(name), dict | None):
            raise InlayError(f"`{name}` is {describe(value)}, not a map", self.label, public=True)
        return value or {}

    def _text(self, key: str, value: Data) -> str:
        if not isinstance(value, str | None):
            raise InlayError(
                f"the key {key!r} is {describe(value)}",
                self.label,
                remedy="put it in quotes",
                public=True,
            )
        return value or ""


class PackageObject(Source):
    """This source is an object of the package that is being built."""

    item: Item

    def __init__(self, item: Item) -> None:
        super().__init__(item.label, item.authored())
        self.item = item

    def holds_secret(self) -> bool:
        return self.item.kind == "Secret" or self.item.is_encrypted

    def keeps_dollars(self) -> bool:
        if self.item.kind == "Secret" and not any_substituted(self.load().get("stringData")):
            return True
        return not self.item.is_substituted


class LiveObject(Source):
    """A live object is read from a cluster.

    `start` only sends the request, and `fetch` waits for its answer.
    """

    def __init__(
        self,
        remote: str,
        context: ReadTarget,
        kind: str,
        fetch: Callable[[], Data],
        start: Callable[[], object],
    ) -> None:
        self.label = f"live {remote.partition(' ')[2]}"
        self.remote = remote
        self.context = context
        self.kind = kind
        self._start = start
        self._fetch = fetch

    def start(self) -> None:
        self._start()

    def load(self) -> Data:
        return self._fetch()

    def holds_secret(self) -> bool:
        return self.kind == "Secret"

    def keeps_dollars(self) -> bool:
        return True


class SourceFile(Source):
    """A file is read and parsed at most once, however many releases use it."""

    is_encrypted_in_git: Callable[[], bool] = bool

    def __init__(
        self,
        label: str,
        read: Callable[[], str],
        remote: str = "",
        context: ReadTarget = NO_CLUSTER,
    ) -> None:
        self.label = label
        self.remote = remote
        self.context = context
        self._read = read
        self._content: str | None = None
        self._is_secret: bool | None = None
        self._documents: dict[bool, list[Data]] = {}

    def read_text(self) -> str:
        if self._content is None:
            self._content = self._read()
        return self._content

    def documents(
        self, text: str, *, substituted: bool, parse: Callable[..., list[Data]] = read_values
    ) -> list[Data]:
        """Parse `text`, which is this file's own or the lock's copy of it."""
        substituted = substituted or "$" not in text
        if substituted not in self._documents:
            self._documents[substituted] = parse(text, self.label, substituted=substituted)
        return self._documents[substituted]

    def load(self) -> Data:
        documents = [d for d in self.documents(self.read_text(), substituted=True) if d is not None]
        if len(documents) == 1:
            return documents[0]
        if not all(isinstance(document, dict) for document in documents):
            raise InlayError(
                "several documents merge only if each is a map", self.label, public=True
            )
        return reduce(merge, documents) if documents else {}

    def holds_secret(self) -> bool:
        if self._is_secret is None:
            self._is_secret = self._looks_secret(self.read_text())
        return self._is_secret

    def _looks_secret(self, text: str) -> bool:
        if has_ciphertext(text) or self.is_encrypted_in_git():
            return True
        # Without the word, only an escape sequence could spell `kind: Secret`.
        if "Secret" not in text and "\\" not in text:
            return False
        try:
            return any(map(_has_secret_manifest, Reader(text, self.label).documents()))
        except InlayError:
            return bool(re.search(r"""\bkind\W*:\W*Secret\b""", text))

    def keeps_dollars(self) -> bool:
        return self.holds_secret() and not any_substituted(self.read_text())


def has_ciphertext(text: str) -> bool:
    """Whether the text holds a value that SOPS has encrypted."""
    return "ENC[" in text and bool(re.search(r"ENC\[AES256_GCM,data:[\w+/=]*,iv:", text))


def is_all_sops(text: str) -> bool:
    """Whether SOPS has encrypted each document of a file."""
    documents = re.split(r"(?m)^---", re.sub(r"(?m)^#(?!ENC\[).*", "", text))
    return has_ciphertext(text) and all(has_ciphertext(d) for d in documents if d.strip())


def encode_base64(text: str) -> str:
    return binascii.b2a_base64(text.encode(), newline=False).decode()


def _is_secret_manifest(data: Data) -> bool:
    return isinstance(data, dict) and data.get("kind") == "Secret"


def _has_secret_manifest(data: Data) -> bool:
    """Whether a document is a Secret or a list of objects with one."""
    if isinstance(data, list):
        return any(map(_has_secret_manifest, data))
    if _is_secret_manifest(data):
        return any(field in data for field in ("apiVersion", "data", "stringData"))
    return isinstance(data, dict) and "kind" in data and _has_secret_manifest(data.get("items"))
