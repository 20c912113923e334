"""This chooses the revision that `check --pre-commit` compares the work tree with.

pre-commit tells a hook of a range of commits, and Git tells it of a commit in the making. Nothing
marks `--all-files`, and staged files do not rule it out. So every other run reports all findings.
"""

from __future__ import annotations

import os

from helm_inlay.files.git_store import GitStore
from helm_inlay.files.revision import commit_of
from helm_inlay.files.root import root_of
from helm_inlay.model.errors import InlayError


def revision_for_hook(directory: str) -> str:
    """Return the value for `--against`. It is empty if all findings count."""
    store = GitStore(root_of(directory))
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    pushed = os.environ.get("PRE_COMMIT_LOCAL_BRANCH")
    # pre-commit sets unstaged changes aside, so the work tree has the staged files.
    if pushed and not store.stages_files_of(commit_of(store, end or pushed)):
        raise InlayError(
            "the work tree differs from what is pushed, and only the work tree can be checked",
            remedy="switch to what you push, and commit or stash your staged changes",
        )
    if start and end:
        # pre-commit does not check out the end of the range, so the work tree may lack its changes.
        last_commit = commit_of(store, end)
        if store.merge_base(last_commit) != last_commit:
            raise InlayError(
                f"'{end}' is not checked out, and only the work tree can be checked",
                remedy="switch to it first",
            )
        return f"{start}..."
    is_committing = "GIT_INDEX_FILE" in os.environ  # Git sets this for the hooks of a commit.
    return "HEAD" if is_committing and store.commit("HEAD") else ""
