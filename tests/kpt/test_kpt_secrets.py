"""An emitted Secret never lands in a file that Git would commit, also after an upgrade."""

import base64
import shutil
from pathlib import Path

import pytest

from helm_inlay.engine.options import Options
from helm_inlay.kpt.render import render
from support.harness import (
    DISABLED,
    LOCAL,
    commit,
    config_map,
    git,
    parse,
    ref,
    release,
    run,
    secret,
    snapshot,
    write,
)
from support.kpt import STAMP, Package

FILE = "apps_app.inlay-secret.yaml"
IGNORE = {".gitignore": "*.inlay-secret.yaml\n"}
PASSWORD = secret("source", {"password": "hunter2"}, annotations=LOCAL)
EMITTED = base64.b64encode(b"password: hunter2\n").decode()
EMIT = {
    "object": {"kind": "Secret", "name": "source"},
    "valuesKey": "password",
    "targetPath": "password",
    "secret": "emit",
}
(OLD,) = parse((Path(__file__).parents[1] / "data/kpt-0.1.0.yaml").read_text())


@pytest.fixture
def package(tmp_path):
    return Package(tmp_path / "shop", {"source.yaml": PASSWORD}, layers=[EMIT])


def holding(folder):
    return sorted(name for name, text in snapshot(folder).items() if EMITTED in text)


@pytest.mark.parametrize("has_git", [True, False])
def test_it_gets_a_file_of_its_own_and_only_if_git_ignores_that(package, has_git):
    if has_git:
        commit(package.folder)
    package.refuses(f"{FILE}, which Git does not ignore", "add `*.inlay-secret.yaml` to .gitignore")
    package.write(IGNORE)
    package.render()
    assert holding(package.folder) == [FILE]
    package.spec()
    package.render()
    assert holding(package.folder) == []


def test_a_tracked_file_is_not_ignored(package):
    commit(package.folder.parent, IGNORE)
    package.run().ok()
    git(package.folder, "add", "--force", FILE)
    package.refuses("git rm --cached")


def test_it_stops_where_git_cannot_be_asked(package, tmp_path):
    package.write(IGNORE)
    package.edit("exec: helm-inlay", f"exec: env PATH=none {shutil.which('helm-inlay')}", "Kptfile")
    package.refuses("git is not on PATH")
    run("kpt", "fn", "eval", package.folder, "--exec", "helm-inlay", cwd=tmp_path).fails(
        "the package's files are not visible", "name a Secret in valuesFrom"
    )
    assert holding(package.folder) == []


def test_our_own_commands_are_not_refused(package):
    rendering = render(str(package.folder), Options(), str(package.folder))
    assert [name for name, text in rendering.files.items() if EMITTED.encode() in text] == [FILE]
    assert run("helm-inlay", "build", package.folder).kinds == ["HelmRelease", "Secret"]
    assert holding(package.folder) == []


def test_ciphertext_stays_where_git_commits_it(tmp_path):
    text = "a: ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]\nsops: {version: 3.9.0}\n"
    files = {"s.yaml": text, ".krmignore": "s.yaml\n"}
    package = Package(tmp_path, files, layers=[{"file": "s.yaml", "secret": "emit"}])
    package.render()
    assert [item["kind"] for item in parse(package.text())] == ["HelmRelease", "Secret"]


def test_a_fresh_clone_gets_the_secrets_back_and_no_other_change(package, tmp_path):
    own = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata:\n  name: sub\n"
    own += "  namespace: apps\nspec:\n  values:\n    own: 1 # why\n"
    Package(package.folder / "sub", {"release.yaml": own, **IGNORE})
    package.write(IGNORE)
    package.render()
    commit(package.folder)
    git(tmp_path, "clone", "-q", package.folder, "clone")
    assert holding(tmp_path / "clone") == []
    alone = run("kpt", "fn", "render", "--allow-exec", tmp_path / "clone/sub").ok()
    assert "lacks what a parent package emits" in alone.err
    assert not list(tmp_path.glob("clone/sub/*secret*"))
    run("kpt", "fn", "render", "--allow-exec", tmp_path / "clone").ok()
    assert snapshot(tmp_path / "clone") == snapshot(package.folder)


def test_it_follows_its_release_and_outlives_a_checkout(package):
    commit(package.folder, IGNORE)
    package.run().ok()
    git(package.folder, "stash", "--include-untracked")
    package.render()
    package.write({"a/copy.yaml": package.text().replace("app # short", "copy")})
    package.edit("app # short", "new")
    package.render()
    assert holding(package.folder) == [
        "a/apps_copy.inlay-secret.yaml",
        "apps_new.inlay-secret.yaml",
    ]
    held = ref("copy-inlay", "Secret", valuesKey="source.yaml")
    assert parse(package.text("a/copy.yaml"))[0]["spec"]["valuesFrom"] == [held]


def test_a_secret_that_selectors_hide_is_not_written_twice(tmp_path):
    step = {"configPath": "inlay.yaml", "exclude": [{"name": "app-inlay"}]}
    package = Package(tmp_path, {"source.yaml": PASSWORD, **IGNORE}, step, layers=[EMIT])
    package.run().ok()
    package.refuses("Secret apps/app-inlay was not passed to the function")


def test_several_holders_may_be_new_in_one_file(tmp_path):
    files = {"release.yaml": release(valuesFrom=[ref("s", "Secret")], values={"a": "${VAR}"})}
    files["raw.yaml"] = config_map("raw", "c: ${RAW}", annotations={**LOCAL, **DISABLED})
    layers = [{"values": {"b": 1}}, {"object": {"kind": "ConfigMap", "name": "raw"}}]
    package = Package(tmp_path, files, layers=layers)
    package.render()
    names = [item["metadata"]["name"] for item in parse(package.text())]
    assert names == ["app", "app-inlay", "app-inlay-verbatim"]


def objects(files):
    """By kind and name, without stamps. The release with a `{}` is tested by itself."""
    found = {}
    for name, text in files.items():
        for item in parse(text) if name.endswith(".yaml") and "empty" not in name else ():
            annotations = item["metadata"].pop("annotations", {})
            annotations.pop(STAMP, None)
            found[item["kind"], item["metadata"]["name"]] = item, annotations
    return found


@pytest.fixture
def old(tmp_path):
    package = Package(tmp_path / "old")
    shutil.rmtree(package.folder)
    package.write(OLD["rendered"])
    return package


def test_a_package_that_the_first_release_rendered_opens_whole(old):
    old.refuses("apps_sub.inlay-secret.yaml, which Git does not ignore")
    commit(old.folder, IGNORE)
    assert "its Secret moved from emits.yaml" in old.run().ok().err
    assert objects(snapshot(old.folder)) == objects(OLD["rendered"])
    assert holding(old.folder) == ["apps_emits.inlay-secret.yaml", "sub/apps_sub.inlay-secret.yaml"]
    own, holder = parse(old.text("empty.yaml"))
    assert own["spec"]["values"] == {"a": 1, "b": {"c": 2, "d": 3}}
    assert list(holder["data"].values()) == ["resources: {}\n"]
    write(old.folder, OLD["change"])
    old.run().ok()
    assert objects(snapshot(old.folder)) == objects({**OLD["rendered"], **OLD["then"]})


def test_it_may_have_changed_since(old):
    old.write({**IGNORE, **OLD["change"], "shielded.yaml": release("other", values={"mine": 1})})
    old.edit("name: edited\n", "name: renamed\n", "edited.yaml")
    old.run().ok()
    assert old.values("shielded.yaml") == {"mine": 1}
    for name in ("edited.yaml", "lists.yaml", "sub/release.yaml"):
        assert old.values(name) == parse(OLD["then"][name])[0]["spec"]["values"]
    old.write({"lists.yaml": OLD["rendered"]["lists.yaml"]})
    old.refuses("release apps/lists", "restore both files from one commit")
