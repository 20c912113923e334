"""The rendered tree appears whole, and takes nothing from other clusters or from people."""

import hashlib
import itertools
import os
import resource
import shutil
import signal
import stat
import sys
from pathlib import Path

import pytest

from helm_inlay.model.errors import InlayError, RunError
from helm_inlay.tree.output import swap
from helm_inlay.tree.output.directory import OutputDirectory
from helm_inlay.tree.output.file import MARK, OutputFile
from helm_inlay.tree.output.index import INDEX
from support.harness import commit, git, run, snapshot, write

OLD = {"same": "1", "changed": "old", "gone/deep/file": "1", "turns/file": "1", "flat": "1"}
NEW = {"same": "1", "changed": "new", "added/file": "2", "turns": "2", "flat/file": "2"}


def put(out, **owners):
    trees = {o: {n: OutputFile(text.encode()) for n, text in t.items()} for o, t in owners.items()}
    return OutputDirectory(str(out)).write(trees)


def held(out):
    return {name: text for name, text in snapshot(out).items() if name != INDEX}


def in_child(action):
    if not (child := os.fork()):
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    return child


def status_of(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def before_step(number, action, patch):
    """Run `action` before the nth call that changes a directory."""
    steps = itertools.count()

    def wrap(function):
        def call(*arguments, **options):
            if next(steps) == number:
                action()
            return function(*arguments, **options)

        return call

    for name in ("mkdir", "link", "open", "rename", "replace", "unlink", "rmdir"):
        patch(os, name, wrap(getattr(os, name)))


@pytest.fixture(params=["exchange", "two renames", "in place"])
def way(request, monkeypatch):
    if request.param == "two renames":
        monkeypatch.setattr(swap, "_exchange", lambda *_: False)
    if request.param == "in place":
        monkeypatch.setattr(os.path, "ismount", lambda _: True)
    return request.param


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_a_build_replaces_its_own_files_and_keeps_all_others(way, out):
    put(out, a={**OLD, "shared": "s"}, b={"shared": "s", "b/file": "b"})
    write(out, {"README": "mine", ".git/HEAD": "x", "locked/file": "mine"})
    (out / "empty").mkdir()
    (out / "link").symlink_to("nowhere")
    modes = {"README": 0o600, "locked": 0o550, ".": 0o750}
    for name, mode in modes.items():
        (out / name).chmod(mode)
    put(out, a=NEW)
    others = {"shared": "s", "b/file": "b", "README": "mine", "locked/file": "mine"}
    assert held(out) == {**NEW, **others}
    assert {name: stat.S_IMODE((out / name).stat().st_mode) for name in modes} == modes
    assert (out / "empty").is_dir() and (out / ".git/HEAD").exists()
    assert os.readlink(out / "link") == "nowhere"
    assert not (out / "gone").exists()
    assert os.listdir(out.parent) == ["out"]
    put(out, b={})
    assert "shared" not in held(out)
    assert OutputDirectory(str(out)).owners() == {"a"}


def test_the_index_is_the_same_in_any_order_and_place(tmp_path):
    put(tmp_path / "one", a={"x": "1", "./y": "2"}, b={"y": "2"})
    put(tmp_path / "two", b={"y": "2"})
    put(tmp_path / "two", a={"y": "2", "x": "1"})
    assert snapshot(tmp_path / "one") == snapshot(tmp_path / "two")
    others = OutputDirectory(str(tmp_path / "one")).held_by_others(["a"])
    assert others == {"y": hashlib.sha256(b"2").hexdigest()}


def test_bytes_and_the_executable_bit_are_kept(out):
    for executable in (True, False):
        OutputDirectory(str(out)).write({"a": {"f": OutputFile(b"\xff\r\n", executable)}})
        assert (out / "f").read_bytes() == b"\xff\r\n"
        assert os.access(out / "f", os.X_OK) == executable


def test_all_that_is_in_the_way_is_named_before_anything_is_written(out, tmp_path):
    put(out, a={"edited": "1", "kept": "1"}, b={"theirs": "1"})
    write(out, {"edited": "mine", "equal": "2", "file": "mine", "folder/x": "mine"})
    (out / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere").mkdir()
    before = snapshot(tmp_path)
    names = ["edited", "equal", "file/x", "folder", "link/x", "theirs", "../x", "/x", INDEX, "ok"]
    with pytest.raises(RunError) as caught:
        put(out, a=dict.fromkeys(names, "2"))
    assert len(caught.value.errors) == 9
    for name in ("edited", "equal", "file", "folder"):
        assert f"{name}: a file that helm-inlay did not write is in the way" in str(caught.value)
    assert "link: a link is in the way" in str(caught.value)
    assert "theirs: b holds another version" in str(caught.value)
    assert snapshot(tmp_path) == before


def test_an_edited_file_is_not_deleted(way, out):
    put(out, a={"dir/x": "1"})
    write(out, {"dir/x": "mine"})
    assert put(out, a={}) == ["dir/x"]
    assert held(out) == {"dir/x": "mine"}


def test_a_tree_of_the_first_release_is_taken_over(out, tmp_path):
    listed = "a/manifests.yaml\nstale/manifests.yaml\nmine\n../outside\n"
    write(out, {INDEX: MARK + listed, "mine": "x", "../outside": MARK})
    write(out, {"a/manifests.yaml": MARK + "old", "stale/manifests.yaml": MARK})
    assert OutputDirectory(str(out)).held_by_others(["a"]) == {}
    put(out, a={"a/manifests.yaml": "new"})
    assert held(out) == {"a/manifests.yaml": "new", "mine": "x"}
    assert (tmp_path / "outside").exists()


@pytest.mark.parametrize(
    ("text", "reason"), [("<<<<<<<", "damaged"), ("[]", "damaged"), ('{"version": 3}', "version")]
)
def test_an_index_that_cannot_be_read_is_an_error(out, text, reason):
    write(out, {INDEX: text})
    with pytest.raises(InlayError, match=reason):
        put(out, a=NEW)


def test_the_directory_may_be_a_link_or_the_working_directory(out, tmp_path, monkeypatch):
    out.mkdir()
    (tmp_path / "link").symlink_to("out")
    put(tmp_path / "link", a=OLD)
    assert (tmp_path / "link").is_symlink() and held(out) == OLD
    monkeypatch.chdir(out)
    put(".", a=NEW)
    assert held(".") == NEW and Path.cwd() == out


def test_a_file_is_no_directory(out):
    out.write_text("mine")
    with pytest.raises(InlayError, match="Not a directory"):
        put(out, a=NEW)


def test_a_kill_at_any_step_leaves_a_whole_tree_or_says_so(way, out, tmp_path):
    write(out, {"README": "mine"})
    put(out, a=OLD)
    commit(tmp_path)
    whole = [{**tree, "README": "mine"} for tree in (OLD, NEW)]
    for step in itertools.count():

        def build(step=step):
            before_step(step, lambda: os.kill(os.getpid(), signal.SIGKILL), setattr)
            put(out, a=NEW)

        if not (status := status_of(in_child(build))):
            break
        assert status == -signal.SIGKILL
        excused = {"two renames": not out.exists(), "in place": (out / swap.NOTICE).exists()}
        files = {name: text for name, text in held(tmp_path).items() if INDEX not in name}
        assert excused.get(way) or held(out) in whole
        assert all(name.startswith("out/") for name in files)
        if step % 4 == 0:
            assert "helm-inlay-work" not in git(tmp_path, "add", "-A", "--dry-run")
        put(out, b={})
        assert held(out) in whole
        assert not list(tmp_path.rglob("*helm-inlay-work"))
        put(out, a=OLD)
    assert step > 20 and held(out) == whole[1]


def test_ctrl_c_at_any_step_leaves_a_whole_tree_and_nothing_else(way, out, tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    for step in itertools.count():
        put(out, a=OLD)
        with pytest.MonkeyPatch.context() as patch:
            before_step(step, interrupt, patch.setattr)
            try:
                put(out, a=NEW)
                break
            except KeyboardInterrupt:
                pass
        assert held(out) in (OLD, NEW)
        assert not list(tmp_path.rglob("*helm-inlay-work"))
    assert step > 20


def test_a_failed_write_leaves_nothing_behind(way, out, tmp_path):
    put(out, a=OLD)
    before = sorted(tmp_path.rglob("*"))

    def build():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        for directory in (out, tmp_path / "new/deep/out"):
            with pytest.raises(InlayError, match="cannot write the tree: File too large"):
                put(directory, a={**NEW, "large": "x" * 8192})

    assert status_of(in_child(build)) == 0
    assert held(out) == OLD and sorted(tmp_path.rglob("*")) == before


def test_parallel_builds_all_survive(way, tmp_path):
    out = tmp_path / "deep/out"

    def build(owner):
        for number in range(10):
            put(out, **{owner: {f"{owner}/file": str(number), "shared": "s"}})

    children = [in_child(lambda owner=owner: build(owner)) for owner in "abcd"]
    assert [status_of(child) for child in children] == [0] * 4
    assert held(out) == {"shared": "s", **{f"{owner}/file": "9" for owner in "abcd"}}


def on_real_mounts(folder):
    """Runs in a mount namespace of its own."""
    disk = Path(folder, "disk")
    disk.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=256k", "none", disk).ok()
    for out in (disk, disk / "out"):  # the first is a mount point
        put(out, a=OLD)
        before = sorted(disk.rglob("*"))
        with pytest.raises(InlayError, match="cannot write the tree: No space left"):
            put(out, a={**NEW, "large": "x" * 300_000})
        assert held(out) == OLD and sorted(disk.rglob("*")) == before
        put(out, a=NEW)
        assert held(out) == NEW
    on_the_disk = snapshot(disk)
    put(folder, a=OLD)  # this one has a mount inside it
    assert snapshot(disk) == on_the_disk and os.path.ismount(disk)


def test_a_full_disk_and_mount_points(tmp_path):
    alone = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or run(*alone, "mount", "-t", "tmpfs", "none", tmp_path).code:
        pytest.skip("this machine lets no process mount a file system of its own")
    script = "import sys, tree.test_output_tree as t; t.on_real_mounts(sys.argv[1])"
    run(*alone, sys.executable, "-c", script, tmp_path, cwd=Path(__file__).parents[1]).ok()
