"""This module asks Git whether it would commit the file of an emitted Secret."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from helm_inlay.files.git import git_in
from helm_inlay.files.root import work_tree_of
from helm_inlay.kpt.file_names import SECRET_ENDING
from helm_inlay.model.errors import InlayError

_BY_REFERENCE = "or drop `secret: emit` and name a Secret in valuesFrom"


def require_ignored(file: str, name: str, root: str, *, is_visible: bool) -> None:
    """Raise an error unless Git ignores `file`. Messages call the file `name`.

    Outside a work tree, the `.gitignore` files of `root` and of the packages above it decide.
    """
    subject = f"the emitted Secret would be written to {name}"
    if not is_visible or not shutil.which("git"):
        lack = "git is not on PATH" if is_visible else "the package's files are not visible"
        raise InlayError(
            f"{subject}, and whether Git ignores that cannot be checked, as {lack}",
            remedy=f"run the function with `exec` where git is installed, {_BY_REFERENCE}",
        )
    folder, base = os.path.split(os.path.realpath(file))
    if work_tree_of(folder):
        done = git_in(folder, "check-ignore", "--quiet", "--", f"./{base}")
    else:
        above = [str(parent) for parent in Path(root).parents if (parent / "Kptfile").exists()]
        with tempfile.TemporaryDirectory(prefix="helm-inlay-") as empty:
            git_in(empty, "init", "--quiet", "--bare", "--template=")
            repository = f"--git-dir={empty}", f"--work-tree={[root, *above][-1]}"
            done = git_in(folder, *repository, "check-ignore", "--quiet", "--", f"./{base}")
    if done.returncode == 1:
        raise InlayError(
            f"{subject}, which Git does not ignore",
            remedy=f"add `*{SECRET_ENDING}` to .gitignore (and `git rm --cached` the file if it "
            f"is tracked), {_BY_REFERENCE}",
        )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InlayError(f"{subject}, and git cannot say whether it ignores that: {said}")
