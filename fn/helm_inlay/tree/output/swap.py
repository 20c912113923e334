"""This changes a directory in such a way that readers see all of the old tree or all of the new.

The new tree is made beside the old, with hard links to what stays, and the two change places in one
step. A directory that cannot move (a mount point, or one that we are working in) is updated in
place: all new files are written aside first, and a notice stands in it while they move in.
"""

from __future__ import annotations

import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from helm_inlay.files.flock import lock_exclusively
from helm_inlay.model.errors import InlayError
from helm_inlay.tree.output.file import OutputFile
from helm_inlay.tree.output.index import INDEX, TreeOnDisk, read_index

NOTICE = "HELM-INLAY-UNFINISHED.txt"
_NOTICE = b"This tree is half written. Do not deploy it: run helm-inlay build again.\n"
_WORK = ".helm-inlay-work"
# Git, Flux and our own scan all pass over anything of this name, from the moment that it exists.
_HIDDEN = ".git"
_CANNOT_MOVE = (errno.EXDEV, errno.EBUSY, errno.EACCES, errno.EPERM, errno.EROFS)
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)


@contextmanager
def exclusively(root: Path) -> Iterator[None]:
    """Wait for other builds, and clear up after any that was killed. No lock file is made."""
    missing = [parent for parent in root.parents if not parent.exists()]
    with ExitStack() as stack:
        while not _lock(root.parent, stack):
            root.parent.mkdir(parents=True, exist_ok=True)
        for parent in reversed(missing):
            stack.callback(_remove_if_empty, parent)
        _lock(root, stack)  # Two containers that mount it do not share its parent.
        _finish_or_undo(root)
        yield


def _lock(directory: Path, stack: ExitStack) -> bool:
    try:
        descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, descriptor)
        lock_exclusively(descriptor, str(directory))
        return os.path.samestat(os.fstat(descriptor), directory.stat())
    except FileNotFoundError:
        return False


def commit(root: Path, written: dict[str, OutputFile], removed: set[str]) -> None:
    """Write and remove these files as one change. `written` must include the new index."""
    try:
        if not _swap(root, written, removed):
            _finish_or_undo(root)
            _stage_inside(root, written)
    finally:
        try:
            _finish_or_undo(root)
        except KeyboardInterrupt:
            _finish_or_undo(root)
            raise


def _beside(root: Path) -> Path:
    return root.parent / f".{root.name}{_WORK}" / _HIDDEN


def _swap(root: Path, written: dict[str, OutputFile], removed: set[str]) -> bool:
    """Replace the whole directory, or return False if it cannot be moved."""
    exists = root.exists()
    if exists and (os.path.ismount(root) or Path.cwd().is_relative_to(root)):
        return False
    new = _beside(root) / "new"
    try:
        new.mkdir(parents=True)
        linked = _LinkedCopy(written, removed)
        if exists:
            linked.fill(str(root), str(new))
        _write(new, written)
        for directory, mode in reversed(linked.read_only.items()):
            os.chmod(directory, mode)
        if not exists:
            new.rename(root)
        elif not _exchange(new, root):
            root.rename(new.with_name("old"))
            new.rename(root)
    except OSError as error:
        if not exists or error.errno not in _CANNOT_MOVE:
            raise
        return False
    return True


@dataclass
class _LinkedCopy:
    """A linked copy is a second tree, with hard links to the files that stay as they are."""

    written: dict[str, OutputFile]
    removed: set[str]
    read_only: dict[str, int] = field(default_factory=dict)

    def fill(self, old: str, new: str, prefix: str = "") -> bool:
        """Copy one directory, and return whether it stays. One that we empty does not."""
        self.copy_attributes(old, new)
        entries = list(os.scandir(old))
        stays = not entries
        for entry in entries:
            name, target = prefix + entry.name, f"{new}/{entry.name}"
            if entry.is_dir(follow_symlinks=False):
                os.mkdir(target)
                if self.fill(entry.path, target, f"{name}/"):
                    stays = True
                else:
                    os.rmdir(target)
                    self.read_only.pop(target, None)
            elif name not in self.removed:
                stays = True
                if name not in self.written:
                    _link(entry, target)
        return stays

    def copy_attributes(self, old: str, new: str) -> None:
        status, made = os.stat(old), os.stat(new)
        if status.st_dev != made.st_dev:  # Removing the old tree would empty what is mounted here.
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV), old)
        if (status.st_uid, status.st_gid) != (made.st_uid, made.st_gid):
            os.chown(new, status.st_uid, status.st_gid)
        shutil.copystat(old, new)
        if ~status.st_mode & stat.S_IRWXU:
            self.read_only[new] = stat.S_IMODE(status.st_mode)
            os.chmod(new, self.read_only[new] | stat.S_IRWXU)


def _link(entry: os.DirEntry[str], target: str) -> None:
    try:
        os.link(entry.path, target, follow_symlinks=False)
    except OSError as error:
        is_mine = entry.stat(follow_symlinks=False).st_uid == os.geteuid()
        if not is_mine or error.errno not in (errno.EPERM, errno.EMLINK, *_UNSUPPORTED):
            raise
        # This file system has no hard links.
        shutil.copy2(entry.path, target, follow_symlinks=False)


def _write(directory: Path, files: dict[str, OutputFile]) -> None:
    for parent in sorted({name.rpartition("/")[0] for name in files}):
        os.makedirs(f"{directory}/{parent}", exist_ok=True)
    for name, file in files.items():
        flags, mode = os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if file.executable else 0o666
        with open(os.open(f"{directory}/{name}", flags, mode), "wb") as stream:
            stream.write(file.content)


def _exchange(one: Path, other: Path) -> bool:
    """Swap two directories in one step, if the system can."""
    import ctypes

    library = ctypes.CDLL(None, use_errno=True)
    here, swap = -100, 2  # These are AT_FDCWD, and RENAME_EXCHANGE or RENAME_SWAP.
    if sys.platform == "darwin":
        failed = library.renamex_np(bytes(one), bytes(other), swap)
    elif hasattr(library, "renameat2"):
        failed = library.renameat2(here, bytes(one), here, bytes(other), swap)
    else:
        return False
    if failed and (code := ctypes.get_errno()) not in _UNSUPPORTED:
        raise OSError(code, os.strerror(code), str(other))
    return not failed


def _stage_inside(root: Path, written: dict[str, OutputFile]) -> None:
    """Write the new files aside, and then the notice, after which the change is always finished."""
    work = root / _WORK / _HIDDEN
    _write(work / "new", written)
    _write(work, {NOTICE: OutputFile(_NOTICE)})
    (work / NOTICE).rename(root / NOTICE)


def _finish_or_undo(root: Path) -> None:
    """Finish or undo whatever was begun, by this run or a killed one. It can be run again."""
    beside, inside = _beside(root), root / _WORK / _HIDDEN
    # A run was killed between the two renames.
    if (beside / "old").exists() and (beside / "new").exists():
        if root.exists() and any(root.iterdir()):
            reason = f"a build was killed while the tree was at {beside / 'old'}"
            raise InlayError(reason, str(root), remedy="move this directory away, and build again")
        (beside / "old").rename(root)
    if (root / NOTICE).exists():
        if (inside / "new" / INDEX).exists():
            _move_in(inside / "new", root)
        (root / NOTICE).unlink()
    for work in (beside, inside):
        if work.is_dir() and not work.parent.is_symlink():
            _remove_tree(work)
        _remove_if_empty(work.parent)


def _move_in(new: Path, root: Path) -> None:
    """Move the staged files in. What a person has changed since a killed run is left alone."""
    disk, staged = TreeOnDisk(str(root)), TreeOnDisk(str(new))
    before, after = read_index(disk), read_index(staged)
    for name, entry in before.items():
        if name not in after:
            if disk.digest(name) == entry.sha256:
                (root / name).unlink()
            for parent in Path(name).parents[:-1]:
                if stat.S_ISDIR(disk.mode(str(parent))):
                    _remove_if_empty(root / parent)
    disk = TreeOnDisk(str(root))
    for name in filter(staged.mode, after):
        is_ours = name in before and disk.digest(name) == before[name].sha256
        parents = [disk.mode(str(parent)) for parent in Path(name).parents[:-1]]
        is_free = not disk.mode(name) and all(stat.S_ISDIR(mode) for mode in parents if mode)
        if is_ours or is_free or disk.digest(name) == after[name].sha256:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).replace(root / name)
    (new / INDEX).replace(root / INDEX)


def _remove_tree(directory: Path) -> None:
    try:
        shutil.rmtree(directory)
    except PermissionError:  # It has the linked copy of a read-only directory.
        for parent, names, _ in os.walk(directory):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
        shutil.rmtree(directory)


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()
