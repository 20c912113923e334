"""The lock is a file that holds the result of each read from a cluster or a Flux source.

It keeps results and not whole objects, so it holds only what was used, and no unselected secret.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property

from helm_inlay.files.confined import read_text
from helm_inlay.files.paths import LOCK_FILE
from helm_inlay.krm.item import Item
from helm_inlay.model.data import MISSING, Data, Map, map_strings, same
from helm_inlay.model.dollars import any_substituted, any_verbatim, pack, unpack, verbatim
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.sources.read_target import Binding, ReadTarget
from helm_inlay.yamlio.load import load_one

KIND = "HelmValuesLock"
VERSION = 2
_VERSIONS = (1, 2)  # Version 1 has no `servers`, and no `cluster` in a read.
_KEY_FIELDS = ("cluster", "context", "from", "select", "given")


class ReadKey:
    """A key says what was selected from which source, and for which cluster or context.

    `given` is a digest of the local data that the selection used.
    """

    def __init__(self, target: ReadTarget, source: str, select: str, given: str = "") -> None:
        self.target = target
        self.source = source
        self.select = select
        self.given = given
        self.parts = target.cluster, target.context, source, select, given

    def of(self, target: ReadTarget) -> ReadKey:
        return ReadKey(target, self.source, self.select, self.given)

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
        self.file = ""  # It was taken from this lock file.

    @classmethod
    def of(cls, key: ReadKey, value: Data) -> Read:
        if any_verbatim(value) and not any_substituted(value):
            return cls(key, map_strings(value, str.__str__), is_verbatim=True)
        return cls(key, pack(value))

    @classmethod
    def from_data(cls, data: Map, file: str) -> Read:
        cluster, context, *rest = (str(data.get(field, "")) for field in _KEY_FIELDS)
        stored = MISSING if data.get("absent") else data["value"]
        key = ReadKey(ReadTarget(cluster, context), *rest)
        read = cls(key, stored, is_verbatim=bool(data.get("verbatim")))
        read.file = file
        return read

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
    and just lets them happen if there is none. `directory` is where its file belongs, and `cluster`
    is the one that the run builds for.
    """

    def __init__(
        self,
        directory: str,
        documents: list[tuple[str, Data]],
        *,
        recording: bool,
        cluster: str = "",
    ) -> None:
        self.directory = directory
        self.cluster = cluster
        self.is_recording = recording
        self.is_replaying = bool(documents) and not recording
        self.reads: dict[ReadKey, Read] = {}
        self.unlocked: set[str] = set()
        self.remembered: dict[ReadTarget, Binding] = {}  # These are the servers in the files.
        self.bindings: dict[ReadTarget, Binding] = {}  # These servers have answered this run.
        # This has each read in turn, with the release that made it.
        self.trail: list[tuple[ReadKey, Item | None]] = []
        # These are the errors of the `forEach` members that a recording went on without.
        self.errors: list[InlayError] = []
        for name, document in documents:
            reads, bindings = _content_of(document, name)
            self.remembered.update((binding.target, binding) for binding in bindings)
            self.reads.update((read.key, read) for read in reads if self.is_replaying)

    @property
    def is_active(self) -> bool:
        return self.is_recording or self.is_replaying

    @cached_property
    def loose_contexts(self) -> set[str]:
        """These contexts were read for no known cluster, and no spec is known to name them."""
        named = {target.context for target in self.remembered if target.is_named}
        return {key.target.context for key in self.reads if self.is_replaying} - named - {""}

    @property
    def contexts(self) -> set[str]:
        """A run that builds for no cluster can replay the reads of these contexts."""
        if not self.is_replaying:
            return set()
        bound = {one.context for one in self.remembered.values() if one.target.cluster}
        return bound | self.loose_contexts or {one.context for one in self.remembered.values()}

    def credit(self, start: int, release: Item) -> None:
        """Say that the reads from this place in `trail` onward went into a generated release."""
        self.trail[start:] = [(key, release) for key, _ in self.trail[start:]]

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
        subject = f"`{key.select}` of {key.source}" + (key.target and f" in {key.target}")
        if key not in self.reads:
            raise InlayError(f"{LOCK_FILE} lacks {subject}", remedy="run `helm-inlay lock`")
        if self.reads[key].is_absent:
            raise AbsentError(f"{subject} was absent when {LOCK_FILE} was written")
        return self.reads[key].value()


def _content_of(document: Data, name: str) -> tuple[list[Read], list[Binding]]:
    damaged = InlayError("the lock is damaged", name, remedy="delete it and run `helm-inlay lock`")
    if not isinstance(document, dict) or document.get("kind") != KIND:
        raise damaged
    if document.get("version") not in _VERSIONS:
        raise InlayError(
            f"the lock has version {document.get('version')}, and this release reads 1 and 2",
            name,
            remedy="upgrade helm-inlay",
        )
    reads = document.get("reads")
    if not isinstance(reads, list) or not all(
        isinstance(read, dict) and ("value" in read or read.get("absent")) for read in reads
    ):
        raise damaged
    servers = document.get("servers", [])
    if not isinstance(servers, list) or not all(
        isinstance(server, dict) and server.get("context") and server.get("server")
        for server in servers
    ):
        raise damaged
    return [Read.from_data(read, name) for read in reads], list(map(_binding_of, servers))


def _binding_of(data: Map) -> Binding:
    cluster, context, server, uid = (
        str(data.get(field, "")) for field in ("cluster", "context", "server", "uid")
    )
    target = ReadTarget(cluster, "" if cluster else context, is_named=bool(data.get("named")))
    return Binding(target, context, server, uid)


def exists(directory: str) -> bool:
    return os.path.lexists(os.path.join(directory, LOCK_FILE))


def read_lock(directory: str, name: str = LOCK_FILE) -> tuple[str, Data] | None:
    path = os.path.join(directory, LOCK_FILE)
    return (name, load_one(read_text(path, name), name)) if exists(directory) else None
