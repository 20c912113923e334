"""Read a local Git repository without changing it.

As in `git status`, a clean filter runs for a touched file if Git's configuration defines it.
"""

from __future__ import annotations

import hashlib
import io
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from helm_inlay.model.errors import InlayError

FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"

# A hook that runs the build sets these for its own repository.
_LOCAL = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
_SETTINGS = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
_CONVERSIONS = ("filter", "ident", "working-tree-encoding")


class GitEntry(NamedTuple):
    """`name` starts at the directory of `store`. An untracked file has no `oid`."""

    store: GitStore
    name: str
    mode: str
    oid: str
    watched: bool = True  # false where Git was told not to look at the work tree
    sparse: bool = False


class GitStore:
    """The repository that holds `directory`, seen from there."""

    def __init__(self, directory: str) -> None:
        self.directory = directory
        self._names: list[str] = []
        self._conversions: dict[str, set[str]] = {}

    def index(self) -> list[GitEntry] | None:
        """What is tracked, and what is new and not ignored. None if Git has no say here."""
        if not self._may_be_in_a_repository():
            return None
        done = self._run("ls-files", "-zv", "--stage", "--cached", "--others", "--exclude-standard")
        if b"not a git repository (or any" in done.stderr:
            return None
        entries = []
        for line in _records(self._output(done)):
            if line[0] == "?":
                entries.append(GitEntry(self, line[2:], FILE, "", False))
            else:
                fields, _, name = line.partition("\t")
                tag, mode, oid, _ = fields.split(" ")
                entries.append(GitEntry(self, name, mode, oid, tag == "H", tag in "Ss"))
        if not entries and self._run("check-ignore", "--quiet", ".").returncode == 0:
            return None
        self._names = [entry.name for entry in entries]
        return entries

    def commit(self, revision: str) -> str | None:
        done = self._run("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        commit = done.stdout.decode().strip()
        return commit if done.returncode == 0 and commit.isalnum() else None

    def tree(self, commit: str) -> Iterator[GitEntry]:
        for line in _records(self._output(self._run("ls-tree", "-rz", commit))):
            fields, _, name = line.partition("\t")
            mode, _, oid = fields.split(" ")
            yield GitEntry(self, name, mode, oid)

    def blobs(self, oids: Iterable[str]) -> dict[str, bytes]:
        """Those of the objects that are here."""
        wanted = list(oids)
        request = "".join(f"{oid}\n" for oid in wanted).encode()
        answer = io.BytesIO(self._output(self._run("cat-file", "--batch", stdin=request)))
        found = {}
        for oid in wanted:
            size = answer.readline().split()[-1]
            if size.isdigit():
                found[oid] = answer.read(int(size))
                answer.read(1)
        return found

    def must_download(self, oid: str) -> bool:
        """Whether this is a partial clone that would ask its remote for the object."""
        return self._local_objects is not None and oid not in self._local_objects

    @cached_property
    def _local_objects(self) -> frozenset[str] | None:
        """None unless this is a partial clone."""
        if self._run(
            "config", "--get-regexp", r"\.promisor$|^extensions\.partialclone$"
        ).returncode:
            return None
        done = self._run("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
        return frozenset(self._output(done).decode().split())

    def is_untouched(self, entry: GitEntry) -> bool:
        """Whether Git is sure that the file on disk stands for the object in the index."""
        return entry.watched and entry.name not in self._touched

    def as_added(self, name: str, content: bytes) -> bytes:
        """What `git add` would store of a file with this content on disk."""
        if b"\r\n" not in content and not self.conversions(name):
            return content
        with tempfile.TemporaryDirectory(prefix="helm-inlay-") as objects:
            added = self._run("hash-object", "-w", "--", name, objects=objects)
            oid = self._output(added).decode().strip()
            return self._output(self._run("cat-file", "blob", oid, objects=objects))

    def as_checked_out(self, entry: GitEntry) -> bytes:
        """What `git checkout` would write for an entry."""
        prefix = os.fsdecode(self._output(self._run("rev-parse", "--show-prefix")))[:-1]
        path = f"--path={prefix}{entry.name}"
        return self._output(self._run("cat-file", "--filters", path, entry.oid))

    def conversions(self, name: str) -> set[str]:
        """The file's attributes that change its content, other than in its line endings."""
        if name not in self._conversions:
            names = [name] if self._conversions else [name, *self._names]
            request = os.fsencode("".join(f"{one}\0" for one in names))
            done = self._run("check-attr", "-z", "--stdin", *_CONVERSIONS, stdin=request)
            said = _records(self._output(done))
            found: dict[str, set[str]] = {one: set() for one in names}
            for one, attribute, value in zip(said[::3], said[1::3], said[2::3], strict=True):
                if value not in ("unspecified", "unset"):
                    found[one].add(attribute)
            self._conversions.update(found)
        return self._conversions[name]

    @cached_property
    def _touched(self) -> frozenset[str]:
        done = self._run("diff-files", "-z", "--name-only", "--relative", "--ignore-submodules")
        return frozenset(_records(self._output(done)))

    def _may_be_in_a_repository(self) -> bool:
        """A plain directory needs no `git` program."""
        names = self.directory.split("/")
        return any(os.path.lexists("/".join([*names[: n + 1], ".git"])) for n in range(len(names)))

    def _run(
        self, *arguments: str, stdin: bytes = b"", objects: str = ""
    ) -> subprocess.CompletedProcess[bytes]:
        """`objects` is a directory that takes the place of the repository's object store."""
        inherited = {key: value for key, value in os.environ.items() if key not in _LOCAL}
        try:
            return subprocess.run(
                [
                    "git",
                    "-C",
                    self.directory,
                    "-c",
                    "core.fsmonitor=",
                    "-c",
                    "core.safecrlf=false",
                    *arguments,
                ],
                input=stdin,
                capture_output=True,
                env=inherited | _SETTINGS | ({"GIT_OBJECT_DIRECTORY": objects} if objects else {}),
                check=False,
            )
        except FileNotFoundError:
            raise InlayError("git is not on PATH", remedy="install it") from None

    def _output(self, done: subprocess.CompletedProcess[bytes]) -> bytes:
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())
            raise InlayError("git: " + said.removeprefix("fatal: "), self.directory)
        return done.stdout


def has_id(content: bytes, oid: str) -> bool:
    algorithm = "sha256" if len(oid) == 64 else "sha1"
    blob = b"blob %d\0%b" % (len(content), content)
    return hashlib.new(algorithm, blob, usedforsecurity=False).hexdigest() == oid


def _records(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]
