"""Files, literal values, targets and the order of the stack."""

import os
from pathlib import Path

import pytest

from support.harness import (
    commit,
    config_map,
    helm_values,
    manifest,
    parse,
    ref,
    release,
    resource_list,
    run,
    write,
)

CASES = parse((Path(__file__).parents[1] / "data/reported-cases.yaml").read_text())[0]


def held(result):
    """What the release gets from the ConfigMap for values that stay by reference."""
    refs = [entry for entry in result.spec().get("valuesFrom", []) if entry["name"] == "app-inlay"]
    texts = [result.find("ConfigMap", "app-inlay")["data"][entry["valuesKey"]] for entry in refs]
    return {key: value for text in texts for key, value in parse(text)[0].items()}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_reported_case_holds(case, build):
    items = [release(**case.get("release", {})), *case.get("resources", [])]
    result = build(
        items,
        files=case.get("files"),
        kustomization=case.get("kustomization"),
        **case.get("spec", {}),
    )
    if "error" in case:
        result.fails(case["error"])
        return
    assert result.values == case["values"]
    assert result.kinds == case.get("kinds", result.kinds)
    assert held(result) == case.get("byReference", {})


def test_the_default_order_is_references_layers_own_values_then_target_paths(inlay):
    keys = "abcde"
    items = [
        release(valuesFrom=[ref("v")], values=dict.fromkeys(keys[3:], "own")),
        config_map("v", str(dict.fromkeys(keys[1:], "ref"))),
    ]
    layers = [
        {"valuesExpr": "'set'", "targetPath": "e"},
        {"values": dict.fromkeys(keys[2:], "layer")},
        {"values": dict.fromkeys(keys, "low"), "priority": -1},
    ]
    assert inlay(items, layers=layers).values == {
        "a": "low",
        "b": "ref",
        "c": "layer",
        "d": "own",
        "e": "set",
    }


def test_own_values_are_last_among_equals(inlay):
    layers = [{"values": {"a": 1}, "priority": 1}, {"values": {"b": 2}, "priority": 2}]
    assert inlay([release(values={"a": 0, "b": 0})], layers=layers).values == {"a": 0, "b": 2}


def test_items_apply_in_order_then_the_config_and_one_that_is_both_counts_once(inlay):
    def spec(name):
        return helm_values(
            name, vars={"who": name}, layers=[{"values": {"seen": [name]}, "appendLists": ["seen"]}]
        )

    who = helm_values("who", layers=[{"valuesExpr": "vars.who", "targetPath": "who"}])
    result = inlay(
        [release(), spec("config"), who, spec("one"), spec("two")], config=spec("config")
    )
    assert (result.values, result.kinds) == (
        {"seen": ["one", "two", "config"], "who": "config"},
        ["HelmRelease"],
    )


def test_a_config_map_as_config_is_variables(inlay):
    spec = helm_values(layers=[{"valuesExpr": "vars.env", "targetPath": "env"}])
    assert inlay([release(), spec], config=config_map("input", {"env": "prod"})).values == {
        "env": "prod"
    }


@pytest.mark.parametrize(
    ("target", "wanted"),
    [
        ({"name": "web"}, ["web"]),
        ({"name": "web.*"}, ["web", "web-2"]),
        ({"namespace": "data"}, ["db"]),
        ({"labelSelector": "tier=front"}, ["web"]),
        ({"labelSelector": "tier in (front, back), tier!=back"}, ["web"]),
        ({"labelSelector": "!tier"}, ["web-2"]),
        ({"annotationSelector": "team"}, ["db"]),
    ],
)
def test_a_target_selects_as_a_patch_target_does(target, wanted, build):
    items = [
        release("web", labels={"tier": "front"}),
        release("web-2"),
        release("db", "data", labels={"tier": "back"}, annotations={"team": "x"}),
    ]
    patch = {"target": target, "patch": "- {op: add, path: /spec/suspend, value: true}"}
    result = build(
        items,
        kustomization={"namePrefix": "p-", "patches": [patch]},
        target=target,
        layers=[{"values": {"a": 1}}],
    )
    for field in ("values", "suspend"):
        assert (
            sorted(i["metadata"]["name"][2:] for i in result.items if field in i["spec"]) == wanted
        )


def test_a_url_is_not_taken_for_an_absent_file(inlay):
    inlay(layers=[{"file": "https://example.com/v.yaml", "optional": True}]).fails("not a URL")


@pytest.mark.parametrize("pattern", ["{a,b}.yaml", "*.{yaml,yml}"])
def test_a_shells_braces_are_not_taken_for_an_absent_file(pattern, inlay):
    layers = [{"file": pattern, "optional": True}]
    inlay(files={"a.yaml": "a: 1"}, layers=layers).fails("a layer for each")
    assert inlay(files={pattern: "b: 1"}, layers=layers).values == {"b": 1}


def test_a_target_is_an_re2_expression_and_so_cannot_backtrack(inlay):
    inlay([release("a" * 60)], target={"name": "(a+)+b"}).fails("matches no HelmRelease")
    inlay(target={"name": "(?=a)app"}).fails("is not a regular expression")
    assert inlay(target={"name": "[[:alpha:]]+"}, layers=[{"values": {"a": 1}}]).values == {"a": 1}


def test_a_target_that_matches_nothing_is_an_error(inlay):
    inlay(target={"name": "ap"}).fails(
        "matches no HelmRelease; did you mean 'app'?", "the name `ap`", "there is apps/app"
    )


def test_globs_merge_in_lexical_order_and_skip_folders(inlay):
    files = {
        "v/b.yaml": "a: b",
        "v/a.yaml": "a: a\nfirst: 1",
        "v/c/deep.yaml": "deep: 1",
        "v/d.yaml/x.txt": "",
    }
    assert inlay(files=files, layers=[{"file": "v/**/*.yaml"}]).values == {
        "a": "b",
        "first": 1,
        "deep": 1,
    }


def test_a_variable_in_a_path_is_text_and_not_a_glob(inlay):
    files = {"v-[x].yaml": "a: 1", "v-x.yaml": "a: 2", "v-*.yml": "b: 1", "v-z.yml": "b: 2"}
    layers = [{"file": "v-[x].yaml"}, {"file": "v-${{ vars.star }}.yml"}]
    assert inlay(files=files, vars={"star": "*"}, layers=layers).values == {"a": 1, "b": 1}


def test_optional_skips_only_what_is_absent(inlay):
    absent = [{"file": "gone.yaml", "optional": True}, {"file": "gone/*.yaml", "optional": True}]
    assert inlay(layers=absent).values == {}
    inlay(files={"bad.yaml": "["}, layers=[{"file": "bad.yaml", "optional": True}]).fails(
        "bad.yaml:2"
    )
    inlay(layers=[{"file": "${{ vars.typo }}.yaml", "optional": True}]).fails(
        "vars.typo is not set"
    )


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffa: é\nb: |\n  x\n",
        "a: é\r\nb: |\r\n  x\r\n",
        "---\na: é  \n\n\nb: |\n  x\n...\n",
        '{"a": "é", "b": "x\\n"}',
    ],
)
def test_a_file_as_people_save_it_gives_the_same_values(content, inlay):
    assert inlay(files={"v.yaml": content}, layers=[{"file": "v.yaml"}]).values == {
        "a": "é",
        "b": "x\n",
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: é".encode("utf-16"), "save it as UTF-8"),
        ("a: é".encode("latin-1"), "save it as UTF-8"),
        ("- a", "must be a map"),
        ("<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> other\n", "merge conflict"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(content, message, inlay):
    inlay(files={"v.yaml": content}, layers=[{"file": "v.yaml"}]).fails("v.yaml:", message)


def in_repository(tmp_path, path, **env):
    commit(tmp_path / "repo", {"shared/v.yaml": "a: 1", "app/keep": ""})
    write(tmp_path, {"outside/v.yaml": "a: 2"})
    for link, target in {
        "out.yaml": "../../outside/v.yaml",
        "out": "../../outside",
        "in.yaml": "../shared/v.yaml",
    }.items():
        os.symlink(target, tmp_path / "repo/app" / link)
    text = resource_list([release()], helm_values(layers=[{"file": path, "optional": True}]))
    return run("helm-inlay", stdin=text, cwd=tmp_path / "repo/app", env=env)


@pytest.mark.parametrize("path", ["../shared/v.yaml", "/shared/v.yaml", "/sh*/v.yaml", "in.yaml"])
def test_a_path_may_go_anywhere_in_the_work_tree(path, tmp_path):
    assert in_repository(tmp_path, path).values == {"a": 1}


@pytest.mark.parametrize(
    "path",
    [
        "../../outside/v.yaml",
        "../../outside/gone.yaml",
        "/../outside/v.yaml",
        "out.yaml",
        "out/v.yaml",
        "o*/*.yaml",
        "../../*/none*",
        "/.git/config",
        "../.git/c*",
    ],
)
def test_no_path_leaves_the_root_or_enters_git(path, tmp_path):
    in_repository(tmp_path, path).fails("leads")


def test_the_root_can_be_named(tmp_path):
    assert in_repository(tmp_path, "/outside/v.yaml", HELM_INLAY_ROOT=tmp_path).values == {"a": 2}


def test_a_flux_variable_in_a_path_suggests_an_expression(inlay):
    inlay(layers=[{"file": "${ENV}.yaml", "optional": True}]).fails("set `ENV` in a spec")


def test_without_a_visible_package_even_an_optional_file_is_an_error(tmp_path):
    text = resource_list([release()], helm_values(layers=[{"file": "v.yaml", "optional": True}]))
    run("helm-inlay", stdin=text, cwd=tmp_path).fails("mount the package", "local-config ConfigMap")


@pytest.mark.parametrize(
    ("target", "wanted"),
    [
        ("m", {"m": {"old": 1, "new": 1}}),
        ("l[0]", {"l": [{"old": 1, "new": 1}]}),
        ("l[2].x", {"l": [{"old": 1}, None, {"x": {"new": 1}}]}),
        ("a\\.b/c", {"a.b/c": {"new": 1}}),
        ("m.${{ vars.key }}", {"m": {"old": 1, "x.y": {"new": 1}}}),
        (["p", "q[0]", "q[1]"], {"p": {"new": 1}, "q": [{"new": 1}] * 2}),
    ],
)
def test_a_target_path_places_and_merges(target, wanted, inlay):
    own = {"m": {"old": 1}, "l": [{"old": 1}]}
    result = inlay(
        [release(values=own)],
        vars={"key": "x.y"},
        layers=[{"values": {"new": 1}, "targetPath": target}],
    )
    assert result.values == {**own, **wanted}


@pytest.mark.parametrize("target", ["a..b", ".a", "a[x]", "a=b", "m[0]", "a[70000]"])
def test_a_bad_target_path_is_an_error(target, inlay):
    inlay([release(values={"m": {"k": 1}})], layers=[{"values": {}, "targetPath": target}]).fails(
        "layer 1"
    )


def test_a_shared_file_is_not_changed_by_one_releases_layers(inlay):
    layers = [
        {"file": "v.yaml"},
        {"valuesExpr": "release.metadata.name", "targetPath": "l[0].${{ release.metadata.name }}"},
    ]
    result = inlay([release("a"), release("b")], files={"v.yaml": "l: [{}]"}, layers=layers)
    assert [result.spec(name)["values"] for name in "ab"] == [
        {"l": [{"a": "a"}]},
        {"l": [{"b": "b"}]},
    ]


def test_a_selected_string_is_text_at_a_path_unless_the_format_says_yaml(inlay):
    source = {"object": {"kind": "ConfigMap", "name": "v"}, "valuesKey": "k"}
    layers = [
        {**source, "targetPath": "text"},
        {**source, "targetPath": "parsed", "format": "yaml"},
    ]
    assert inlay([release(), config_map("v", {"k": "007"})], layers=layers).values == {
        "text": "007",
        "parsed": 7,
    }


def test_a_patch_applies_every_operation(inlay):
    operations = [
        {"op": "test", "path": "/a", "value": 1},
        {"op": "copy", "from": "/a", "path": "/b"},
        {"op": "move", "from": "/m/x", "path": "/moved"},
        {"op": "add", "path": "/l/-", "value": None},
        {"op": "replace", "path": "/whole", "value": {"new": 1}},
        {"op": "remove", "path": "/gone"},
    ]
    below = {"values": {"m": {"x": 2}, "whole": {"old": 1}, "gone": 1}}
    result = inlay(
        [release(values={"a": 1, "l": [1], "gone": 2})], layers=[below, {"patch": operations}]
    )
    assert result.values == {
        "a": 1,
        "b": 1,
        "moved": 2,
        "l": [1, None],
        "whole": {"new": 1},
    }
    assert held(result) == {"m": {}}


@pytest.mark.parametrize(
    "operation",
    [
        {"op": "test", "path": "/a", "value": 2},
        {"op": "remove", "path": "/b"},
        {"op": "add", "path": "a", "value": 1},
        {"op": "add", "path": "/a/b", "value": 1},
    ],
)
def test_a_patch_that_does_not_fit_is_an_error(operation, inlay):
    inlay([release(values={"a": 1})], layers=[{"patch": [operation]}]).fails("layer 1")


def test_lists_merge_by_key_or_append_and_otherwise_replace(inlay):
    first = {"env": [{"name": "A", "v": 1, "keep": 1}], "args": ["a"], "plain": [1]}
    second = {"env": [{"name": "B"}, {"name": "A", "v": 2}], "args": ["b"], "plain": [2]}
    layers = [
        {"values": first},
        {"values": second, "mergeLists": {"env": "name"}, "appendLists": ["args"]},
    ]
    wanted = {
        "env": [{"name": "A", "v": 2, "keep": 1}, {"name": "B"}],
        "args": ["a", "b"],
        "plain": [2],
    }
    assert inlay(layers=layers).values == wanted
    inlay(layers=[{"values": {"env": [{}]}, "mergeLists": {"env": "name"}}]).fails("has no 'name'")


def test_short_forms_become_layers_and_leave_the_output(inlay):
    refs = [{"kind": "ConfigMap", "name": "v", "valuesExpr": "data.k", "targetPath": "k"}]
    own = release(valuesFiles=["a.yaml", {"file": "gone.yaml", "optional": True}], valuesFrom=refs)
    result = inlay([own, config_map("v", {"k": "1"})], files={"a.yaml": "a: 1"})
    assert result.spec() == release(values={"a": 1, "k": "1"})["spec"]


def test_an_object_is_looked_for_in_the_releases_namespace(inlay):
    items = [
        release(),
        *(manifest("x/v1", "Thing", "t", space, spec={"in": space}) for space in ("other", "apps")),
    ]
    thing = {"apiVersion": "x/v1", "kind": "Thing", "name": "t"}
    assert inlay(items, layers=[{"object": thing, "sourcePath": "/spec"}]).values == {"in": "apps"}
    inlay(items, layers=[{"object": {**thing, "apiVersion": "y/v1"}, "sourcePath": "/spec"}]).fails(
        "not in the package"
    )


def test_anchors_follow_the_final_value_in_maps_and_lists(inlay):
    layers = [
        {
            "values": {
                "a": "@=one x y",
                "b": "@=two @@one",
                "l": ["@@two", {"k": "@@one"}],
                "plain": "@@ no",
            }
        }
    ]
    assert inlay(anchors="@=|@@", layers=layers).values == {
        "a": "x y",
        "b": "x y",
        "l": ["x y", {"k": "x y"}],
        "plain": "@@ no",
    }
    for override, wanted in (("@=one z", "z"), (8080, 8080)):
        result = inlay([release(values={"a": override})], anchors="@=|@@", layers=layers)
        assert result.values["l"] == [wanted, {"k": wanted}]
    assert inlay(layers=[{"values": {"a": "^^x"}}]).values == {"a": "^^x"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a: ^&host x\nb: ^^hots\n",
            "v.yaml:2: the anchor 'hots' is not defined; did you mean 'host'?",
        ),
        ("a: ^&x 1\nb: ^&x 2\n", "v.yaml:2: the anchor 'x' is defined at both a and b"),
        ("a: ^&x ^^y\nb: ^&y ^^x\n", "depends on itself"),
    ],
)
def test_unknown_doubled_and_cyclic_anchors_are_errors(text, message, inlay):
    inlay(files={"v.yaml": text}, anchors=True, layers=[{"file": "v.yaml"}]).fails(message)
