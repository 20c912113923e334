"""The index of a rendered tree lists the files that we wrote, with their digests and owners."""

from __future__ import annotations

import json
import os
import stat
from dataclasses import dataclass
from hashlib import sha256

from helm_inlay.model.errors import InlayError
from helm_inlay.tree.output.file import MARK

INDEX = ".helm-inlay-output"
_VERSION = 2


@dataclass(frozen=True)
class IndexEntry:
    """An entry has the digest of a file as we wrote it, and the owners that need the file."""

    sha256: str
    owners: frozenset[str]


def digest(content: bytes) -> str:
    return sha256(content).hexdigest()


class TreeOnDisk:
    """This reads a tree on disk without following any link. It looks up each file's mode once."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.modes = {"": stat.S_IFDIR}

    def mode(self, name: str) -> int:
        """Return the file's mode, or 0 if it is missing or a parent is not a real directory."""
        if name not in self.modes:
            is_reached = stat.S_ISDIR(self.mode(name.rpartition("/")[0]))
            try:
                self.modes[name] = os.lstat(f"{self.root}/{name}").st_mode if is_reached else 0
            except FileNotFoundError:
                self.modes[name] = 0
        return self.modes[name]

    def read(self, name: str) -> bytes | None:
        if not stat.S_ISREG(self.mode(name)):
            return None
        with open(f"{self.root}/{name}", "rb", buffering=0) as file:
            return file.read()

    def digest(self, name: str) -> str | None:
        content = self.read(name)
        return None if content is None else digest(content)


def is_inside(name: str) -> bool:
    """Whether a normalised path names a file that a tree may hold."""
    return "\0" not in name and not {"", ".", "..", ".git", INDEX} & set(name.split("/"))


def read_index(disk: TreeOnDisk) -> dict[str, IndexEntry]:
    if not disk.mode(INDEX):
        return {}
    text = (disk.read(INDEX) or b"").decode(errors="replace")
    if text.startswith(MARK):
        return _first_version(disk, text)
    where = f"{disk.root}/{INDEX}"
    try:
        index = json.loads(text)
        if index["version"] != _VERSION:
            reason = "another version of helm-inlay wrote this tree"
            raise InlayError(reason, where, remedy="upgrade helm-inlay, or choose another -o")
        return {
            name: IndexEntry(entry["sha256"], frozenset(map(str, entry["owners"])))
            for name, entry in index["files"].items()
            if is_inside(name)
        }
    except (ValueError, LookupError, TypeError, AttributeError):
        remedy = "restore it from Git, or choose another -o"
        raise InlayError("the index of the tree is damaged", where, remedy=remedy) from None


def _first_version(disk: TreeOnDisk, text: str) -> dict[str, IndexEntry]:
    """Read an index of 0.1.0. It names no owners, so the next build takes over all its files."""
    contents = {name: disk.read(name) for name in text.splitlines()[1:] if is_inside(name)}
    return {
        name: IndexEntry(digest(content), frozenset())
        for name, content in contents.items()
        if content and content.startswith(MARK.encode())
    }


def dump_index(index: dict[str, IndexEntry]) -> bytes:
    """Write the index as JSON with a line for each file, so that it diffs well."""
    lines = ",\n".join(
        f"  {json.dumps(name)}: "
        + json.dumps({"owners": sorted(entry.owners), "sha256": entry.sha256})
        for name, entry in sorted(index.items())
    )
    return f'{{"version": {_VERSION}, "files": {{\n{lines}\n}}}}\n'.encode()
