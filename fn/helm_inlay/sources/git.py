"""GitRepository, through the `git` program and so with the user's own credentials."""

from __future__ import annotations

import os
import re
import signal
import subprocess
from pathlib import Path

from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.sources import network, semver
from helm_inlay.sources.remote import Revision, text_field

_DEFAULT_BRANCH = "master"  # Flux's, whatever the remote's HEAD is
_TRANSFER_FACTOR = 15
# A hook that runs the build sets these for its own repository.
_LOCAL_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
)
_AS_COMMITTED = "* -text -filter -ident -working-tree-encoding\n"


class TimedOutError(InlayError):
    """A server stayed silent, so asking it in another way would only take as long again."""


def resolve(spec: Map) -> Revision:
    url = text_field(spec, "url", required=True)
    if not re.match(r"(https?|ssh|git|file)://[^-]", url):
        raise InlayError("its url must start with https://, http:// or ssh://")
    ref = spec.get("ref", {})
    commit, name = text_field(ref, "commit"), ""
    if not commit:
        listing = git("ls-remote", "--", url, timeout=network.timeout())
        refs = {
            name: commit for commit, name in (line.split("\t") for line in listing.splitlines())
        }
        name = _chosen(ref, refs)
        if name not in refs:
            raise InlayError(f"it has no {name}", remedy="set its `ref`")
        commit = refs.get(f"{name}^{{}}", refs[name])
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit):
        raise InlayError("its `commit` must be a full hash")
    return Revision(f"git {commit}", lambda folder: _download(url, commit, name, folder))


def git(*arguments: str, timeout: float | None = None, environment: Map | None = None) -> str:
    inherited = {key: value for key, value in os.environ.items() if key not in _LOCAL_VARIABLES}
    try:
        process = subprocess.Popen(
            ["git", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            env={**inherited, "GIT_TERMINAL_PROMPT": "0", **(environment or {})},
            start_new_session=True,
        )
    except FileNotFoundError:
        raise InlayError("git is not on PATH", remedy="install it") from None
    try:
        output, errors = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)  # with its transport helper
        raise TimedOutError(
            "git timed out", remedy=f"check the connection, or raise {network.TIMEOUT_VARIABLE}"
        ) from None
    if process.returncode:
        raise InlayError("git: " + " ".join(errors.split()).removeprefix("fatal: "))
    return output


def _chosen(ref: Map, refs: dict[str, str]) -> str:
    """Flux's order of precedence, after `commit`."""
    if name := text_field(ref, "name"):
        return name.removesuffix("^{}")
    if constraint := text_field(ref, "semver"):
        tags = [name.removeprefix("refs/tags/") for name in refs if name.startswith("refs/tags/")]
        return f"refs/tags/{semver.newest(constraint, tags)}"
    if tag := text_field(ref, "tag"):
        return f"refs/tags/{tag}"
    return f"refs/heads/{text_field(ref, 'branch') or _DEFAULT_BRANCH}"


def _download(url: str, commit: str, name: str, folder: Path) -> None:
    repository = folder.with_name("repository")
    hashing = {40: "sha1", 64: "sha256"}[len(commit)]
    git("init", "--quiet", "--bare", "--template=", f"--object-format={hashing}", str(repository))
    (repository / "info").mkdir()
    (repository / "info/attributes").write_text(_AS_COMMITTED)
    there = f"--git-dir={repository}"
    timeout = network.timeout() * _TRANSFER_FACTOR
    stall = {
        "GIT_HTTP_LOW_SPEED_LIMIT": "1",
        "GIT_HTTP_LOW_SPEED_TIME": str(int(network.timeout()) + 1),
    }
    fetch = (there, "fetch", "--quiet", "--no-tags", "--no-auto-gc")
    try:
        git(*fetch, "--depth=1", "--", url, commit, timeout=timeout, environment=stall)
    except TimedOutError:
        raise
    except InlayError:
        # Not every server gives out a bare commit or a shallow history.
        wanted = [name] if name else ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
        git(*fetch, "--", url, *wanted, timeout=timeout, environment=stall)
    git(
        there,
        f"--work-tree={folder}",
        "-c",
        "core.symlinks=true",
        "read-tree",
        "--reset",
        "-u",
        commit,
    )
