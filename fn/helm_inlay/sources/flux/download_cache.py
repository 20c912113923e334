"""The download cache keeps fetched sources and charts on disk, for all runs to share.

An entry is a folder with the `files` and a `seal.json`, which holds their digest. The digest is
checked before each use, so a damaged entry is downloaded again. Each use also sets the entry's
time, and a new download removes the entries that have long been unused.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from helm_inlay.files.cache_home import cache_home, mark_as_used
from helm_inlay.files.flock import lock_exclusively
from helm_inlay.model.data import Map, to_json

_LAYOUT = "2"
_UNUSED_SECONDS = 60 * 24 * 3600
# The user may keep other files in the same folder.
_is_ours = re.compile(r"[0-9a-f]{32}(\.json)?|partial-\w{8}").fullmatch
_FALLBACK_LOCK = threading.Lock()


class Revision(NamedTuple):
    """A revision is one version of a source, together with the way to download it.

    The same `id` must always stand for the same content. `download` writes the files into an empty
    directory, whose parent is scratch space. It returns notes, which are kept with the files.
    """

    id: str
    download: Callable[[Path], Map]

    @property
    def key(self) -> str:
        """Its name in the cache. The `id` is never stored, since a URL may hold a password."""
        return _hashed(self.id)


class Download(NamedTuple):
    """A download is the folder with a revision's files, and the notes that came with them."""

    folder: Path
    notes: Map


def fetched(revision: Revision) -> Download:
    """Return the revision from the cache, and download it first if need be.

    A finished download is renamed into place, so parallel builds see all of it or none of it.
    """
    if found := find(revision.key):
        return found
    with _scratch() as scratch:
        draft, place = scratch / "entry", scratch.with_name(revision.key)
        files = scratch / "work/files"
        files.mkdir(parents=True)
        notes = revision.download(files)
        seal = {"notes": notes, "status": _digest(files, _status), "content": _digest(files)}
        draft.mkdir()
        files.rename(draft / "files")
        (draft / "seal.json").write_text(json.dumps(seal))
        with _locked(scratch.parent):  # A sound entry may be in use, so it is never replaced.
            if not _open_if_sound(place):
                if os.path.lexists(place):
                    place.rename(scratch / "damaged")
                draft.rename(place)
            _move_unused_to(scratch)
    return Download(place / "files", notes)


def find(key: str) -> Download | None:
    """The download, unless it is missing or any of its files has changed."""
    return _open_if_sound(cache_home() / key)


def remember(question: str, answer: str) -> None:
    """Keep what a moving name, such as a tag or a range, stands for now."""
    if recall(question) != answer:
        with _scratch() as scratch:
            (scratch / "answer").write_text(json.dumps(answer))
            (scratch / "answer").replace(scratch.with_name(f"{_hashed(question)}.json"))


def recall(question: str) -> str | None:
    mark_as_used(file := cache_home() / f"{_hashed(question)}.json")
    try:
        answer = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return None
    return answer if isinstance(answer, str) else None


def files_below(folder: Path) -> list[str]:
    """Return the sorted paths of the files and links in a folder, at any depth."""
    names, pending = [], [""]
    while pending:
        prefix = pending.pop()
        for entry in os.scandir(folder / prefix):
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{prefix}{entry.name}/")
            else:
                names.append(prefix + entry.name)
    return sorted(names)


def _open_if_sound(place: Path) -> Download | None:
    mark_as_used(place)
    files = place / "files"
    try:
        seal = json.loads((place / "seal.json").read_bytes())
        # Sizes and times spare reading every file. A cache that CI restored has other times.
        if seal["status"] == _digest(files, _status) or seal["content"] == _digest(files):
            return Download(files, seal["notes"])
    except (OSError, ValueError, LookupError, TypeError):
        pass
    return None


def _move_unused_to(scratch: Path) -> None:
    """Take the long unused entries out of the cache. Each goes at once, with all of its files."""
    oldest = time.time() - _UNUSED_SECONDS
    for entry in scratch.parent.iterdir():
        with suppress(OSError):  # Another run has just removed its scratch folder.
            if _is_ours(entry.name) and entry.lstat().st_mtime < oldest:
                entry.rename(scratch / f"unused-{entry.name}")


def _status(path: str) -> str:
    status = os.lstat(path)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _content(path: str) -> str:
    if os.path.islink(path):
        return f"link {os.readlink(path)}"
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(folder: Path, describe: Callable[[str], str] = _content) -> str:
    return _hashed(to_json([(name, describe(f"{folder}/{name}")) for name in files_below(folder)]))


def _hashed(text: str) -> str:
    return hashlib.sha256(os.fsencode(f"{_LAYOUT} {text}")).hexdigest()[:32]


@contextmanager
def _scratch() -> Iterator[Path]:
    try:
        cache_home().mkdir(mode=0o700, parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(dir=cache_home(), prefix="partial-")
    except OSError:  # The home directory is read-only, as it may be in a container.
        with _FALLBACK_LOCK:
            scratch = tempfile.TemporaryDirectory(dir=_fallback_home().name)
    with scratch:
        yield Path(scratch.name)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with open(folder / ".lock", "ab") as file:
        lock_exclusively(file.fileno(), f"the cache {folder}")
        yield


@cache
def _fallback_home() -> tempfile.TemporaryDirectory[str]:
    """This folder stands in for the cache's own, and so it lasts as long as the process."""
    return tempfile.TemporaryDirectory(prefix="helm-inlay-")
