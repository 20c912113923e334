"""This module reads a local Git repository without changing it.

As in `git status`, a clean filter runs for a modified file if Git's configuration defines one.
"""

from __future__ import annotations

import hashlib
import io
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from helm_inlay.files.git import git_in, output_of
from helm_inlay.files.root import work_tree_of

FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"

_PARTIAL_CLONE = r"\.promisor$|^extensions\.partialclone$"
_CONVERSIONS = ("filter", "ident", "working-tree-encoding")


class GitEntry(NamedTuple):
    """An entry is one file, link or submodule of the index or of a commit.

    `name` starts at the directory of `store`. An untracked file has no `oid` (object id).
    """

    store: GitStore
    name: str
    mode: str
    oid: str
    is_watched: bool = True  # This is false where Git was told not to look at the work tree.
    is_sparse: bool = False  # A sparse checkout leaves it out.


class GitStore:
    """A store answers questions about the repository that holds `directory`.

    Paths start at that directory, which need not be the top of the repository.
    """

    def __init__(self, directory: str) -> None:
        self.directory = directory
        self._names: list[str] = []
        self._conversions: dict[str, set[str]] = {}
        self._modified: frozenset[str] | None = None
        self._is_partial: bool | None = None
        self._downloaded: frozenset[str] = frozenset()

    def index(self) -> list[GitEntry] | None:
        """List the tracked files, and the new ones that Git does not ignore.

        The result is None if the directory is in no repository, or if Git ignores all of it.
        """
        if not work_tree_of(self.directory):  # A plain directory needs no `git` program.
            return None
        done = self._run("ls-files", "-zv", "--stage", "--cached", "--others", "--exclude-standard")
        if b"not a git repository (or any" in done.stderr:
            return None
        entries = []
        for line in _records(output_of(done, self.directory)):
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
        """Return the hash of the commit that a revision names, if it names one."""
        done = self._run("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        commit = done.stdout.decode().strip()
        return commit if done.returncode == 0 and commit.isalnum() else None

    def merge_base(self, commit: str) -> str | None:
        """Return the last commit that this one shares with HEAD, if the clone has it."""
        done = self._run("merge-base", commit, "HEAD")
        return done.stdout.decode().strip() if done.returncode == 0 else None

    def stages_files_of(self, commit: str) -> bool:
        """Whether the staged files are those of this commit."""
        return not self._run("diff-index", "--quiet", "--cached", commit, "--").returncode

    def tree(self, commit: str) -> Iterator[GitEntry]:
        for line in _records(self._output("ls-tree", "-rz", commit)):
            fields, _, name = line.partition("\t")
            mode, _, oid = fields.split(" ")
            yield GitEntry(self, name, mode, oid)

    def blobs(self, oids: Iterable[str]) -> dict[str, bytes]:
        """Return the content of each object by its id, leaving out those that Git lacks."""
        wanted = list(oids)
        request = "".join(f"{oid}\n" for oid in wanted).encode()
        answer = io.BytesIO(self._output("cat-file", "--batch", stdin=request))
        found = {}
        for oid in wanted:
            size = answer.readline().split()[-1]
            if size.isdigit():
                found[oid] = answer.read(int(size))
                answer.read(1)
        return found

    def must_download(self, oid: str) -> bool:
        """Whether this is a partial clone that would ask its remote for the object."""
        if self._is_partial is None:
            is_partial = self._run("config", "--get-regexp", _PARTIAL_CLONE).returncode == 0
            if is_partial:
                options = ("--batch-all-objects", "--batch-check=%(objectname)")
                self._downloaded = frozenset(self._output("cat-file", *options).decode().split())
            self._is_partial = is_partial
        return self._is_partial and oid not in self._downloaded

    def is_unmodified(self, entry: GitEntry) -> bool:
        """Whether Git is sure that the file on disk stands for the object in the index."""
        return entry.is_watched and entry.name not in self._modified_files()

    def as_added(self, name: str, content: bytes) -> bytes:
        """What `git add` would store of a file with this content on disk."""
        if b"\r\n" not in content and not self.conversions(name):
            return content
        with tempfile.TemporaryDirectory(prefix="helm-inlay-") as objects:
            oid = self._output("hash-object", "-w", "--", name, objects=objects).decode().strip()
            return self._output("cat-file", "blob", oid, objects=objects)

    def as_checked_out(self, entry: GitEntry) -> bytes:
        """What `git checkout` would write for an entry."""
        prefix = os.fsdecode(self._output("rev-parse", "--show-prefix"))[:-1]
        path = f"--path={prefix}{entry.name}"
        return self._output("cat-file", "--filters", path, entry.oid)

    def conversions(self, name: str) -> set[str]:
        """The file's attributes that change its content, other than in its line endings."""
        if name not in self._conversions:
            # The first question covers the whole index, which saves a process for each file.
            names = [name] if self._conversions else [name, *self._names]
            request = os.fsencode("".join(f"{one}\0" for one in names))
            fields = _records(
                self._output("check-attr", "-z", "--stdin", *_CONVERSIONS, stdin=request)
            )
            found: dict[str, set[str]] = {one: set() for one in names}
            for one, attribute, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
                if value not in ("unspecified", "unset"):
                    found[one].add(attribute)
            self._conversions.update(found)
        return self._conversions[name]

    def _modified_files(self) -> frozenset[str]:
        if self._modified is None:
            options = ("-z", "--name-only", "--relative", "--ignore-submodules")
            self._modified = frozenset(_records(self._output("diff-files", *options)))
        return self._modified

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        return git_in(self.directory, *arguments)

    def _output(self, *arguments: str, stdin: bytes = b"", objects: str = "") -> bytes:
        """`objects` is a directory that takes the place of the repository's object store."""
        environment = {"GIT_OBJECT_DIRECTORY": objects} if objects else {}
        done = git_in(self.directory, *arguments, stdin=stdin, environment=environment)
        return output_of(done, self.directory)


def has_id(content: bytes, oid: str) -> bool:
    """Whether Git would store this content under this object id."""
    algorithm = "sha256" if len(oid) == 64 else "sha1"
    blob = b"blob %d\0%b" % (len(content), content)
    return hashlib.new(algorithm, blob, usedforsecurity=False).hexdigest() == oid


def _records(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]
