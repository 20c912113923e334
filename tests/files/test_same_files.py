"""Every reader gets the files that Git stores, and what Git keeps private stays so."""

import os
import subprocess

import pytest

from support.fixtures import live
from support.fleets import cluster_files, generator, owner
from support.harness import (
    LOCAL,
    commit,
    config_map,
    git,
    helm_values,
    manifest,
    release,
    run,
    secret,
    snapshot,
    write,
)

MARKER = "hunter2"
ROT13 = "tr A-Za-z N-ZA-Mn-za-m"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 4\n"
TEXT = {"file": "/shared/text", "format": "text", "targetPath": "text"}
LISTING = {"resources": ["release.yaml"], "transformers": ["inlay.yaml"]}


def app(*layers, **fields):
    return {
        "app/kustomization.yaml": {**LISTING, **fields},
        "app/release.yaml": release(),
        "app/inlay.yaml": helm_values(layers=list(layers)),
    }


def package(*layers):
    pipeline = {"mutators": [{"exec": "helm-inlay"}]}
    return {
        "app/Kptfile": manifest("kpt.dev/v1", "Kptfile", "p", None, pipeline=pipeline),
        "app/release.yaml": release(),
        "app/inlay.yaml": helm_values(annotations=LOCAL, layers=list(layers)),
    }


class Repository:
    """`app` is built alone or for a cluster. Files named `private*` go through a filter."""

    def __init__(self, folder, *, in_cluster):
        self.root, self.out, self.in_cluster = folder / "repository", folder / "out", in_cluster
        files = {".gitignore": "ignored*\n", ".gitattributes": "private* filter=crypt\n"}
        commit(self.root, files | (cluster_files(owner("app", "./app")) if in_cluster else {}))
        for step in ("clean", "smudge"):
            git(self.root, "config", f"filter.crypt.{step}", ROT13)

    def run(self, *arguments, **options):
        return run("helm-inlay", *arguments, cwd=self.root, **options)

    def build(self, *flags):
        return self.run("build", "--flux" if self.in_cluster else "app", *flags)

    def refuses_to_write(self, *fragments):
        result = self.build("-o", self.out).fails("--plain-secrets", *fragments)
        assert MARKER not in result.err and not self.out.exists()
        self.build("-o", self.out, "--plain-secrets").ok()


@pytest.fixture(params=[False, True], ids=["alone", "cluster"])
def repo(request, tmp_path):
    return Repository(tmp_path, in_cluster=request.param)


@pytest.fixture
def alone(tmp_path):
    return Repository(tmp_path, in_cluster=False)


@pytest.mark.parametrize(
    ("attributes", "encoding"),
    [("text eol=crlf", "utf-8"), ("ident", "utf-8"), ("working-tree-encoding=UTF-16", "utf-16")],
)
def test_layers_and_generators_get_what_git_stores(attributes, encoding, repo):
    files = app(TEXT, configMapGenerator=[{"name": "c", "files": ["../shared/text"]}])
    text = repo.root / "shared/text"
    write(repo.root, {"shared/.gitattributes": f"text {attributes}\n"})
    commit(repo.root, {**files, "shared/text": "$Id$\nold\n".encode(encoding)})
    text.unlink()
    git(repo.root, "checkout", "shared/text")
    assert text.read_bytes() != b"$Id$\nold\n"
    built = repo.build()
    assert built.values == built.find("ConfigMap")["data"] == {"text": "$Id$\nold\n"}
    repo.run("diff", "app").ok()

    text.write_bytes(text.read_bytes().decode(encoding).replace("old", "new").encode(encoding))
    edited = repo.build().values["text"]
    assert "\\r" not in repo.run("diff", "app", "-o", "json").fails().out
    commit(repo.root)
    show = ["git", "-C", repo.root, "cat-file", "blob", "HEAD:shared/text"]
    assert edited == subprocess.check_output(show).decode()


@pytest.mark.parametrize("host", [app, package])
def test_a_file_that_is_not_checked_out_is_not_absent(host, repo):
    layers = [{"file": f, "optional": True} for f in ("../shared/a.yaml", "/*/*.values")]
    files = {"shared/a.yaml": "a: 1", "shared/b.values": "b: 2", "app/ignored.values": "c: 3"}
    commit(repo.root, {**host(*layers), **files})
    git(repo.root, "sparse-checkout", "set", "app", "clusters")
    assert not (repo.root / "shared").exists()
    assert repo.build().values == {"a": 1, "b": 2, "c": 3}
    repo.run("diff", "app").ok()


def test_a_path_of_a_generated_artifact_gets_the_same_files(tmp_path):
    repo = Repository(tmp_path, in_cluster=True)
    made = generator("made", ("repo/app/", "app/"))
    objects = cluster_files(made, owner("app", "./app", ("ExternalArtifact", "made")))
    git(repo.root, "config", "core.autocrlf", "true")
    commit(repo.root, {**objects, **app({**TEXT, "optional": True}), "shared/text": "a\r\n"})
    assert repo.build().values == {"text": "a\n"}
    git(repo.root, "sparse-checkout", "set", "clusters")
    assert repo.build().values == {"text": "a\n"}


def test_a_lock_holds_nothing_of_an_ignored_file(alone, cluster):
    objects = {"net": live("main")["object"]}
    layer = {"file": "ignored.yaml", "valuesExpr": "{'a': self.a + objects.net.status.networkID}"}
    spec = helm_values(objects=objects, layers=[layer])
    commit(alone.root, {**app(), "app/inlay.yaml": spec, "app/ignored.yaml": f"a: {MARKER}"})
    alone.run("lock", "app", env=cluster.env).fails("Git ignores it", "secret: reveal")
    assert not (alone.root / "app/helm-inlay.lock.yaml").exists()


def test_a_partial_clone_downloads_only_what_is_read(alone, tmp_path):
    files = {"shared/text": "wanted", "other/big.yaml": "a: 1"}
    commit(alone.root, {**app(TEXT), **files})
    git(alone.root, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--sparse", "--filter=blob:none", alone.root.as_uri(), "clone")
    git(clone := tmp_path / "clone", "sparse-checkout", "set", "app")
    built = run("helm-inlay", "build", "app", cwd=clone, env={"GIT_NO_LAZY_FETCH": "0"})
    assert built.values == {"text": "wanted"}
    missing = git(clone, "rev-list", "--objects", "--missing=print", "HEAD")
    assert f"?{git(clone, 'rev-parse', 'HEAD:other/big.yaml')}" in missing


def test_a_base_that_is_not_checked_out_is_built(repo):
    base = {
        "base/kustomization.yaml": {"resources": ["c.yaml"]},
        "base/c.yaml": config_map("c", {}),
    }
    commit(repo.root, {**app(resources=["release.yaml", "../base"]), **base})
    git(repo.root, "sparse-checkout", "set", "app", "clusters")
    assert "ConfigMap" in repo.build().kinds


def test_a_submodule_that_is_not_checked_out_is_not_absent(repo):
    commit(repo.root, app({"file": "../lib/values.yaml", "optional": True}))
    (repo.root / "lib").mkdir()
    git(repo.root, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    repo.build().fails("the submodule lib is not checked out")


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read anything")
@pytest.mark.parametrize("file", ["closed/*.yaml", "*/v.yaml", "closed/v.yaml"])
def test_a_directory_that_cannot_be_listed_is_not_empty(file, tmp_path):
    write(tmp_path, {**app({"file": file, "optional": True}), "app/closed/v.yaml": "a: 1"})
    (tmp_path / "app/closed").chmod(0)
    try:
        run("helm-inlay", "build", tmp_path / "app").fails("Permission denied")
    finally:
        (tmp_path / "app/closed").chmod(0o700)


def test_a_lock_is_written_into_a_sparse_work_tree(repo, cluster):
    commit(repo.root, {**app(live("main")), "docs/a": ""})
    if repo.in_cluster:
        git(repo.root, "sparse-checkout", "set", "clusters")
        repo.run("lock", env=cluster.env).fails("git sparse-checkout add")
    git(repo.root, "sparse-checkout", "set", "app", "clusters")
    repo.run("lock", "app", env=cluster.env).ok()
    assert "net-0042" in (repo.root / "app/helm-inlay.lock.yaml").read_text()
    repo.run("lock", "app", "--check", env=cluster.env).ok()
    write(repo.root, {".git/info/exclude": "*.lock.yaml\n"})
    assert repo.build().values == {"id": "net-0042"}


@pytest.mark.parametrize(
    ("content", "remedy"), [(POINTER, "git lfs pull"), ("\0GITCRYPT\0abc", "git-crypt unlock")]
)
def test_a_stand_in_is_not_taken_for_the_content(content, remedy, repo):
    commit(repo.root, {**app({**TEXT, "optional": True}), "shared/text": content})
    repo.build().fails("shared/text", remedy)


def test_a_locked_repository_can_be_reviewed(repo):
    commit(repo.root, {**app({**TEXT, "secret": "emit"}), "shared/text": "\0GITCRYPT\0abc"})
    assert "(not read)" in repo.run("explain", "app").ok().out
    repo.run("diff", "app").ok()
    write(repo.root, {"shared/text": "\0GITCRYPT\0xyz"})
    assert "shared/text" in repo.run("diff", "app").fails().out


def test_a_file_in_git_lfs_is_read_and_is_no_secret(repo):
    pointer = write(repo.root.parent, {"pointer": POINTER}) / "pointer"
    git(repo.root, "config", "filter.lfs.clean", f"cat >/dev/null; cat {pointer}")
    commit(
        repo.root, {**app(TEXT), "shared/.gitattributes": "text filter=lfs", "shared/text": "real"}
    )
    assert repo.build().values == {"text": "real"}
    repo.build("-o", repo.out).ok()


@pytest.mark.parametrize("host", [app, package])
def test_a_filtered_file_is_a_secret_for_layers(host, repo):
    file = {"file": "/private.yaml"}
    commit(repo.root, {**host(file), "private.yaml": f"a: {MARKER}"})
    assert MARKER not in repo.build().fails("private.yaml is secret").err
    write(repo.root, host({**file, "secret": "emit"}))
    repo.refuses_to_write("private.yaml", "filter")
    write(repo.root, host({**file, "secret": "reveal"}))
    assert repo.build().values == {"a": MARKER}
    repo.build("-o", repo.out).ok()


def test_an_error_does_not_quote_a_filtered_file(repo):
    layer = {"file": "/private.yaml", "secret": "emit"}
    commit(repo.root, {**app(layer), "private.yaml": f"a: *{MARKER}"})
    assert MARKER not in repo.build().fails("private.yaml").err


def test_the_views_show_that_a_filtered_file_changed_but_not_how(repo):
    layer = {"file": "/private.yaml", "secret": "reveal"}
    commit(repo.root, {**app(layer), "private.yaml": f"a: {MARKER}-old"})
    repo.run("diff", "app").ok()
    write(repo.root, {"private.yaml": f"a: {MARKER}-new"})
    for result in (repo.run("explain", "app").ok(), repo.run("diff", "app").fails()):
        assert "private.yaml" in result.out and MARKER not in result.out + result.err
    assert f"{MARKER}-old -> {MARKER}-new" in repo.run("diff", "app", "--allow-reads").fails().out


def test_a_change_cannot_make_a_decrypted_file_public(repo):
    write(repo.root, {"private.yaml": f"a: {MARKER}"})
    os.utime(repo.root / "private.yaml", (1, 1))
    commit(repo.root)
    write(repo.root, {**app({"file": "/private.yaml"}), ".gitattributes": ""})
    assert MARKER not in repo.run("explain", "app").ok().out


def test_a_release_does_not_carry_an_ignored_file_to_disk(repo):
    commit(repo.root, {**app({"file": "ignored.yaml"}), "app/ignored.yaml": f"a: {MARKER}"})
    assert repo.build().values == {"a": MARKER}
    repo.refuses_to_write("ignored.yaml", "Git ignores it")


@pytest.mark.parametrize("name", ["ignored.yaml", "private.yaml"])
@pytest.mark.parametrize("route", ["patch", "list", "generator", "kpt", "beside SOPS"])
def test_nothing_that_a_private_input_may_have_reached_is_written(route, name, alone):
    item = config_map("c", {"k": MARKER})
    listed = app(resources=["release.yaml", name])
    files, content = {
        "patch": (
            app(patches=[{"path": name, "target": {"kind": "HelmRelease"}}]),
            f"- {{op: add, path: /spec/values, value: {{a: {MARKER}}}}}",
        ),
        "list": (listed, {"apiVersion": "v1", "kind": "List", "items": [item]}),
        "generator": (app(configMapGenerator=[{"name": "c", "files": [name]}]), MARKER),
        "kpt": (package(), item),
        "beside SOPS": (listed, [config_map("s", {"k": "ENC[AES256_GCM,data:eA==,iv:x]"}), item]),
    }[route]
    commit(alone.root, {**files, f"app/{name}": content})
    shown = alone.run("explain", "app")
    assert MARKER not in shown.out + shown.err
    alone.refuses_to_write(name)
    assert MARKER in str(snapshot(alone.out))


def test_a_cluster_gets_no_ignored_file_of_a_kpt_package(tmp_path):
    repo = Repository(tmp_path, in_cluster=True)
    commit(repo.root, {**package(), "app/ignored.yaml": secret("s", {"k": MARKER})})
    assert "Secret" not in repo.build().kinds
