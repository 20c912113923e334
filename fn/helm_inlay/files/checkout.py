"""A checkout holds the repository's files as Git would commit them, now or at a revision.

Flux gets what Git stores, which is not always what is on disk. For example:

    on disk                              in the checkout
    a new file that Git does not ignore  its content, as `git add` would store it
    a file that Git ignores              absent
    a file with CRLF from core.autocrlf  its content with LF
    a file that git-crypt has unlocked   the encrypted content (`unfiltered` gives the other)
    absent through a sparse checkout     the content from Git's object store
    a tree that helm-inlay rendered      absent
"""

from __future__ import annotations

import os
import shutil
import stat
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cache

from helm_inlay.files.confined import GIT_CRYPT, LFS_POINTER
from helm_inlay.files.git_store import (
    EXECUTABLE,
    FILE,
    LINK,
    SUBMODULE,
    GitEntry,
    GitStore,
    has_id,
)
from helm_inlay.files.paths import LOCK_FILE
from helm_inlay.files.revision import commit_of
from helm_inlay.files.root import enters_git
from helm_inlay.model.errors import InlayError

OUTPUT_MARK = ".helm-inlay-output"
# In a copy, this stands in for a file that a partial clone lacks. Layers and kpt never see it, as
# they read through the checkout. It is not UTF-8, so any other reader fails rather than use it.
_NOT_DOWNLOADED = b"\xff\0 This partial clone has not downloaded the file.\n"


class Checkout(ABC):
    """A checkout is a work tree or a revision. Its paths are normalised and start at `root`.

    `submodules` has the path of each submodule, and says whether it is checked out.
    """

    def __init__(
        self,
        root: str,
        entries: dict[str, GitEntry],
        submodules: dict[str, bool],
        copies: dict[str, Checkout],
    ) -> None:
        marks = (path for path in entries if path.endswith(f"/{OUTPUT_MARK}"))
        if outputs := tuple(path.removesuffix(OUTPUT_MARK) for path in marks):
            entries = {p: entry for p, entry in entries.items() if not p.startswith(outputs)}
            submodules = {
                p: is_there for p, is_there in submodules.items() if not p.startswith(outputs)
            }
        self.root = root
        self.links = frozenset(path for path, entry in entries.items() if entry.mode == LINK)
        self.files = frozenset(entries) - self.links
        self.submodules = submodules
        self._entries = entries
        self._contents: dict[str, bytes] = {}
        self._blobs: dict[str, bytes] = {}
        self._copy = ""
        self._copies = copies
        self._lock = threading.RLock()

    @staticmethod
    def of_work_tree(root: str, copies: dict[str, Checkout] | None = None) -> Checkout:
        """Each copy that it or one of its revisions writes is noted in `copies`, by its folder."""
        return _WorkTree(os.path.realpath(root), {} if copies is None else copies)

    @property
    def work_tree(self) -> Checkout:
        return self

    def find_changes(self) -> set[str]:
        """Return the files and links whose content or existence differs from the work tree's."""
        return set()

    @abstractmethod
    def at(self, revision: str, scratch: str) -> Checkout:
        """Open a revision. A copy of it, if one is needed, is written below `scratch`."""

    @abstractmethod
    def on_disk(self) -> str:
        """A directory that holds all the files: `root` if that does, else a copy."""

    def read(self, path: str) -> bytes:
        """What Git stores, which is what Flux gets. For a link that is its target."""
        if path not in self._contents:
            if path not in self._entries:
                raise InlayError("there is no such file", path, public=True)
            self._contents[path] = self._load(path)
        return self._contents[path]

    def unfiltered(self, path: str) -> bytes:
        """As `read`, but for a file behind a Git filter, the content that the filter gives."""
        stored, checked_out = self.read(path), self._checked_out(path)
        if stored in (checked_out, checked_out.replace(b"\r\n", b"\n")):
            return stored
        entry = self._entries[path]
        # Without any attribute, it was checked out through a filter that has since been dropped.
        conversions = entry.store.conversions(entry.name)
        return checked_out if "filter" in conversions or not conversions else stored

    def is_encrypted(self, path: str) -> bool:
        """Whether Git does not hold the content in the clear. Any filter but LFS may encrypt."""
        stored = self.read(path)
        if stored.startswith(LFS_POINTER):
            return False
        return stored.startswith(GIT_CRYPT) or self.unfiltered(path) != stored

    def is_executable(self, path: str) -> bool:
        return self._entries[path].mode == EXECUTABLE

    def why_missing(self, path: str) -> str:
        """Why a path that is on disk is not part of the checkout."""
        return ""

    @abstractmethod
    def _load(self, path: str) -> bytes:
        """Do as `read` does, without keeping the result."""

    def _checked_out(self, path: str) -> bytes:
        entry = self._entries[path]
        is_filtered = "filter" in entry.store.conversions(entry.name)
        return entry.store.as_checked_out(entry) if is_filtered else self.read(path)

    @abstractmethod
    def _only_in_git(self) -> Iterable[str]:
        """The paths that the disk does not have as they are here."""

    def _blob(self, path: str) -> bytes:
        oid = self._entries[path].oid
        with self._lock:
            if oid not in self._blobs:
                # The other manifests are likely to be read next, so one process fetches them all.
                likely = (p for p in self._only_in_git() if p.endswith((".yaml", ".yml")))
                self._fetch([path, *filter(self._is_downloaded, likely)])
        if oid not in self._blobs:
            raise InlayError("Git does not have this file's content", path, remedy="fetch it")
        return self._blobs[oid]

    def _is_downloaded(self, path: str) -> bool:
        entry = self._entries[path]
        return not entry.store.must_download(entry.oid)

    def _fetch(self, paths: Iterable[str]) -> None:
        wanted: dict[GitStore, set[str]] = {}
        for entry in map(self._entries.__getitem__, paths):
            if entry.oid not in self._blobs:
                wanted.setdefault(entry.store, set()).add(entry.oid)
        for store, oids in wanted.items():
            self._blobs.update(store.blobs(oids))

    def _write_to(self, folder: str) -> str:
        """Write a copy: what Git stores, and also the work tree's locks that Git ignores."""
        stored = set(self._only_in_git())
        # A partial clone would download each file that is not checked out, one at a time.
        left_out = {
            path
            for path in stored.intersection(self.work_tree._only_in_git())
            if not self._is_downloaded(path) and not path.endswith(LOCK_FILE)
        }
        self._fetch(stored - left_out)
        try:
            for name in {*map(os.path.dirname, self._entries), *self.submodules}:
                os.makedirs(f"{folder}/{name}", exist_ok=True)
                path = os.path.join(name, LOCK_FILE)
                is_committed = path in self._entries or path in self.work_tree._entries
                if not is_committed and os.path.isfile(f"{self.root}/{path}"):
                    shutil.copyfile(
                        f"{self.root}/{path}", f"{folder}/{path}", follow_symlinks=False
                    )
            for path in self.files:
                with open(f"{folder}/{path}", "wb") as file:
                    file.write(_NOT_DOWNLOADED if path in left_out else self._load(path))
                if self.is_executable(path):
                    os.chmod(file.name, 0o755)
            for path in self.links:  # Links come last, so that nothing is written through one.
                os.symlink(os.fsdecode(self.read(path)), f"{folder}/{path}")
        except OSError as error:
            raise InlayError(f"cannot copy the repository: {error.strerror}", folder) from None
        self._copies[folder] = self
        return folder

    def _from_disk(self, path: str) -> bytes:
        place = f"{self.root}/{path}"
        try:
            if path in self.links and os.path.islink(place):
                return os.fsencode(os.readlink(place))
            with open(place, "rb", buffering=0) as file:
                return file.readall()
        except OSError as error:
            raise InlayError(f"cannot read it: {error.strerror}", path, public=True) from None


class _WorkTree(Checkout):
    """This checkout shows the files as they are now. Outside Git, that is every file on disk."""

    def __init__(self, root: str, copies: dict[str, Checkout]) -> None:
        if not os.path.isdir(root):
            raise InlayError("there is no such directory", root)
        self.root = root
        self._store = GitStore(root)
        # These paths are not checked out, or are links that were checked out as files.
        self._absent: set[str] = set()
        self._is_folder = cache(self._holds_files)
        submodules: dict[str, bool] = {}
        index = self._store.index()
        self._in_git = index is not None
        entries = self._list_work_tree(self._walk("") if index is None else index, "", submodules)
        super().__init__(root, dict(entries), submodules, copies)

    def at(self, revision: str, scratch: str) -> Checkout:
        return _Revision(self, commit_of(self._store, revision), scratch)

    def on_disk(self) -> str:
        with self._lock:
            if not self._copy and self._only_in_git():
                self._scratch = tempfile.TemporaryDirectory(prefix="helm-inlay-")
                self._copy = self._write_to(os.path.realpath(self._scratch.name))
        return self._copy or self.root

    def why_missing(self, path: str) -> str:
        if not os.path.lexists(f"{self.root}/{path}") or path.split("/")[0] in ("", ".", ".."):
            return ""
        folder = path
        while folder:
            if os.path.lexists(f"{self.root}/{folder}/{OUTPUT_MARK}"):
                return "it is in a directory that helm-inlay wrote"
            if folder not in self.submodules and os.path.lexists(f"{self.root}/{folder}/.git"):
                return "it is in another Git repository, which is no submodule"
            folder = os.path.dirname(folder)
        if os.path.isdir(f"{self.root}/{path}"):
            return "it holds no file that Git would commit"
        return "Git ignores it" if self._in_git else ""

    def has_same(self, path: str, other: GitEntry) -> bool:
        """Whether the file at `path` is the same as a revision's entry."""
        own = self._entries.get(path)
        if own is None or (own.mode == LINK) != (other.mode == LINK):
            return False
        if path in self._absent or own.store.is_unmodified(own):
            return own.oid == other.oid
        return has_id(self.read(path), other.oid)

    def _load(self, path: str) -> bytes:
        if path in self._absent:
            return self._blob(path)
        entry, content = self._entries[path], self._from_disk(path)
        if not self._in_git or entry.mode == LINK or has_id(content, entry.oid):
            return content
        if not entry.store.is_unmodified(entry):
            return entry.store.as_added(entry.name, content)
        content = content.replace(b"\r\n", b"\n")
        return content if has_id(content, entry.oid) else self._blob(path)

    def _checked_out(self, path: str) -> bytes:
        return super()._checked_out(path) if path in self._absent else self._from_disk(path)

    def _only_in_git(self) -> set[str]:
        return self._absent & self._entries.keys()

    def _list_work_tree(
        self, index: Iterable[GitEntry], prefix: str, submodules: dict[str, bool]
    ) -> Iterator[tuple[str, GitEntry]]:
        for entry in index:
            path = prefix + entry.name
            if path.endswith("/"):  # This is a nested repository, and not a submodule.
                continue
            mode = self._mode(path) if self._is_folder(path.rpartition("/")[0]) else 0
            if stat.S_ISREG(mode):
                # With core.symlinks off, a link is checked out as a file.
                plain = entry.mode == LINK and self._is_plain_link(path, entry)
                if plain:
                    self._absent.add(path)
                kind = LINK if plain else EXECUTABLE if mode & stat.S_IXUSR else FILE
                yield path, entry if kind == entry.mode else entry._replace(mode=kind)
            elif stat.S_ISLNK(mode):
                yield path, entry._replace(mode=LINK)
            elif entry.mode == SUBMODULE:
                store = _submodule(self.root, path) if mode else None
                inner = store.index() if store else None
                submodules[path] = bool(inner)
                yield from self._list_work_tree(inner or [], f"{path}/", submodules)
            elif entry.is_sparse and not mode:
                self._absent.add(path)
                yield path, entry

    def _is_plain_link(self, path: str, entry: GitEntry) -> bool:
        """Whether a regular file holds just the target of the link that Git has there."""
        with open(f"{self.root}/{path}", "rb") as file:
            return has_id(file.read(), entry.oid)

    def _holds_files(self, folder: str) -> bool:
        """A folder does not count if a link has taken its place, or if it is a rendered tree."""
        return not folder or (
            self._is_folder(folder.rpartition("/")[0])
            and stat.S_ISDIR(self._mode(folder))
            and not os.access(f"{self.root}/{folder}/{OUTPUT_MARK}", os.F_OK)
        )

    def _mode(self, path: str) -> int:
        try:
            return os.lstat(f"{self.root}/{path}").st_mode
        except (FileNotFoundError, NotADirectoryError):
            return 0
        except OSError as error:
            raise InlayError(f"cannot read it: {error.strerror}", path, public=True) from None

    def _walk(self, prefix: str) -> Iterator[GitEntry]:
        try:
            found = list(os.scandir(f"{self.root}/{prefix}"))
        except OSError as error:
            raise InlayError(f"cannot list it: {error.strerror}", prefix or ".") from None
        for item in found:
            if item.name == ".git":
                continue
            if item.is_dir(follow_symlinks=False):
                yield from self._walk(f"{prefix}{item.name}/")
            else:
                yield GitEntry(self._store, prefix + item.name, FILE, "", False)


class _Revision(Checkout):
    """This checkout shows a commit. A file that has not changed is read from the work tree."""

    def __init__(self, work: _WorkTree, commit: str, scratch: str) -> None:
        self.root = work.root
        self._work = work
        self._scratch = scratch
        self._changes: set[str] | None = None
        submodules: dict[str, bool] = {}
        entries = dict(self._list_commit(work._store.tree(commit), "", submodules))
        super().__init__(work.root, entries, submodules, work._copies)

    def at(self, revision: str, scratch: str) -> Checkout:
        return self._work.at(revision, scratch)

    @property
    def work_tree(self) -> Checkout:
        return self._work

    def find_changes(self) -> set[str]:
        if self._changes is None:
            differing = {
                p for p, entry in self._entries.items() if not self._work.has_same(p, entry)
            }
            self._changes = differing | (self._work._entries.keys() - self._entries.keys())
        return self._changes

    def on_disk(self) -> str:
        with self._lock:
            if not self._copy:
                os.makedirs(self._scratch, exist_ok=True)
                folder = tempfile.mkdtemp(prefix="revision-", dir=self._scratch)
                self._copy = self._write_to(os.path.realpath(folder))
        return self._copy

    def _load(self, path: str) -> bytes:
        return self._blob(path) if path in self.find_changes() else self._work.read(path)

    def _checked_out(self, path: str) -> bytes:
        if path in self.find_changes():
            return super()._checked_out(path)
        return self._work._checked_out(path)

    def _only_in_git(self) -> set[str]:
        return (self.find_changes() | self._work._absent) & self._entries.keys()

    def _list_commit(
        self, tree: Iterable[GitEntry], prefix: str, submodules: dict[str, bool]
    ) -> Iterator[tuple[str, GitEntry]]:
        for entry in tree:
            path = prefix + entry.name
            if enters_git(path) or not {"", ".", ".."}.isdisjoint(path.split("/")):
                continue  # Git would refuse to check it out.
            if entry.mode != SUBMODULE:
                yield path, entry
                continue
            store = _submodule(self.root, path)
            submodules[path] = bool(store and store.commit(entry.oid))
            if store and submodules[path]:
                yield from self._list_commit(store.tree(entry.oid), f"{path}/", submodules)


def _submodule(root: str, path: str) -> GitStore | None:
    return GitStore(f"{root}/{path}") if os.path.exists(f"{root}/{path}/.git") else None
