"""Which of a source's files a layer gets, and at which revision."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest

from helm_inlay.sources.flux import bucket
from helm_inlay.sources.http.reachable import ReachableServers
from support import servers
from support.flux_sources import layer, push, source
from support.harness import commit, git, helm_values, kustomize, release, run, write
from support.proxy import faulty

MAIN = {"branch": "main"}
VERIFY = {"secretRef": {"name": "keys"}}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("git")
    with servers.git_daemon(folder) as url:
        yield folder, url


@pytest.fixture
def repository(daemon, tmp_path):
    """An empty directory for a served repository, and its URL."""
    folder, url = daemon
    return folder / tmp_path.name, f"{url}/{tmp_path.name}"


def test_verify_allows_only_a_pinned_revision(fetch, repository):
    work, url = repository
    signed = commit(work, {"values.yaml": "at: signed"})
    commit(work, {"values.yaml": "at: unsigned"})
    of = source("GitRepository", url=url, ref=MAIN, verify=VERIFY)
    of["status"] = {"artifact": {"revision": f"main@sha1:{signed}"}}  # anyone can write a file
    fetch(of, optional=True).fails("`verify`", "ref.commit", "live: true")
    of["spec"]["ref"] = {**MAIN, "commit": signed}
    assert fetch(of).values == {"at": "signed"}


def test_a_live_source_with_verify_is_read_at_the_revision_in_its_status(
    inlay, cluster, repository, tmp_path
):
    work, url = repository
    signed = commit(work, {"values.yaml": "git: signed"})
    commit(work, {"values.yaml": "git: unsigned"})
    # The CRD allows only http and ssh, so Git's own rewriting leads to the served repository.
    address = "ssh://git@127.0.0.1/verified"
    write(tmp_path, {"gitconfig": f'[url "{url}"]\ninsteadOf = {address}\n'})
    env = {**cluster.env, "GIT_CONFIG_GLOBAL": tmp_path / "gitconfig"}
    with servers.registry(tmp_path) as host:
        digest = push(host, "values:latest", tmp_path / "a", {"values.yaml": "oci: signed"})
        push(host, "values:latest", tmp_path / "b", {"values.yaml": "oci: unsigned"})
        cosign = {"provider": "cosign"}
        sources = {
            f"main@sha1:{signed}": source(
                "GitRepository", "verified", url=address, ref=MAIN, verify=VERIFY
            ),
            f"latest@{digest}": source(
                "OCIRepository", "verified", url=f"oci://{host}/values", verify=cosign
            ),
        }
        cluster.apply(*sources.values())
        layers = [layer(of, optional=True) for of in sources.values()]
        for each in layers:
            each["sourceRef"]["live"] = True
        inlay(layers=layers, env=env).fails("has verified no revision")
        for revision, of in sources.items():
            artifact = {"revision": revision, "digest": digest, "path": "a", "url": "a"}
            status = {"artifact": {**artifact, "lastUpdateTime": "2025-01-01T00:00:00Z"}}
            patch = ["--subresource=status", "--type=merge", "-p", json.dumps({"status": status})]
            cluster.kubectl("patch", of["kind"], "verified", "-n", "apps", *patch)
        assert inlay(layers=layers, env=env).values == {"git": "signed", "oci": "signed"}
        of = sources[f"latest@{digest}"]
        inlay([release(), of], layers=[layer(of)]).fails("ref.digest")
        of["spec"]["ref"] = {"digest": digest}
        assert inlay([release(), of], layers=[layer(of)]).values == {"oci": "signed"}


def test_ignored_files_are_not_in_the_source(fetch, repository):
    work, url = repository
    files = {f"{name}.yaml": f"{name}: 1" for name in ("a", "b", "c", "d/e", "d/f")}
    commit(work, {**files, ".sourceignore": "a.yaml\nb.yaml\n", "d/.sourceignore": "/e.yaml"})
    of = source("GitRepository", url=url, ref=MAIN, ignore="!b.yaml\nc.yaml")
    assert fetch(of, "**/*.yaml").values == {"b": 1, "d/f": 1}
    fetch(of, "a.yaml").fails(".sourceignore leaves a.yaml out")
    assert fetch(of, "c.yaml", optional=True).values == {}
    sparse = source("GitRepository", url=url, ref=MAIN, sparseCheckout=["./d"])
    assert fetch(sparse, "**/*.yaml").values == {"d/f": 1}


def test_an_artifact_is_filtered_by_its_ignore_rules(fetch, tmp_path):
    with servers.registry(tmp_path) as host:
        push(host, "values:latest", tmp_path / "files", {"a.yaml": "a: 1", "b.yaml": "b: 1"})
        of = source("OCIRepository", url=f"oci://{host}/values", ignore="a.yaml")
        assert fetch(of, "*.yaml").values == {"b": 1}


def test_sources_that_differ_only_in_ignore_are_kept_apart(repository, tmp_path):
    work, url = repository
    commit(work, {"a.yaml": "a: 1", "b.yaml": "b: 1"})
    sources = [source("GitRepository", n, url=url, ref=MAIN, ignore=f"{n}.yaml") for n in "ab"]
    layers = [layer(of, "*.yaml", targetPath=of["metadata"]["name"]) for of in sources]
    files = {
        "kustomization.yaml": {"resources": ["all.yaml"], "transformers": ["inlay.yaml"]},
        "all.yaml": [release(), *sources],
        "inlay.yaml": helm_values(layers=layers),
    }
    assert kustomize(write(tmp_path, files)).values == {"a": {"b": 1}, "b": {"a": 1}}
    assert "the lock cannot tell the two apart" in run("helm-inlay", "lock", tmp_path).err
    assert not (tmp_path / "helm-inlay.lock.yaml").exists()


def test_a_submodule_is_read_at_its_pinned_commit_or_is_an_error(fetch, daemon, repository):
    (folder, base), (work, url) = daemon, repository
    commit(folder / "innermost", {"values.yaml": "innermost: 1"})
    commit(folder / "inner", {"values.yaml": "inner: pinned"})
    git(folder / "inner", "submodule", "add", f"{base}/innermost", "deep")
    commit(folder / "inner")
    commit(work, {"values.yaml": "outer: 1"})
    git(work, "remote", "add", "origin", url)
    git(work, "submodule", "add", "../inner", "vendor/inner")
    os.symlink("vendor/inner", work / "link")
    commit(work)
    commit(folder / "inner", {"values.yaml": "inner: later"})
    plain = source("GitRepository", url=url, ref=MAIN)
    recursive = source("GitRepository", url=url, ref=MAIN, recurseSubmodules=True)
    assert fetch(recursive, "vendor/**/values.yaml").values == {"inner": "pinned", "innermost": 1}
    assert fetch(recursive, "link/values.yaml").values == {"inner": "pinned"}
    assert fetch(recursive, "vendor/inner/gone.yaml", optional=True).values == {}
    for path in ("vendor/inner/values.yaml", "vendor/*/values.yaml", "link/values.yaml"):
        fetch(plain, path, optional=True).fails("vendor/inner is a submodule")

    git(work, "config", "-f", ".gitmodules", "submodule.vendor/inner.url", folder / "inner")
    commit(work)
    assert fetch(recursive).values == {"outer": 1}
    fetch(recursive, "link/values.yaml", optional=True).fails("submodule vendor/inner: its url")


def test_optional_hides_neither_an_include_nor_an_lfs_pointer(fetch, repository):
    work, url = repository
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"
    commit(work, {"values.yaml": "a: 1", "env/own/values.yaml": "b: 1", "big.txt": pointer})
    include = [
        {"repository": {"name": "shared"}},
        {"repository": {"name": "team"}, "toPath": "./env/team"},
    ]
    of = source("GitRepository", url=url, ref=MAIN, include=include)
    assert fetch(of, "*.yaml").values == {"a": 1}
    assert fetch(of, "env/gone.yaml", optional=True).values == {}
    fetch(of, "/shared/values.yaml", optional=True).fails("GitRepository shared")
    fetch(of, "env/*/values.yaml", optional=True).fails("GitRepository team")
    fetch(of, "big.txt", optional=True, format="text", targetPath="t").fails("Git LFS pointer")


def test_a_damaged_cache_is_fetched_again(fetch, repository, tmp_path):
    work, url = repository
    of = source("GitRepository", url=url, ref={"commit": commit(work, {"values.yaml": "a: 1"})})
    assert fetch(of).values == {"a": 1}
    (file,) = (tmp_path / "cache").rglob("values.yaml")
    for damage in (
        file.unlink,
        lambda: file.write_text(""),
        lambda: file.write_text("a: 2"),
        lambda: (file.parents[1] / "seal.json").write_text("{"),
    ):
        damage()
        assert fetch(of, optional=True).values == {"a": 1}
    os.utime(file, (0, 0))  # as after restoring it in CI
    work.rename(tmp_path / "gone")
    assert fetch(of).values == {"a": 1}


def test_a_range_picks_the_git_tag_that_flux_does(fetch, repository, monkeypatch):
    work, url = repository
    days = {"1.0.0+build.1": 3, "1.0.0+build.2": 2, "1.0.0+build.0": 1, "1.1.0_test": 4}
    days |= {"2024.12.15": 6, "2025.02.03": 5, "3.0.0": 7, "v3.0.0": 7}
    for tag, day in days.items():
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2025-01-0{day}T00:00:00Z")
        commit(work, {"values.yaml": f"at: v{tag}"})
        git(work, "tag", "-a", "-m", tag, tag)

    def picked(text):
        return fetch(source("GitRepository", url=url, ref={"semver": text}))

    assert picked("1.x").values == {"at": "v1.0.0+build.1"}
    assert picked(">=2024.0.0").values == picked("~0.0.0").values == {"at": "v2025.02.03"}
    picked("3.x").fails("Flux may take either")


@pytest.mark.parametrize("how", ["ctrl-c", "ctrl-c in a thread", "kill"])
def test_no_git_process_outlives_us(how):
    """Git's helper holds the connection, which therefore closes only when it is gone."""
    asked, closed = threading.Event(), threading.Event()

    def hold(handler):
        asked.set()
        handler.rfile.read()
        closed.set()
        return True

    call = "git('ls-remote', sys.argv[1], timeout=100)"
    if "thread" in how:
        call = f"ThreadPoolExecutor().submit(lambda: {call}).result()"
    script = (
        "import signal, sys; from concurrent.futures import ThreadPoolExecutor; "
        "from helm_inlay.files.git import git; "
        f"signal.signal(signal.SIGINT, signal.default_int_handler); {call}"
    )
    with faulty(None, hold) as url:
        command = [sys.executable, "-c", script, url]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as child:
            assert asked.wait(30)
            child.kill() if how == "kill" else os.killpg(child.pid, signal.SIGINT)
            assert closed.wait(30)


@pytest.mark.parametrize(
    ("endpoint", "region", "host"),
    [
        ("s3.amazonaws.com", "eu-central-1", "values.s3.eu-central-1.amazonaws.com"),
        ("s3.eu-west-2.amazonaws.com", None, "values.s3.eu-west-2.amazonaws.com"),
        ("s3.example.com", "eu-central-1", "s3.example.com"),
    ],
)
def test_amazons_endpoint_stands_for_the_regional_one(endpoint, region, host, monkeypatch):
    """Nothing is sent: the client's transport is replaced."""

    class StoppedError(BaseException):
        pass

    def stop(_, request):
        raise StoppedError(request.url)

    monkeypatch.setattr("botocore.httpsession.URLLib3Session.send", stop)
    with pytest.raises(StoppedError, match=f"^https://{host}/"):
        bucket.resolve(
            {"endpoint": endpoint, "region": region, "bucketName": "values"}, ReachableServers()
        )
