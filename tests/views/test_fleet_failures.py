"""One failure does not hide the rest, and nothing that changes a value goes unseen."""

import select
import socket

import pytest

from support.fleets import LAB, Fleet, app, cluster_files, git_source, owner, variables
from support.harness import commit, config_map, helm_values, ref, release, run, to_yaml

BROKEN = to_yaml(release("web", values={"a": 1})) + "    list: [1, 2\n"


@pytest.fixture
def fleet(tmp_path):
    files = {"apps/web/release.yaml": release("web", values={"a": 1})}
    return Fleet(tmp_path).commit(cluster_files(owner("shop"), owner("web")), app("shop"), files)


def command(fleet, *words):
    return run("helm-inlay", *words, "-o", "json", cwd=fleet.root)


def changes(fleet, code):
    result = command(fleet, "diff")
    assert result.code == code, result.err
    return {each["release"]: each["change"] for each in result.json["releases"]}


def test_explain_answers_for_what_builds_and_names_what_does_not(fleet):
    result = command(fleet.commit({"apps/web/release.yaml": BROKEN}), "explain")
    result.fails("apps/web/release.yaml:", "bad YAML")
    assert [each["name"] for each in result.json["releases"]] == ["shop"]
    assert len(result.json["coverage"]["errors"]) == 1


def test_a_release_that_fails_does_not_hide_the_others_of_its_path(fleet):
    bad = [release("bad", valuesFrom=[ref("bad", valuesKey="gone")]), config_map("bad", "a: 1")]
    fleet.commit({"apps/web/bad.yaml": bad})
    result = command(fleet, "explain").fails("release apps/bad")
    assert [each["name"] for each in result.json["releases"]] == ["shop", "web"]
    command(fleet, "explain", ".", "web").ok()
    (fleet.root / "apps/web/release.yaml").unlink()
    assert changes(fleet, 1) == {"apps/web": "removed"}


def test_a_release_that_a_change_breaks_is_an_error_and_not_a_removal(fleet):
    fleet.write({"apps/web/release.yaml": BROKEN, "apps/shop/values.txt": "a: 2"})
    assert changes(fleet, 2) == {"apps/shop": "changed"}
    assert "This does not build" in run("helm-inlay", "diff", "-o", "markdown", cwd=fleet.root).out


def test_a_path_without_releases_that_a_change_breaks_is_an_error(fleet):
    fleet.commit({"apps/web/release.yaml": config_map("plain", "")})
    fleet.write({"apps/web/again.yaml": config_map("plain", "")})
    assert changes(fleet, 2) == {}


def test_what_was_broken_before_fails_no_review_and_neither_does_its_repair(fleet):
    fleet.commit({"apps/web/release.yaml": BROKEN})
    assert changes(fleet, 0) == {}
    assert "at both revisions" in command(fleet, "diff").err
    fleet.write({"apps/shop/values.txt": "a: 2", "apps/web/release.yaml": f"# moved\n{BROKEN}"})
    assert changes(fleet, 1) == {"apps/shop": "changed"}
    fleet.commit().write({"apps/web/release.yaml": release("web")})
    assert changes(fleet, 1) == {"apps/web": "repaired"}


def test_a_broken_parent_removes_none_of_its_releases(fleet):
    fleet.write({f"{LAB}/more.yaml": "kind: [\n"})
    assert "removed" not in command(fleet, "diff").fails("more.yaml", code=2).out


def test_values_in_a_path_that_breaks_do_not_show_as_changed(fleet):
    user = release("web", valuesFrom=[ref("shared")])
    shared = {"apps/shop/shared.yaml": config_map("shared", "a: 1")}
    fleet.commit(app("shop", resources=["release.yaml", "shared.yaml"]), shared)
    fleet.commit({"apps/web/release.yaml": user}).write({"apps/shop/shared.yaml": "a: [\n"})
    assert command(fleet, "diff", "apps/web").fails("shared.yaml", code=2).out.count("old") == 0


def web(values):
    return to_yaml(release("web")) + f"  values:\n    {values}\n"


def with_variable(values):
    cluster = cluster_files(owner("web", postBuild=variables(A="one")))
    return {**cluster, "apps/web/release.yaml": web(values)}, f"{LAB}/apps.yaml"


def in_list(kind):
    items = {"apiVersion": "v1", "kind": kind, "items": [release("web", values={"a": "one"})]}
    return {"apps/web/release.yaml": items}, "apps/web/release.yaml"


DECLARED_TWICE = {
    "apps/web/release.yaml": web("a: one"),
    "apps/other/release.yaml": web("a: 1"),
    f"{LAB}/apps.yaml": [owner("web"), owner("parent")],
    "apps/parent/web.yaml": owner("web", "./apps/other"),
}
REPLACED_FILE = {
    "apps/web/prod.txt": "z: one",
    "apps/web/spec.yaml": helm_values("spec", layers=[{"file": "later"}]),
    "apps/web/run.yaml": helm_values("run"),
    "apps/web/kustomization.yaml": """
resources: [release.yaml, spec.yaml]
transformers: [run.yaml]
configMapGenerator: [{name: env, literals: [file=prod.txt]}]
replacements:
- source: {kind: ConfigMap, fieldPath: data.file}
  targets: [{select: {kind: HelmValues}, fieldPaths: [spec.layers.0.file]}]
""",
}


@pytest.mark.parametrize(
    ("files", "edited"),
    [
        with_variable('a: "${Z:=$${A}}"'),
        with_variable('a: "text $\\\n      {A}"'),
        with_variable('a: "\\x24{A}"'),
        in_list("List"),
        in_list("ResourceList"),
        (DECLARED_TWICE, "apps/web/release.yaml"),
        (REPLACED_FILE, "apps/web/prod.txt"),
        ({"apps/web/release.yaml": web('a: [--one=:, "\\\'"]')}, "apps/web/release.yaml"),
    ],
)
def test_a_change_that_the_text_does_not_plainly_show_is_seen(files, edited, fleet):
    file = fleet.commit(files).root / edited
    file.write_text(file.read_text().replace(" one", " two").replace("-one", "-two"))
    assert changes(fleet, 1) == {"apps/web": "changed"}


def test_a_release_in_a_list_has_its_lines_and_its_short_forms(fleet):
    listed = release("web", values={"a": 1}, valuesFiles=["values.txt"])
    text = to_yaml({"apiVersion": "v1", "kind": "List", "items": [listed]})
    fleet.commit({"apps/web/release.yaml": text, "apps/web/values.txt": "b: 2"})
    (shown,) = command(fleet, "explain", ".", "web").ok().json["releases"]
    line = text.split("\n").index('      "a": 1') + 1
    assert {row["path"]: row["source"] for row in shown["values"]} == {
        "a": f"apps/web/release.yaml:{line}",
        "b": "apps/web/values.txt:1",
    }


def test_lock_goes_on_after_a_path_that_fails(fleet, tmp_path):
    source = tmp_path / "source"
    commit(source, {"values.yaml": "b: 2"})
    layer = {"file": "values.yaml", "sourceRef": ref("other", "GitRepository")}
    other = git_source("other", f"file://{source}")
    other["metadata"]["namespace"] = "apps"
    files = app("shop", resources=["release.yaml", "source.yaml"], transformers=["inlay.yaml"])
    files |= {"apps/shop/source.yaml": other, "apps/shop/inlay.yaml": helm_values(layers=[layer])}
    fleet.commit(files, {"apps/web/release.yaml": BROKEN})
    run("helm-inlay", "lock", cwd=fleet.root).fails("apps/web/release.yaml")
    assert "b: 2" in (fleet.root / "apps/shop/helm-inlay.lock.yaml").read_text()
    run("helm-inlay", "lock", "--check", cwd=fleet.root).fails("bad YAML", code=2)


def test_a_kustomization_that_also_applies_itself_has_its_releases_once(fleet):
    fleet.commit({"apps/web/own.yaml": owner("web", timeout="9m")})
    assert command(fleet, "explain").ok().json["coverage"]["releases"] == 2


@pytest.mark.parametrize(
    "listing",
    [
        {"configMapGenerator": [{"name": "d", "files": ["d.json=URL"]}]},
        {"configMapGenerator": [{"name": "d", "envs": ["URL"]}]},
        {"patches": [{"path": "URL"}]},
        {"openapi": {"path": "URL"}},
        {"transformers": ["{apiVersion: builtin, kind: PatchTransformer, path: 'URL'}"]},
    ],
)
def test_a_view_fetches_no_url_that_a_kustomization_names(listing, fleet):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/file"
        text = to_yaml({"resources": ["release.yaml"], **listing}).replace("URL", url)
        result = command(fleet.commit({"apps/web/kustomization.yaml": text}), "explain").ok()
        assert not select.select([server], [], [], 0)[0]
    assert url in result.err
    assert len(result.json["releases"]) == (1 if {"transformers", "openapi"} & {*listing} else 2)


def test_an_object_in_which_flux_cannot_substitute_fails_its_path(fleet):
    fleet.commit(cluster_files(owner("shop"), owner("web", postBuild=variables(A="b"))))
    fleet.write({"apps/web/other.yaml": config_map("other", "a: ${oops")})
    command(fleet, "diff").fails("apps/web/other.yaml", "cannot substitute", code=2)


def test_a_config_map_that_two_paths_apply_differently_is_named_and_not_inlined(fleet):
    user = [release("web", valuesFrom=[ref("shared")]), config_map("shared", "a: 1")]
    rival = {"apps/rival/it.yaml": config_map("shared", "a: 2")}
    fleet.commit(
        cluster_files(owner("web"), owner("rival")), rival, {"apps/web/release.yaml": user}
    )
    assert "both apply ConfigMap apps/shared" in command(fleet, "explain").ok().err
    assert "flux-system/web is left for Flux" in fleet.build().ok().err


def test_the_tree_has_what_other_sources_and_charts_take_from_this_repository(fleet):
    include = [{"repository": {"name": "flux-system"}, "fromPath": "shared"}]
    source = ref("flux-system", "GitRepository", namespace="flux-system")
    user = release("web", chartRef=None, chart={"spec": {"chart": "chart", "sourceRef": source}})
    files = {
        "apps/web/release.yaml": [
            user,
            git_source("other", "https://example.com/b", include=include),
        ],
        "chart/Chart.yaml": {"dependencies": [{"name": "lib", "repository": "file://../my lib"}]},
        "my lib/Chart.yaml": {"name": "lib"},
        "shared/file.txt": "text",
    }
    fleet.commit(files).build().ok()
    assert (fleet.out / "my lib/Chart.yaml").exists() and (fleet.out / "shared/file.txt").exists()


def test_the_variables_of_a_kustomization_that_the_cluster_owns_are_in_doubt(fleet):
    owned = owner("web", postBuild=variables(A="seed"))
    owned["metadata"]["annotations"] = {"kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"}
    fleet.commit(cluster_files(owned), {"apps/web/release.yaml": web("a: ${A}")})
    (shown,) = command(fleet, "explain").ok().json["releases"]
    assert "the cluster's own" in shown["values"][0]["variables"][0]["doubt"]
