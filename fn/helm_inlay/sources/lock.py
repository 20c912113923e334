"""The lock: the result of each read from a cluster or a Flux source.

It keeps results, not objects, so it holds only what was used and no unselected secret.
"""

from __future__ import annotations

import os
from collections.abc import Callable

from helm_inlay.model.data import Data, Map, map_strings
from helm_inlay.model.dollars import any_substituted, any_verbatim, pack, unpack, verbatim
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.sources.files import read_text
from helm_inlay.yamlio.load import load_one

FILE_NAME = "helm-inlay.lock.yaml"
KIND = "HelmValuesLock"
VERSION = 1
KEY_FIELDS = ("context", "from", "select", "given")

Key = tuple[str, ...]


class Lock:
    """Replays reads if there is a lock, notes them under `helm-inlay lock`, else stands aside.

    `directory` is where its file belongs.
    """

    def __init__(
        self, directory: str, documents: list[tuple[str, Data]], *, recording: bool
    ) -> None:
        self.directory = directory
        self.is_recording = recording
        self.is_replaying = bool(documents) and not recording
        self.reads: dict[Key, Map] = {}
        self.unlocked: set[str] = set()
        for name, document in documents if self.is_replaying else ():
            self.reads.update({key_of(read): read for read in reads_of(document, name)})

    @property
    def is_active(self) -> bool:
        return self.is_recording or self.is_replaying

    @property
    def contexts(self) -> set[str]:
        return {key[0] for key in self.reads if key[0]} if self.is_replaying else set()

    def read(self, key: Key, compute: Callable[[], Data]) -> Data:
        if self.is_replaying:
            return self._replay(key)
        if not self.is_recording:
            return compute()
        read = {field: part for field, part in zip(KEY_FIELDS, key, strict=True) if part}
        try:
            value = compute()
        except AbsentError:
            self.reads[key] = {**read, "absent": True}
            raise
        if any_verbatim(value) and not any_substituted(value):
            self.reads[key] = {**read, "value": map_strings(value, str.__str__), "verbatim": True}
        else:
            self.reads[key] = {**read, "value": pack(value)}
        return value

    def read_unlocked(self, key: Key, compute: Callable[[], Data]) -> Data:
        """A read whose result is a secret."""
        if self.is_replaying:
            raise InlayError(
                f"a secret from {key[1]} is never locked, and a locked build contacts nothing",
                remedy=f"refer to the Secret with a plain layer, or build without {FILE_NAME}",
                public=True,
            )
        self.unlocked.add(key[1])
        return compute()

    def _replay(self, key: Key) -> Data:
        context = f" in the context {key[0]!r}" if key[0] else ""
        if key not in self.reads:
            raise InlayError(
                f"{FILE_NAME} lacks `{key[2]}` of {key[1]}{context}", remedy="run `helm-inlay lock`"
            )
        read = self.reads[key]
        if read.get("absent"):
            raise AbsentError(
                f"`{key[2]}` of {key[1]}{context} was absent when {FILE_NAME} was written"
            )
        return verbatim(read["value"]) if read.get("verbatim") else unpack(read["value"])


def key_of(read: Map) -> Key:
    return tuple(str(read.get(field, "")) for field in KEY_FIELDS)


def reads_of(document: Data, name: str) -> list[Map]:
    damaged = InlayError("the lock is damaged", name, remedy="delete it and run `helm-inlay lock`")
    if not isinstance(document, dict) or document.get("kind") != KIND:
        raise damaged
    if document.get("version") != VERSION:
        raise InlayError(
            f"the lock has version {document.get('version')}, and this release reads {VERSION}",
            name,
            remedy="upgrade helm-inlay",
        )
    reads = document.get("reads")
    if not isinstance(reads, list) or not all(
        isinstance(read, dict) and ("value" in read or read.get("absent")) for read in reads
    ):
        raise damaged
    return reads


def exists(directory: str) -> bool:
    return os.path.exists(os.path.join(directory, FILE_NAME))


def read_lock(directory: str, name: str = FILE_NAME) -> tuple[str, Data] | None:
    path = os.path.join(directory, FILE_NAME)
    return (name, load_one(read_text(path, name), name)) if exists(directory) else None
