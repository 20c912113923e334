"""`helm-inlay explain` and `helm-inlay diff`."""

import re

import pytest

from support.fixtures import live
from support.harness import commit, git, manifest, ref, release, run, secret, snapshot, write

MARKER = "hunter2"
SPEC = """\
apiVersion: helm-inlay.dev/v1
kind: HelmValues
metadata:
  name: values
  annotations:
    config.kubernetes.io/function: "exec: {path: helm-inlay}"
spec:
  layers:
  - file: values.yaml
  - values:
      literal: 1
  - {valuesExpr: values.file + 1, targetPath: expression}
  - patch:
    - {op: add, path: /patched, value: 1}
    - {op: remove, path: /removed}
  - {object: {kind: ConfigMap, name: plain}, valuesKey: more}
  - {object: {kind: ConfigMap, name: plain}, sourcePath: .metadata.name, targetPath: selected}
  - {file: values.yaml, sourcePath: .nested, targetPath: placed}
  - {object: {kind: Secret, name: s}, valuesKey: k, targetPath: emitted, secret: emit}
  - {object: {kind: Secret, name: s}, valuesKey: k, targetPath: referred}
"""
OBJECTS = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: app, namespace: apps}
spec:
  valuesFrom:
  - {kind: ConfigMap, name: generated}
  - {kind: ConfigMap, name: plain, valuesKey: set, targetPath: set}
  - {kind: Secret, name: s}
  values:
    own: mine
---
apiVersion: v1
kind: ConfigMap
metadata: {name: plain, namespace: apps}
data:
  set: "7"
  more: |
    # a comment
    object: 1
"""


@pytest.fixture
def app(tmp_path):
    listing = {
        "resources": ["objects.yaml", "secret.yaml"],
        "transformers": ["inlay.yaml"],
        "configMapGenerator": [{"name": "generated", "files": ["values.yaml=generated.yaml"]}],
    }
    files = {
        "kustomization.yaml": listing,
        "inlay.yaml": SPEC,
        "objects.yaml": OBJECTS,
        "secret.yaml": secret(
            "s", {"values.yaml": f"password: {MARKER}\n{MARKER}: 1", "k": MARKER}
        ),
        "generated.yaml": "generated: 1\nown: first\n",
        "values.yaml": "file: 1\nown: second\npassword: changeme\nremoved: 1\n"
        'nested:\n  deep: "${V}"\n',
    }
    commit(tmp_path, {f"app/{name}": content for name, content in files.items()})
    return tmp_path / "app"


def explain(*arguments, **options):
    return run("helm-inlay", "explain", *arguments, **options)


def rows(folder, **options):
    (trace,) = explain(folder, "-o", "json", **options).ok().json["releases"]
    return {row["path"]: row for row in trace["values"]}


def test_every_kind_of_layer_is_traced_to_its_line(app):
    assert {
        path: (row.get("value"), row["source"].removeprefix("app/"), row["inline"])
        for path, row in rows(app).items()
    } == {
        "generated": (1, "generated.yaml:1", True),
        "set": (7, "objects.yaml:16", True),
        "file": (1, "values.yaml:1", True),
        "own": ("mine", "objects.yaml:10", True),
        "nested.deep": ("${V}", "values.yaml:6", False),
        "literal": (1, "inlay.yaml:11", True),
        "expression": (2, "inlay.yaml:12", True),
        "patched": (1, "inlay.yaml:14", True),
        "object": (1, "objects.yaml:19", True),
        "selected": ("plain", "ConfigMap apps/plain at .metadata.name", True),
        "placed.deep": ("${V}", "values.yaml at .nested", False),
        "password": (None, "Secret s", False),
        "emitted": (None, "Secret apps/s", False),
        "referred": (None, "Secret s", False),
    }
    assert rows(app)["own"]["overrode"] == [
        {"value": "second", "source": "app/values.yaml:2"},
        {"value": "first", "source": "app/generated.yaml:2"},
    ]


def test_live_remote_and_generated_values_name_their_source(build, cluster, tmp_path):
    commit(tmp_path / "remote", {"v.yaml": "\nremote: 1"})
    source = manifest(
        "source.toolkit.fluxcd.io/v1",
        "GitRepository",
        "git",
        spec={"url": (tmp_path / "remote").as_uri(), "ref": {"branch": "main"}},
    )
    template = {
        "metadata": {"name": "made", "namespace": "apps"},
        "spec": {"values": {"own": 1}, "valuesFrom": [ref("site", optional=True)]},
    }
    layers = [
        live("main"),
        {"file": "v.yaml", "sourceRef": {"kind": "GitRepository", "name": "git"}},
    ]
    build([source], env=cluster.env, release=template, layers=layers).ok()
    got = rows(tmp_path, env=cluster.env)
    assert got["id"]["source"] == "live NetworkProvider apps/main at /status/networkID"
    assert (got["remote"]["source"], got["remote"]["unless"]) == (
        "GitRepository apps/git:v.yaml:2",
        ["ConfigMap site"],
    )
    assert (
        "own: 1"
        in (tmp_path / "inlay.yaml")
        .read_text()
        .splitlines()[int(got["own"]["source"].removeprefix("inlay.yaml:")) - 1]
    )


def test_a_release_and_a_path_narrow_it_down(app):
    lines = explain(app, "apps/app", "nested").ok().out.splitlines()
    assert lines[:3] == [
        "apps/app",
        '  nested.deep: "${V}"  app/values.yaml:6 (by reference)',
        "  Stays by reference:",
    ]
    explain(app, "ap").fails("did you mean 'app'?")


def test_a_suggested_path_can_be_typed_as_it_is_shown(build, tmp_path):
    build(layers=[{"values": {"labels": {"a.b": 1}}}]).ok()
    run("helm-inlay", "explain", tmp_path, "app", "labels.a.b").fails(r"'labels.a\.b'?")
    assert ": 1" in run("helm-inlay", "explain", tmp_path, "app", r"labels.a\.b").ok().out


def diff(*arguments, **options):
    return run("helm-inlay", "diff", *arguments, **options)


def test_diff_shows_each_changed_value_with_its_cause_and_exits_as_kubectl_does(app):
    write(app, {"generated.yaml": "# moved\nown: overridden anyway\ngenerated: 1\n"})
    assert diff(app).ok().out == ""
    write(
        app,
        {
            "generated.yaml": "new: a|`b`\n",
            "values.yaml": (app / "values.yaml").read_text().replace("file: 1", "file: 2"),
        },
    )
    before = snapshot(app), git(app, "status", "--porcelain")
    assert diff(app).fails().out.splitlines() == [
        "apps/app",
        "  ~ expression: 2 -> 3  app/inlay.yaml:12",
        "  ~ file: 1 -> 2  app/values.yaml:1",
        "  - generated: 1  was app/generated.yaml:1",
        "  + new: a|`b`  app/generated.yaml:1",
    ]
    assert (
        "| `new` |  | `` a\\|`b` `` | `app/generated.yaml:1` |"
        in diff(app, "-o", "markdown").fails().out
    )
    assert (snapshot(app), git(app, "status", "--porcelain")) == before
    commit(app.parent)
    diff(app).ok()
    assert (
        len(
            diff(".", "--against", "HEAD~", "-o", "json", cwd=app)
            .fails()
            .json["releases"][0]["values"]
        )
        == 4
    )
    diff(app, "--against", "gone").fails("not a revision", code=2)
    diff(write(app, {"values.yaml": "["})).fails("values.yaml:2", code=2)


def test_diff_tells_of_new_releases_and_new_references(tmp_path):
    commit(tmp_path)
    write(tmp_path / "app", {"r.yaml": release()})
    assert diff(tmp_path / "app", "--values").fails().out == "apps/app (added)\n"
    commit(tmp_path)
    write(tmp_path / "app", {"r.yaml": release(valuesFrom=[ref("s", "Secret")])})
    assert "+ (valuesFrom): [Secret s]" in diff(tmp_path / "app").fails().out


def test_neither_shows_a_secret(app):
    write(
        app,
        {
            "secret.yaml": secret(
                "s", {"values.yaml": f"file: {MARKER}-new\n{MARKER}-key: 1", "k": f"{MARKER}-new"}
            )
        },
    )
    write(app, {"inlay.yaml": re.sub(r".*valuesExpr.*\n", "", SPEC)})
    outputs = [explain(app, "-o", form).ok() for form in ("text", "json")] + [
        diff(app, "-o", form).fails() for form in ("text", "json", "markdown")
    ]
    for result in outputs:
        assert "(not read)" in result.out or '"unread": true' in result.out
        assert MARKER not in result.out + result.err
        assert "aHVudGVy" not in result.out
