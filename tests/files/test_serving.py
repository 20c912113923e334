"""The user's repository and a download are served by the same rules."""

import shutil

import pytest

from helm_inlay.files.checkout import Checkout
from helm_inlay.files.served import ServedFiles
from helm_inlay.sources.flux.download_cache import Revision, files_below
from helm_inlay.sources.flux.served import served


@pytest.mark.parametrize("target", ["real/rules", "linked/rules", "missing", ".sourceignore"])
def test_a_linked_sourceignore_counts_if_the_system_can_open_it(tmp_path, target):
    source, download = tmp_path / "source", tmp_path / "download"
    (source / "real").mkdir(parents=True)
    (source / "real/rules").write_text("a.yaml\n")
    (source / "a.yaml").write_text("")
    (source / "linked").symlink_to("real")
    (source / ".sourceignore").symlink_to(target)
    wanted = {"real/rules"} if (source / ".sourceignore").exists() else {"real/rules", "a.yaml"}

    assert ServedFiles(Checkout.of_work_tree(str(source)), "GitRepository", {}).paths == wanted
    shutil.copytree(source, download, symlinks=True)
    served(Revision("id", lambda folder: {}), "GitRepository", {}).download(download)
    assert set(files_below(download)) == wanted
