"""The result cache keeps renders, template analyses and the builds of `check` for later runs.

A result is found by its *question*, a list of all that it depends on. A render may hold a password,
so each file is encrypted with a key that is a hash of its question, and the question is not stored.
Only a run that has the same inputs, and so could work out the result itself, can read the file.
Decrypting also detects damage. A file that is damaged or missing is simply worked out again.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

import helm_inlay
from helm_inlay.files.cache_home import cache_home, mark_as_used
from helm_inlay.model import limits
from helm_inlay.model.data import MISSING, Data

_NONCE_BYTES = 12
_BLOCK_BYTES = 4096  # A small file takes this much of the disk.
# This matches a result and its draft. The user may keep other files in the same folder.
_is_ours = re.compile(r"[0-9a-f]{64}(\w{8})?").fullmatch


class ResultCache:
    """This reads and writes results, which are JSON data. Threads and processes may share them.

    Unless it `is_on`, it keeps nothing and finds nothing.
    """

    def __init__(self, *, is_on: bool) -> None:
        self.is_on = is_on
        self._folder = cache_home() / "results"
        self._has_grown = False

    def answer(
        self,
        question: list[Data],
        compute: Callable[[], Data],
        is_lasting: Callable[[Data], bool] = lambda _: True,
    ) -> Data:
        """Return the kept result, or compute it. It is then kept if it `is_lasting`."""
        if not self.is_on:
            return compute()
        key = hashlib.sha256(self._our_code + json.dumps(question).encode()).digest()
        file = self._folder / hashlib.sha256(key).hexdigest()
        if (result := _read(file, key)) is MISSING and is_lasting(result := compute()):
            with suppress(OSError):  # A full or read-only cache only makes the next run slower.
                self._write(file, key, result)
        return result

    def trim(self) -> None:
        """If this run has added results, remove the longest unused until the rest fit the limit."""
        if not self._has_grown:
            return
        # Another run may be trimming too, and then the rest is left to that one.
        with suppress(OSError):
            ours = (entry for entry in os.scandir(self._folder) if _is_ours(entry.name))
            files = [(entry.stat(), entry.path) for entry in ours]
            room = limits.RESULT_CACHE_BYTES
            for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
                room -= max(status.st_size, _BLOCK_BYTES)
                if room < 0:
                    Path(path).unlink(missing_ok=True)

    def _write(self, file: Path, key: bytes, result: Data) -> None:
        nonce, packed = os.urandom(_NONCE_BYTES), zlib.compress(json.dumps(result).encode(), 1)
        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(exist_ok=True)
        self._has_grown = True
        with tempfile.NamedTemporaryFile(prefix=file.name, dir=self._folder, delete=False) as draft:
            draft.write(nonce + AESGCM(key).encrypt(nonce, packed, None))
        os.replace(draft.name, file)

    @cached_property
    def _our_code(self) -> bytes:
        """This stands for our version. Two installs from Git may differ under one number."""
        digest = hashlib.sha256()
        for file in sorted(map(str, Path(helm_inlay.__file__).parent.rglob("*.py"))):
            digest.update(Path(file).read_bytes())
        return digest.digest()


def _read(file: Path, key: bytes) -> Data:
    try:
        content = file.read_bytes()
        packed = AESGCM(key).decrypt(content[:_NONCE_BYTES], content[_NONCE_BYTES:], None)
    except (OSError, ValueError, InvalidTag):
        return MISSING
    mark_as_used(file)
    return json.loads(zlib.decompress(packed))
