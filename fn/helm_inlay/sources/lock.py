"""The lock is a file that holds the result of each read from a cluster or a Flux source.

It keeps results and not whole objects, so it holds only what was used, and no unselected secret.
"""

from __future__ import annotations

import os
from collections.abc import Callable

from helm_inlay.files.confined import read_text
from helm_inlay.files.paths import LOCK_FILE
from helm_inlay.model.data import MISSING, Data, Map, map_strings, same
from helm_inlay.model.dollars import any_substituted, any_verbatim, pack, unpack, verbatim
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.yamlio.load import load_one

KIND = "HelmValuesLock"
VERSION = 1
_KEY_FIELDS = ("context", "from", "select", "given")


class ReadKey:
    """A key says what was selected from which source.

    `given` is a digest of the local data that the selection used.
    """

    def __init__(self, context: str, source: str, select: str, given: str = "") -> None:
        self.context = context
        self.source = source
        self.select = select
        self.parts = context, source, select, given

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ReadKey) and self.parts == other.parts

    def __hash__(self) -> int:
        return hash(self.parts)

    def __lt__(self, other: ReadKey) -> bool:
        return self.parts < other.parts


class Read:
    """A read is one result in the lock.

    `stored` is its value as the file has it, or `MISSING` if what was asked for was absent.
    """

    def __init__(self, key: ReadKey, stored: Data = MISSING, *, is_verbatim: bool = False) -> None:
        self.key = key
        self.stored = stored
        self.is_verbatim = is_verbatim

    @classmethod
    def of(cls, key: ReadKey, value: Data) -> Read:
        if any_verbatim(value) and not any_substituted(value):
            return cls(key, map_strings(value, str.__str__), is_verbatim=True)
        return cls(key, pack(value))

    @classmethod
    def from_data(cls, data: Map) -> Read:
        key = ReadKey(*(str(data.get(field, "")) for field in _KEY_FIELDS))
        if data.get("absent"):
            return cls(key)
        return cls(key, data["value"], is_verbatim=bool(data.get("verbatim")))

    @property
    def is_absent(self) -> bool:
        return self.stored is MISSING

    def value(self) -> Data:
        return verbatim(self.stored) if self.is_verbatim else unpack(self.stored)

    def to_data(self) -> Map:
        named = {f: part for f, part in zip(_KEY_FIELDS, self.key.parts, strict=True) if part}
        if self.is_absent:
            return {**named, "absent": True}
        return {**named, "value": self.stored, **({"verbatim": True} if self.is_verbatim else {})}

    def same_as(self, other: Read | None) -> bool:
        return other is not None and same(self.to_data(), other.to_data())


class Lock:
    """Every remote read of a run goes through this object.

    Under `helm-inlay lock` it records the reads. Otherwise it replays them if there is a lock file,
    and just lets them happen if there is none. `directory` is where its file belongs.
    """

    def __init__(
        self, directory: str, documents: list[tuple[str, Data]], *, recording: bool
    ) -> None:
        self.directory = directory
        self.is_recording = recording
        self.is_replaying = bool(documents) and not recording
        self.reads: dict[ReadKey, Read] = {}
        self.unlocked: set[str] = set()
        for name, document in documents if self.is_replaying else ():
            self.reads.update(reads_of(document, name))

    @property
    def is_active(self) -> bool:
        return self.is_recording or self.is_replaying

    @property
    def contexts(self) -> set[str]:
        return {key.context for key in self.reads} - {""} if self.is_replaying else set()

    def read(self, key: ReadKey, compute: Callable[[], Data]) -> Data:
        if self.is_replaying:
            return self._replay(key)
        if not self.is_recording:
            return compute()
        try:
            value = compute()
        except AbsentError:
            self.reads[key] = Read(key)
            raise
        self.reads[key] = Read.of(key, value)
        return value

    def read_unlocked(self, source: str, compute: Callable[[], Data]) -> Data:
        """Make a read whose result is a secret, and so must not be recorded."""
        if self.is_replaying:
            raise InlayError(
                f"a secret from {source} is never locked, and a locked build contacts nothing",
                remedy=f"refer to the Secret with a plain layer, or build without {LOCK_FILE}",
                public=True,
            )
        self.unlocked.add(source)
        return compute()

    def _replay(self, key: ReadKey) -> Data:
        context = f" in the context {key.context!r}" if key.context else ""
        subject = f"`{key.select}` of {key.source}{context}"
        if key not in self.reads:
            raise InlayError(f"{LOCK_FILE} lacks {subject}", remedy="run `helm-inlay lock`")
        if self.reads[key].is_absent:
            raise AbsentError(f"{subject} was absent when {LOCK_FILE} was written")
        return self.reads[key].value()


def reads_of(document: Data, name: str) -> dict[ReadKey, Read]:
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
    return {read.key: read for read in map(Read.from_data, reads)}


def exists(directory: str) -> bool:
    return os.path.lexists(os.path.join(directory, LOCK_FILE))


def read_lock(directory: str, name: str = LOCK_FILE) -> tuple[str, Data] | None:
    path = os.path.join(directory, LOCK_FILE)
    return (name, load_one(read_text(path, name), name)) if exists(directory) else None
