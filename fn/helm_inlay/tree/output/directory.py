"""This updates the directory that `build -o` writes, which other clusters and people also use."""

from __future__ import annotations

import os
import stat
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from helm_inlay.model.errors import InlayError, RunError
from helm_inlay.tree.output.file import OutputFile
from helm_inlay.tree.output.index import (
    INDEX,
    IndexEntry,
    TreeOnDisk,
    digest,
    dump_index,
    is_inside,
    read_index,
)
from helm_inlay.tree.output.swap import NOTICE, commit, exclusively


class OutputDirectory:
    """An output directory holds a rendered tree, and an index of who owns each of its files.

    An owner is the directory of a cluster, or one that was built alone. A file may have several.
    """

    def __init__(self, directory: str) -> None:
        self.directory = directory
        self.root = Path(os.path.realpath(directory))
        self.is_locked = False

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other builds out, so that what `held_by_others` says still holds at `write`."""
        if self.is_locked:
            yield
            return
        with ExitStack() as stack:
            with self._reporting():
                stack.enter_context(exclusively(self.root))
            self.is_locked = True
            try:
                yield
            finally:
                self.is_locked = False

    def owners(self) -> set[str]:
        """Return the owners that have files here. To remove one, `write` no files for it."""
        with self.locked(), self._reporting():
            index = read_index(TreeOnDisk(str(self.root)))
        return {owner for entry in index.values() for owner in entry.owners}

    def held_by_others(self, owners: Collection[str]) -> dict[str, str]:
        """Return the sha256 of each file that has an owner who is not among these."""
        mine = set(map(self._portable, owners))
        with self.locked(), self._reporting():
            disk = TreeOnDisk(str(self.root))
            return {
                name: found
                for name, entry in read_index(disk).items()
                if entry.owners - mine and (found := disk.digest(name))
            }

    def write(self, files: dict[str, dict[str, OutputFile]]) -> list[str]:
        """Replace these owners' files. Return the obsolete ones that stay, as they were edited."""
        with self.locked(), self._reporting():
            change = _Change(self.directory, TreeOnDisk(str(self.root)))
            change.plan({self._portable(owner): tree for owner, tree in files.items()})
            if change.errors:
                raise RunError(change.errors)
            text = dump_index(change.index)
            if change.written or text != change.disk.read(INDEX):
                commit(self.root, {**change.written, INDEX: OutputFile(text)}, change.removed)
            return change.edited

    def _portable(self, owner: str) -> str:
        return os.path.relpath(owner, self.root) if os.path.isabs(owner) else owner

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            is_half = os.path.exists(self.root / NOTICE)
            state = "the tree is half written" if is_half else "cannot write the tree"
            remedy = "put that right and build again, or choose another -o"
            raise InlayError(f"{state}: {error.strerror}", self.directory, remedy=remedy) from None


class _Change:
    """A change is the plan of one write, with all that stands in its way. It touches no file."""

    def __init__(self, directory: str, disk: TreeOnDisk) -> None:
        self.directory = directory
        self.disk = disk
        self.before = read_index(disk)
        self.index: dict[str, IndexEntry] = {}
        self.written: dict[str, OutputFile] = {}
        self.removed: set[str] = set()
        self.edited: list[str] = []
        self.errors: list[InlayError] = []

    def plan(self, files: dict[str, dict[str, OutputFile]]) -> None:
        wanted = self.gather(files)
        for name, entry in self.before.items():
            others = entry.owners - files.keys()
            if name in wanted or not stat.S_ISREG(self.disk.mode(name)):
                continue
            if others:
                self.index[name] = IndexEntry(entry.sha256, others)
            elif self.disk.digest(name) == entry.sha256:
                self.removed.add(name)
            else:
                self.edited.append(name)
        for name, (file, owners) in sorted(wanted.items()):
            self.place(name, file, owners, files.keys())
        for parent in sorted({str(Path(name).parent) for name in wanted}):
            for name in map(str, (Path(parent), *Path(parent).parents)[:-1]):
                if name in self.index:
                    self.refuse(name, "both a file and a directory belong here", "rename one")
                elif not stat.S_ISDIR(self.disk.mode(name) or stat.S_IFDIR):
                    self.require_free(name)

    def gather(
        self, files: dict[str, dict[str, OutputFile]]
    ) -> dict[str, tuple[OutputFile, set[str]]]:
        wanted: dict[str, tuple[OutputFile, set[str]]] = {}
        for owner, tree in files.items():
            for path, file in tree.items():
                name = os.path.normpath(path)
                if not is_inside(name) or name == NOTICE:
                    reason = f"the path {path!r} leads out of the tree, or is reserved"
                    self.errors.append(InlayError(reason, self.directory, remedy="rename it"))
                    continue
                first, owners = wanted.setdefault(name, (file, set()))
                owners.add(owner)
                if first != file:
                    reason = f"{' and '.join(sorted(owners))} need different files here"
                    self.refuse(name, reason, "give each its own -o")
        return wanted

    def place(
        self, name: str, file: OutputFile, owners: set[str], writers: Collection[str]
    ) -> None:
        new, found, entry = digest(file.content), self.disk.digest(name), self.before.get(name)
        others = entry.owners.difference(writers) if entry and found else frozenset()
        self.index[name] = IndexEntry(new, others | owners)
        if not entry or found not in (entry.sha256, new):
            self.require_free(name)
        elif others and found != new:
            reason = f"{' and '.join(sorted(others))} holds another version of this file"
            self.refuse(name, reason, "build them together, or choose another -o")
        if found != new or bool(self.disk.mode(name) & stat.S_IXUSR) != file.executable:
            self.written[name] = file

    def require_free(self, name: str) -> None:
        mode = self.disk.mode(name)
        if stat.S_ISLNK(mode):
            self.refuse(name, "a link is in the way", "remove it, or choose another -o")
        elif mode and not self.will_be_removed(name):
            reason = "a file that helm-inlay did not write is in the way"
            edited = " (it was edited after the last build)" if name in self.before else ""
            self.refuse(name, reason + edited, "move it, or choose another -o")

    def will_be_removed(self, name: str) -> bool:
        if not stat.S_ISDIR(self.disk.mode(name)):
            return name in self.removed
        entries = os.listdir(f"{self.disk.root}/{name}")
        return bool(entries) and all(self.will_be_removed(f"{name}/{entry}") for entry in entries)

    def refuse(self, name: str, reason: str, remedy: str) -> None:
        self.errors.append(InlayError(reason, os.path.join(self.directory, name), remedy=remedy))
