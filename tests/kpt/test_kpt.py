"""Rendering in place."""

import difflib

import pytest

from support.harness import (
    LOCAL,
    config_map,
    helm_values,
    parse,
    ref,
    release,
    run,
    secret,
    snapshot,
    write,
)
from support.kpt import RELEASE, STAMP, Package


def changed_lines(before, after):
    lines = difflib.ndiff(before.splitlines(), after.splitlines())
    return [line for line in lines if line[0] in "+-" and STAMP not in line]


@pytest.fixture
def package(tmp_path):
    return Package(
        tmp_path / "shop", {"v.values": "a: 1\nb: {c: 2, d: 3}\n"}, layers=[{"file": "v.values"}]
    )


def test_only_the_lines_of_changed_values_change(package):
    package.render()
    assert changed_lines(RELEASE, package.text()) == [
        "+   annotations:",
        "+     a: 1",
        "+     b:",
        "+       c: 2",
        "+       d: 3",
    ]
    before = package.text()
    package.edit("c: 2", "c: 5", "v.values")
    package.render()
    assert changed_lines(before, package.text()) == ["-       c: 2", "+       c: 5"]


def test_a_key_a_layer_or_a_spec_that_is_gone_takes_its_values(package):
    package.spec(layers=[{"file": "v.values"}, {"values": {"z": 1}, "targetPath": "flow.added"}])
    assert package.render()["flow"]["added"] == {"z": 1}
    package.edit(", d: 3", "", "v.values")
    assert package.render()["b"] == {"c": 2}
    package.spec(layers=[{"file": "v.values"}])
    assert "added" not in package.render()["flow"]
    package.edit("    configPath: inlay.yaml\n", "", "Kptfile")
    (package.folder / "inlay.yaml").unlink()
    package.render()
    assert package.text() == RELEASE
    assert not list(package.folder.glob("*.inlay.yaml"))


def test_a_value_may_change_its_type(package):
    for text in ("a: [1]", "a: {b: 1}", "a: 1"):
        package.write({"v.values": text})
        package.run().ok()
        assert package.values()["a"] == parse(text)[0]["a"]


def test_a_hand_edit_and_its_comment_survive_until_it_is_taken_back(package):
    package.spec(layers=[{"file": "v.values"}, {"valuesExpr": "'set'", "targetPath": "set"}])
    package.render()
    package.edit("a: 1\n", "a: 9 # by hand\n")
    package.edit("set: set", "set: mine")
    package.edit("      d: 3\n", "")
    package.write({"v.values": "a: 2\nb: {c: 4, d: 5}\n"})
    values = package.render()
    assert (values["a"], values["set"], values["b"]) == (9, "mine", {"c": 4})
    assert "a: 9 # by hand" in package.text()
    package.edit("    a: 9 # by hand\n", "")
    assert package.render()["a"] == 2


def test_an_own_value_that_a_layer_overrode_comes_back(package):
    package.spec(layers=[{"valuesExpr": "'layer'", "targetPath": "zeta.quoted"}])
    values = package.render()
    assert (values["zeta"]["quoted"], values["alpha"]["quoted"]) == ("layer", "single")
    package.spec()
    assert package.render() == parse(RELEASE)[0]["spec"]["values"]
    assert "quoted: 'single' # why" in package.text()


def test_a_release_that_is_put_back_as_it_was_starts_afresh(package):
    rendered = package.render()
    package.write({"release.yaml": RELEASE})
    assert package.render() == rendered


def test_a_renamed_release_keeps_its_record(package):
    package.render()
    package.edit("name: app", "name: renamed")
    package.write({"v.values": "a: 2\n"})
    assert "b" not in package.render()


def test_consumed_entries_move_to_the_record_where_they_can_be_edited(tmp_path):
    own = release(valuesFrom=[ref("v"), ref("s", "Secret")], valuesFiles=["v.values"])
    objects = [
        config_map("v", "a: 1", annotations=LOCAL),
        config_map("w", "a: 2", annotations=LOCAL),
        secret("s", "z: 1"),
    ]
    package = Package(tmp_path, {"release.yaml": own, "objects.yaml": objects, "v.values": "b: 1"})
    assert package.render() == {"a": 1, "b": 1}
    assert parse(package.text())[0]["spec"]["valuesFrom"] == [ref("s", "Secret")]
    package.edit("name: v\n", "name: w\n", "apps_app.inlay.yaml")
    assert package.render() == {"a": 2, "b": 1}
    package.edit("valuesFiles", "valueFiles", "apps_app.inlay.yaml")
    package.run().fails("apps_app.inlay.yaml:", "did you mean 'valuesFiles'")


def test_a_secret_added_by_hand_beats_what_was_inlaid(package):
    package.render()
    package.edit("  interval:", "  valuesFrom:\n  - {kind: Secret, name: s}\n  interval:")
    assert "a" not in package.render()
    own, holder = parse(package.text())
    assert own["spec"]["valuesFrom"] == [
        ref("app-inlay", valuesKey="v-values.yaml"),
        ref("s", "Secret"),
    ]
    assert parse(holder["data"]["v-values.yaml"]) == [{"a": 1, "b": {"c": 2, "d": 3}}]
    package.write({"release.yaml": package.text().replace("name: s}", "name: s, targetPath: z}")})
    assert package.render()["a"] == 1
    assert len(parse(package.text())) == 1


def test_a_generated_release_is_replaced_and_not_doubled(tmp_path):
    def template(interval):
        return {
            "metadata": {"name": "${{ each.metadata.name }}-x"},
            "spec": {"interval": interval, "values": {"own": interval}},
        }

    each = {"kind": "ConfigMap"}
    package = Package(
        tmp_path,
        {"maps.yaml": [config_map("a", ""), config_map("b", "")]},
        forEach=each,
        release=template("1h"),
        layers=[{"values": {"a": 1}}],
    )
    package.render()
    package.edit("spec:\n", "spec:\n  suspend: true # by hand\n", "a-x.release.yaml")
    package.spec(forEach=each, release=template("2h"))
    package.write({"maps.yaml": config_map("a", "")})
    package.render()
    assert [d["spec"] for d in parse(package.text("a-x.release.yaml"))] == [
        {"suspend": True, "interval": "2h", "values": {"own": "2h"}}
    ]
    assert not list(tmp_path.glob("b-x*"))
    package.spec()
    package.render()
    assert not list(tmp_path.glob("a-x*"))


def test_a_failed_render_changes_no_file(package):
    package.render()
    package.write({"v.values": "a: [\n"})
    before = snapshot(package.folder)
    package.run().fails("v.values:2")
    assert snapshot(package.folder) == before


def test_subpackages_keep_their_own_files_and_variables_below_their_parents_layers(tmp_path):
    parent = Package(
        tmp_path, {"v.values": "b: parent\nc: parent\n"}, layers=[{"file": "v.values"}]
    )
    subs = {}
    for name in ("one", "two"):
        files = {"release.yaml": release(name), f"{name}.values": f"a: {name}\nb: {name}\n"}
        subs[name] = Package(
            tmp_path / name,
            files,
            {"configMap": {"env": name}},
            layers=[{"file": "${{ vars.env }}.values"}],
        )
    assert "a" not in parent.render()
    assert [sub.values() for sub in subs.values()] == [
        {"a": name, "b": "parent", "c": "parent"} for name in subs
    ]
    subs["one"].edit("c: parent", "c: parent # noted")
    whole = snapshot(tmp_path)
    for package in (subs["one"], parent):
        package.render()
        assert snapshot(tmp_path) == whole


def test_selectors_that_hide_the_record_are_an_error(tmp_path):
    step = {"configPath": "inlay.yaml", "selectors": [{"kind": "HelmRelease"}]}
    package = Package(tmp_path, step=step, layers=[{"values": {"a": 1}}])
    package.run().ok()
    package.run().fails("this record was not passed to the function")


def test_a_spec_in_the_package_is_kept_from_the_cluster(tmp_path):
    package = Package(
        tmp_path, {"more.yaml": helm_values("more", None, layers=[{"values": {"a": 1}}])}
    )
    assert package.render()["a"] == 1
    assert parse(package.text("more.yaml"))[0]["metadata"]["annotations"] == LOCAL


def test_eval_needs_to_see_the_package_and_takes_variables(package, tmp_path):
    package.spec(layers=[{"file": "${{ vars.name }}.values", "optional": True}])
    command = ["kpt", "fn", "eval", package.folder, "--exec", "helm-inlay", "--", "name=v"]
    run(*command, cwd=write(tmp_path, {"v.values": "a: wrong"})).fails("files are not visible")
    for options in (
        {"cwd": package.folder},
        {"cwd": "/", "env": {"HELM_INLAY_ROOT": package.folder}},
    ):
        run(*command, **options).ok()
        assert package.values()["a"] == 1


def test_a_record_of_format_one_opens_whole(tmp_path):
    record = """\
apiVersion: helm-inlay.dev/v1
kind: HelmValuesRecord
metadata: {name: app, namespace: apps, annotations: {config.kubernetes.io/local-config: "true"}}
version: 1
file: release.yaml
valuesFiles: [v.values]
values: {edited: mine}
edited: [[edited]]
removed: [[removed]]
inlaid:
  values: {edited: mine, old: 1}
"""
    files = {
        "release.yaml": release(values={"edited": "mine", "old": 1}),
        "r.yaml": record,
        "v.values": "{new: 1, removed: 1}",
    }
    package = Package(tmp_path, files, layers=[{"valuesExpr": "1", "targetPath": "edited"}])
    assert package.render() == {"edited": "mine", "new": 1}
    package.edit("version: 1", "version: 2", "r.yaml")
    package.run().fails("r.yaml", "upgrade helm-inlay")


def test_a_subpackages_config_applies_last_in_its_parents_run_too(tmp_path):
    parent = Package(tmp_path)
    later = helm_values("later", LOCAL, layers=[{"values": {"a": "item"}}])
    files = {"release.yaml": release("sub"), "later.yaml": later}
    sub = Package(tmp_path / "sub", files, layers=[{"values": {"a": "config"}}])
    parent.render()
    assert sub.values() == {"a": "config"}
    assert "a: config" in run("helm-inlay", "explain", tmp_path, "sub").ok().out


def test_kustomize_fn_run_gives_each_spec_its_own_directory(tmp_path):
    for name in ("one", "two"):
        spec = helm_values(name, layers=[{"file": "v.values"}])
        place = "functions/inlay.yaml" if name == "two" else "inlay.yaml"
        write(
            tmp_path / name, {"release.yaml": release(name), place: spec, "v.values": f"a: {name}"}
        )
    write(tmp_path, {"inlay.yaml": helm_values("top", layers=[{"values": {"b": "top"}}])})
    run("kustomize", "fn", "run", ".", "--enable-exec", cwd=tmp_path).ok()
    for name in ("one", "two"):
        (own,) = parse((tmp_path / name / "release.yaml").read_text())
        assert own["spec"]["values"] == {"a": name, "b": "top"}
