"""This reads the revision of `--against`: `REV`, or `REV...` for its merge base with HEAD."""

from __future__ import annotations

from helm_inlay.files.git_store import GitStore
from helm_inlay.model.errors import InlayError

_MERGE_BASE = "..."


def commit_of(store: GitStore, revision: str) -> str:
    name = revision.removesuffix(_MERGE_BASE)
    commit = store.commit(name)
    if not commit:
        raise InlayError(
            f"'{name}' is not a revision of this repository",
            remedy="for a merge base write REV..., with nothing after the dots"
            if ".." in name
            else "in a shallow clone, fetch it first",
        )
    if name == revision:
        return commit
    if base := store.merge_base(commit):
        return base
    raise InlayError(
        f"'{name}' and HEAD have no commit in common",
        remedy="in a shallow clone, fetch their history first, as with `git fetch --unshallow`",
    )


def notes_on_revision(root: str, revision: str) -> list[str]:
    """Warn of a revision that has moved on since HEAD branched off.

    Without a common commit, as in a shallow clone, that is not known.
    """
    if revision == "HEAD" or revision.endswith(_MERGE_BASE):
        return []
    store = GitStore(root)
    commit = commit_of(store, revision)
    base = store.merge_base(commit)
    if base == commit:
        return []
    if not base:
        return [f"{revision} is no ancestor of HEAD, as far as this clone's history goes"]
    return [
        f"{revision} is no ancestor of HEAD, so its own changes count as undone: "
        f"`--against {revision}...` compares with the merge base"
    ]
