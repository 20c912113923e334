"""This module fetches a GitRepository with the `git` program and the user's own credentials."""

from __future__ import annotations

import posixpath
import re
import tempfile
from pathlib import Path

from helm_inlay.files.git import GitInterruptedError, GitTimeoutError, git
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.flux import semver
from helm_inlay.sources.flux.download_cache import Revision
from helm_inlay.sources.flux.source_spec import text_field
from helm_inlay.sources.http import network
from helm_inlay.sources.http.reachable import ReachableServers

_DEFAULT_BRANCH = "master"  # Flux takes this branch, whatever the remote's HEAD is.
_TRANSFER_FACTOR = 15  # A fetch may take this many times the network timeout.
_SUBMODULE_DEPTH = 10  # This is Flux's limit.
# These attributes make Git write each file just as it is stored, which is what Flux does.
_AS_COMMITTED = "* -text -filter -ident -working-tree-encoding\n"
# A URL must name a server, and never a program to run, as `ext::` would. Only the source's own URL
# may also be `file://`. A submodule's may not.
_SERVER = r"(?:https?|ssh|git)://[^-/][^/]*|\w[\w.-]*@\w[\w.-]*:(?!:)"


def resolve(spec: Map, reach: ReachableServers) -> Revision:
    """Find the commit. The download's notes have the `commit`, and the `submodules` left empty."""
    remote = _Remote(text_field(spec, "url", required=True), reach, may_be_local=True)
    ref = spec.get("ref", {})
    commit, name = text_field(ref, "commit"), ""
    if not commit:
        refs = remote.refs()
        name = _choose_ref(ref, refs, remote)
        if name not in refs:
            raise InlayError(f"it has no {name}", remedy="set its `ref`")
        commit = refs[name]
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit):
        raise InlayError("its `commit` must be a full hash")
    depth = _SUBMODULE_DEPTH if spec.get("recurseSubmodules") else 0

    def download(folder: Path) -> Map:
        empty = remote.check_out(commit, name, folder, folder.parent, depth)
        return {"commit": commit, "submodules": empty}

    return Revision(f"git {commit} {depth}", download)


def _choose_ref(ref: Map, refs: dict[str, str], remote: _Remote) -> str:
    """This follows the order of Flux's code, although its manual puts `semver` before `tag`."""
    if name := text_field(ref, "name"):
        return name.removesuffix("^{}")
    if tag := text_field(ref, "tag"):
        return f"refs/tags/{tag}"
    if not (constraint := text_field(ref, "semver")):
        return f"refs/heads/{text_field(ref, 'branch') or _DEFAULT_BRANCH}"
    tags = [name.removeprefix("refs/tags/") for name in refs if name.startswith("refs/tags/")]
    tied = {refs[f"refs/tags/{t}"]: f"refs/tags/{t}" for t in semver.highest(constraint, tags)}
    if len(tied) > 1:
        times = remote.commit_times(tied)
        tied = {commit: tied[commit] for commit in tied if times[commit] == max(times.values())}
    if len(tied) > 1:
        raise InlayError(
            f"{' and '.join(tied.values())} have the same version and time, and Flux may take "
            "either",
            remedy="name one of them in `tag`",
        )
    return tied.popitem()[1]


class _Remote:
    """A remote is a repository on a server, from which single commits are fetched."""

    def __init__(self, url: str, reach: ReachableServers, *, may_be_local: bool = False) -> None:
        if not (server := re.match(f"{_SERVER}|file://(?=/)" if may_be_local else _SERVER, url)):
            raise InlayError("its url must start with https://, http:// or ssh://")
        self.url = url
        self.reach = reach
        self._server = server[0]

    def refs(self) -> dict[str, str]:
        """Return each ref's commit. Git lists that of an annotated tag last, as `NAME^{}`."""
        listing = self._contact("ls-remote", "--", self.url, timeout=network.timeout())
        lines = (line.partition("\t") for line in listing.splitlines())
        return {name.removesuffix("^{}"): commit for commit, _, name in lines}

    def commit_times(self, names: dict[str, str]) -> dict[str, int]:
        with tempfile.TemporaryDirectory(prefix="helm-inlay-") as scratch:
            git_dir = self._fetch(list(names), list(names.values()), Path(scratch))
            listing = git(git_dir, "rev-list", "--no-walk", "--timestamp", *names)
        return {commit: int(time) for time, commit in map(str.split, listing.splitlines())}

    def check_out(
        self, commit: str, name: str, folder: Path, scratch: Path, depth: int
    ) -> list[str]:
        """Write a commit's files, with submodules to `depth`. Return the submodules left empty."""
        git_dir = self._fetch([commit], [name] if name else [], scratch)
        options = ("-c", "core.symlinks=true", "-c", "core.sparseCheckout=false")
        reset = ("read-tree", "--no-recurse-submodules", "--reset", "-u", commit)
        git(git_dir, f"--work-tree={folder}", *options, *reset)
        listing = git(git_dir, "ls-tree", "-r", "-d", "-z", commit)
        submodules = re.findall(r"(?:^|\0)160000 commit (\w+)\t([^\0]+)", listing)
        urls = _submodule_urls(git_dir, commit) if submodules and depth else {}
        empty = []
        for pinned, path in submodules:
            if path not in urls:
                empty.append(path)
                continue
            try:
                if (folder / path).resolve() != folder.resolve() / path:
                    raise InlayError("its path leads through a link")
                inner = _Remote(self._absolute_url(urls[path]), self.reach)
                left = inner.check_out(pinned, "", folder / path, scratch, depth - 1)
            except InlayError as error:
                raise InlayError(f"submodule {path}: {error.reason}", remedy=error.remedy) from None
            empty += [f"{path}/{below}" for below in left]
        return empty

    def _absolute_url(self, url: str) -> str:
        """Resolve a submodule's URL, which may be relative to this one."""
        if not url.startswith(("./", "../")):
            return url
        path = self.url.removeprefix(self._server)
        start = "/" if path.startswith("/") or "://" in self._server else ""
        return self._server + start + posixpath.normpath(f"/{path}/{url}").lstrip("/")

    def _fetch(self, commits: list[str], names: list[str], scratch: Path) -> str:
        """Fetch into a new bare repository, and return the option that makes Git use it."""
        repository = Path(tempfile.mkdtemp(dir=scratch))
        hashing = f"--object-format={'sha256' if len(commits[0]) == 64 else 'sha1'}"
        git("init", "--quiet", "--bare", "--template=", hashing, str(repository))
        (repository / "info").mkdir()
        (repository / "info/attributes").write_text(_AS_COMMITTED)
        git_dir = f"--git-dir={repository}"
        timeout = network.timeout() * _TRANSFER_FACTOR
        fetch = (
            git_dir,
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-auto-gc",
            "--no-recurse-submodules",
        )
        try:
            self._contact(*fetch, "--depth=1", "--", self.url, *commits, timeout=timeout)
        except network.UnreachableError:
            raise
        except InlayError:
            # Not every server gives out a bare commit or a shallow history.
            wanted = names or ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
            self._contact(*fetch, "--", self.url, *wanted, timeout=timeout)
        return git_dir

    def _contact(self, *arguments: str, timeout: float) -> str:
        stall = {
            "GIT_HTTP_LOW_SPEED_LIMIT": "1",
            "GIT_HTTP_LOW_SPEED_TIME": str(int(network.timeout()) + 1),
        }
        with self.reach.visit(f"git {self._server}"):
            try:
                return git(*arguments, timeout=timeout, environment=stall)
            except GitTimeoutError as error:
                raise network.UnreachableError(
                    error.reason, remedy=network.CHECK_CONNECTION
                ) from None
            except GitInterruptedError as error:
                raise network.UnreachableError(error.reason) from None


def _submodule_urls(git_dir: str, commit: str) -> dict[str, str]:
    if not git(git_dir, "ls-tree", commit, ".gitmodules"):
        return {}
    listing = git(
        git_dir, "config", "-z", "--no-includes", f"--blob={commit}:.gitmodules", "--list"
    )
    settings = dict(entry.partition("\n")[::2] for entry in listing.split("\0"))
    return {
        path: settings.get(key.removesuffix("path") + "url", "")
        for key, path in settings.items()
        if re.fullmatch(r"submodule\..+\.path", key)
    }
