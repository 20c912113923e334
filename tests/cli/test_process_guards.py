"""Broken standard streams, signals, a `noexec` TMPDIR, and waits for a lock."""

import fcntl
import os
import signal
import subprocess
import time

import pytest

from support.harness import config_map, release, to_yaml, write
from support.programs import need

LIST = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems: []\n"
KPTFILE = "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata: {name: p}\n"


@pytest.fixture
def repo(tmp_path):
    need("kustomize", "git")
    root = tmp_path / "repo"
    files = {"kustomization.yaml": "resources: [r.yaml]\n", "r.yaml": to_yaml(release())}
    write(root / "app", files)
    shell("git init -q && git add . && git -c user.name=t -c user.email=t@t commit -qm x", root)
    (tmp_path / "tmp").mkdir()
    return root


def shell(command, cwd, **options):
    return subprocess.run(command, shell=True, cwd=cwd, capture_output=True, text=True, **options)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("redirection", [">&-", ">/dev/full"])
@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("", 1),
        ("--help", 1),
        ("schema", 1),
        ("build app", 1),
        ("explain app", 1),
        ("diff app -o json", 2),
        ("check --help", 2),
        ("lock app --check", 2),
    ],
)
def test_output_that_cannot_be_written_is_an_error(repo, command, code, redirection):
    if "full" in redirection and not os.path.exists("/dev/full"):
        pytest.skip("this system has no /dev/full")
    done = shell(f"helm-inlay {command} {redirection}", repo, input=LIST)
    assert done.returncode == code
    assert "cannot write to stdout" in done.stderr


@pytest.mark.parametrize("redirection", ["2>&-", "2</dev/null", ">&- 2>&- <&-"])
def test_an_error_that_cannot_be_told_keeps_its_exit_code(repo, redirection):
    done = shell(f"helm-inlay diff app --against nowhere {redirection}", repo)
    assert (done.returncode, done.stdout) == (2, "")


def test_a_pipe_that_nobody_reads_is_a_quiet_error(repo):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(["helm-inlay", "diff", "--help"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (2, b"")


def test_a_closed_stream_that_is_not_needed_does_no_harm(repo):
    assert shell("helm-inlay build app -o out >&- 2>&- <&-", repo).returncode == 0
    assert list((repo / "out").rglob("*.yaml"))


def test_a_build_works_where_tmpdir_allows_no_programs(repo):
    mount = "mount -t tmpfs -o noexec tmpfs ../tmp"
    if shell(f"unshare -rm {mount}", repo).returncode:
        pytest.skip("this system allows no private mount")
    done = shell(f"unshare -rm sh -c '{mount}; TMPDIR=$PWD/../tmp helm-inlay build app'", repo)
    assert (done.returncode, done.stdout) == (0, shell("helm-inlay build app", repo).stdout)


@pytest.mark.parametrize("stop", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("program", ["kustomize", "kpt"])
def test_a_signal_leaves_no_process_and_no_copy(repo, tmp_path, program, stop):
    need("ps")
    if program == "kpt":
        write(repo / "package", {"Kptfile": KPTFILE, "c.yaml": to_yaml(config_map("c", {}))})
    # Like the real one, it has a child that waits for a named pipe.
    stand_in = tmp_path / "bin" / program
    waits = f'cat "$(ls {tmp_path}/tmp/*/*reply)" &'
    script = f"#!/bin/sh\n{waits}\nsleep 0.3\ntouch {tmp_path}/started\nexec sleep 600\n"
    write(stand_in.parent, {program: script})
    stand_in.chmod(0o755)
    path = f"{stand_in.parent}:{os.environ['PATH']}"
    build = subprocess.Popen(
        ["helm-inlay", "build", "package" if program == "kpt" else "app"],
        cwd=repo,
        env={**os.environ, "PATH": path, "TMPDIR": str(tmp_path / "tmp")},
        start_new_session=True,
    )

    def is_anything_left():
        rows = map(str.split, shell("ps -eo pgid=,stat=", repo).stdout.splitlines())
        running = any(int(group) == build.pid and "Z" not in state for group, state in rows)
        return running or os.listdir(tmp_path / "tmp")

    until((tmp_path / "started").exists)
    build.send_signal(stop)
    assert build.wait(60)
    until(lambda: not is_anything_left())


def test_a_wait_for_the_output_tree_is_announced(repo):
    (repo / "out").mkdir()
    held = os.open(repo / "out", os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    command = ["helm-inlay", "build", "app", "-o", "out"]
    with subprocess.Popen(command, cwd=repo, stderr=subprocess.PIPE, text=True) as build:
        line = build.stderr.readline()
        os.close(held)
        assert build.wait() == 0
    assert line == f"helm-inlay: waiting for another process to unlock {repo.resolve()}/out\n"
