"""The files of a checkout are those that Git would commit, as Git would store them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from helm_inlay.files.checkout import Checkout
from helm_inlay.model.errors import InlayError
from support.harness import commit, git, snapshot, write


@pytest.fixture
def repo(tmp_path):
    return tmp_path / "repo"


def contents(checkout):
    return {path: checkout.read(path) for path in checkout.files | checkout.links}


def stored(repo, revision="HEAD"):
    names = git(repo, "ls-tree", "-rz", "--name-only", revision).split("\0")[:-1]
    show = ["git", "-C", repo, "cat-file", "blob"]
    return {name: subprocess.check_output([*show, f"{revision}:{name}"]) for name in names}


def add_submodule(repo, origin, path):
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", origin, path)
    return commit(repo)


@pytest.mark.parametrize("hashing", ["sha1", "sha256"])
@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_both_sides_and_their_difference_are_what_git_says(hashing, autocrlf, repo, tmp_path):
    names = ["same", "touched", "edited", "gone", "staged", "d/é\tx\n.yaml", "swap/a", "to-link"]
    write(repo, {".gitignore": "*.log", "real/a": "", **dict.fromkeys(names, "a\r\nb\r\n")})
    git(repo, "init", "-q", f"--object-format={hashing}")
    git(repo, "config", "core.autocrlf", autocrlf)
    (repo / "link").symlink_to("same")
    write(repo, {"forced.log": "x"})
    git(repo, "add", "-f", "forced.log")
    for path in repo.iterdir():  # so that Git trusts the index
        os.utime(path, (1, 1), follow_symlinks=False)
    old = commit(repo)
    write(repo, {"edited": "c\r\n", "staged": "s", "new/n": "n\r\n", "new/x.log": "", "gone": ""})
    git(repo, "add", "staged")
    (repo / "touched").touch()
    (repo / "gone").unlink()
    shutil.rmtree(repo / "swap")
    (repo / "swap").symlink_to("real")
    (repo / "to-link").unlink()
    (repo / "to-link").symlink_to("nowhere")
    index = (repo / ".git/index").read_bytes()

    work = Checkout.of_work_tree(str(repo))
    before = work.at("HEAD", str(tmp_path / "scratch"))
    now, then, changed = contents(work), contents(before), before.find_changes()
    assert (repo / ".git/index").read_bytes() == index
    assert work.why_missing("new/x.log") == "Git ignores it"
    assert work.on_disk() == str(repo)
    assert work.links == {"link", "swap", "to-link"}

    commit(repo)
    assert (now, then) == (stored(repo), stored(repo, old))
    assert changed == set(git(repo, "diff", "--name-only", "--no-renames", old).split())


def test_a_revision_is_written_out_with_links_and_modes(repo, tmp_path):
    write(repo, {"sub/run": "old", "sub/d/same": "same", "other": ""})
    (repo / "sub/run").chmod(0o755)
    (repo / "sub/link").symlink_to("d")
    commit(repo)
    wanted = snapshot(repo / "sub")
    write(repo, {"sub/run": "new", "sub/more": "", "other": "changed"})
    before = Checkout.of_work_tree(str(repo / "sub")).at("HEAD", str(tmp_path / "scratch"))
    copy = Path(before.on_disk())
    assert before.find_changes() == {"run", "more"}
    assert snapshot(copy) == wanted
    assert os.readlink(copy / "link") == "d"
    assert os.access(copy / "run", os.X_OK)
    assert not os.access(copy / "d/same", os.X_OK)


@pytest.mark.parametrize("revision", ["nope", "--all", "HEAD:a", "", "^HEAD", "HEAD..HEAD"])
def test_a_bad_revision_is_an_error(revision, repo):
    commit(repo, {"a": ""})
    advice = "for a merge base" if ".." in revision else "fetch it first"
    with pytest.raises(InlayError, match=f"not a revision of this repository.*{advice}"):
        Checkout.of_work_tree(str(repo)).at(revision, "unused")


@pytest.mark.parametrize("ignored", [False, True])
def test_where_git_has_no_say_every_file_counts(ignored, repo):
    if ignored:
        commit(repo, {".gitignore": "/root"})
    write(repo / "root/deep", {".gitignore": "a", "a": "x\r\n", "out/.helm-inlay-output": ""})
    assert contents(Checkout.of_work_tree(str(repo / "root/deep"))) == {
        ".gitignore": b"a",
        "a": b"x\r\n",
    }


def test_our_output_is_left_out_unless_it_is_the_root(repo):
    commit(repo, {"a": "", "out/.helm-inlay-output": "", "out/d/b": ""})
    write(repo, {"new/.helm-inlay-output": "", "new/c": "", ".git/info/exclude": ".helm-*"})
    work = Checkout.of_work_tree(str(repo))
    assert work.files == work.at("HEAD", "unused").files == {"a"}
    assert "d/b" in Checkout.of_work_tree(str(repo / "out")).files


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_work_tree_has_lost_nothing(index, repo):
    commit(repo, {"here/a": "a", "away/d/b.yaml": "b", "away/c": "c"})
    wanted = snapshot(repo)
    git(repo, "sparse-checkout", "set", "--cone", index, "here")
    assert not (repo / "away").exists()
    work = Checkout.of_work_tree(str(repo))
    assert contents(work) == stored(repo)
    assert snapshot(work.on_disk()) == wanted
    assert not work.at("HEAD", "unused").find_changes()


def test_an_edit_that_git_was_told_to_overlook_is_seen(repo):
    commit(repo, {"a": "old"})
    git(repo, "update-index", "--assume-unchanged", "a")
    work = Checkout.of_work_tree(str(write(repo, {"a": "new"})))
    assert (work.read("a"), work.at("HEAD", "unused").find_changes()) == (b"new", {"a"})


def test_a_filtered_file_is_never_read_in_its_plain_form(repo):
    commit(repo, {".gitattributes": "*.txt filter=up"})
    git(repo, "config", "filter.up.clean", "tr a-z A-Z")
    write(repo, {"d/a.txt": "plain", "d/touched.txt": "plain", "d/edited.txt": "old"})
    os.utime(repo / "d/a.txt", (1, 1))
    commit(repo)
    os.utime(repo / "d/touched.txt", (1, 1))
    work = Checkout.of_work_tree(str(write(repo / "d", {"edited.txt": "newer"})))
    assert work.read("a.txt") == work.read("touched.txt") == stored(repo)["d/a.txt"] == b"PLAIN"
    assert work.at("HEAD", "unused").find_changes() == {"edited.txt"}
    assert work.read("edited.txt") == b"NEWER"


def test_submodules_are_read_if_they_are_checked_out(repo, tmp_path):
    commit(tmp_path / "inner", {"i": "inner"})
    commit(tmp_path / "outer", {"o": "old"})
    add_submodule(tmp_path / "outer", tmp_path / "inner", "in")
    commit(repo, {"a": ""})
    add_submodule(repo, tmp_path / "outer", "lib/out")
    commit(repo / "stray", {"s": ""})
    work = Checkout.of_work_tree(str(repo))
    assert work.submodules == {"lib/out": True, "lib/out/in": False}
    assert "no submodule" in work.why_missing("stray/s")

    git(repo, "-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive")
    commit(repo / "lib/out", {"o": "new"})
    work = Checkout.of_work_tree(str(repo))
    before = work.at("HEAD", str(tmp_path / "scratch"))
    assert work.submodules == before.submodules == {"lib/out": True, "lib/out/in": True}
    assert (work.read("lib/out/o"), before.read("lib/out/o")) == (b"new", b"old")
    assert before.find_changes() == {"lib/out/o"}
    assert Path(before.on_disk(), "lib/out/in/i").read_text() == "inner"

    git(repo, "update-index", "--cacheinfo", f"160000,{'1' * 40},lib/out")
    git(repo, "commit", "-qm", "a commit that is not here")
    assert work.at("HEAD", "unused").submodules == {"lib/out": False}
