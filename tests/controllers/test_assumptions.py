"""What helm-inlay assumes of kustomize-controller: `ignore`, `openapi` and substitution."""

import json

import pytest

from helm_inlay.fleet.paths.ignore_rules import is_ignored, rules_of
from helm_inlay.krm.item import Item
from support.controllers import echo_release, ready_condition
from support.fleets import Fleet, app, cluster_files, git_source, owner, variables
from support.harness import (
    DISABLED,
    commit,
    config_map,
    manifest,
    parse,
    ref,
    secret,
    snapshot,
    to_yaml,
)

# By the name of a ConfigMap, these are the path and the target of the rule that is meant for it.
RULES = {
    "data": ("/data", {}),
    "key": ("/data/values.yaml", {}),
    "elsewhere": ("/metadata/annotations", {}),
    "pattern": ("/data", {"name": "pat.*"}),
    "part": ("/data", {"name": "par"}),
    "kind": ("/data", {"kind": "Secret"}),
    "kinds": ("/data", {"kind": "Secret|ConfigMap"}),
    "flux-label": ("/data", {"labelSelector": "kustomize.toolkit.fluxcd.io/name"}),
    "other-label": ("/data", {"labelSelector": "other"}),
}


def publisher(controllers, **spec):
    """A function that commits objects, and returns once one Kustomization has applied them."""
    folder, url = controllers.repository()

    def publish(*objects):
        commit(folder, {"all.yaml": list(objects)})
        applier = owner("test", "./", ("GitRepository", "test"), **spec)
        controllers.server.apply(git_source("test", url), applier)
        controllers.reconcile("gitrepository", "test")
        assert ready_condition(controllers.reconcile("kustomization", "test"))["status"] == "True"

    return publish


def test_the_config_maps_that_we_take_for_ignored_are_created_and_never_updated(controllers):
    def holding(text):
        found = (i for i in controllers.list("configmaps") if i["metadata"]["name"] in RULES)
        return {item["metadata"]["name"] for item in found if item["data"]["values.yaml"] == text}

    rules = [{"paths": [p], "target": {"name": n, **target}} for n, (p, target) in RULES.items()]
    ours = rules_of({"ignore": rules})
    ignored = {name for name in RULES if is_ignored(Item(config_map(name, "")), ours)}
    assert set() < ignored < set(RULES)
    publish = publisher(controllers, ignore=rules)
    publish(*(config_map(name, "first") for name in RULES))
    assert holding("first") == set(RULES)

    # The new label makes Flux apply every object again.
    changed = [config_map(name, "second", labels={"new": "label"}) for name in RULES]
    publish(*changed)
    assert holding("first") == ignored

    for name in RULES:
        controllers.server.put("/api/v1/namespaces/apps/configmaps", config_map(name, "edited"))
    publish(*changed)
    assert holding("edited") == ignored


def test_ignored_inline_values_stop_following_git_and_a_config_map_does_not(controllers):
    publish = publisher(controllers, ignore=[{"paths": ["/spec/values"]}])
    for number in (1, 2):
        release = echo_release(values={"inline": number}, valuesFrom=[ref("values")])
        publish(release, config_map("values", f"referenced: {number}"))
        controllers.reconcile("helmrelease", "app", "apps")
        controllers.wait_for_values({"inline": 1, "referenced": number})


def _lists_to_merge(*names):
    """A built-in kind and a custom one, each with a list of these names."""
    pod = {"containers": [{"name": name, "image": "none"} for name in names]}
    return [
        manifest("v1", "PodTemplate", "app", template={"spec": pod}),
        manifest("example.com/v1", "Widget", "app", spec={"parts": [{"name": n} for n in names]}),
    ]


_PARTS = {
    "type": "array",
    "items": {"type": "object"},
    "x-kubernetes-patch-merge-key": "name",
    "x-kubernetes-patch-strategy": "merge",
}
_WIDGET = {
    "properties": {"spec": {"type": "object", "properties": {"parts": _PARTS}}},
    "x-kubernetes-group-version-kind": [
        {"group": "example.com", "version": "v1", "kind": "Widget"}
    ],
}


@pytest.mark.parametrize("place", ["apps/app", "apps/base", None])
def test_openapi_adds_to_the_built_in_schema_as_in_the_rendered_tree(place, controllers, tmp_path):
    def names(template, widget):
        lists = template["template"]["spec"]["containers"], widget["spec"]["parts"]
        return [sorted(entry["name"] for entry in each) for each in lists]

    controllers.server.define_kind("example.com", "Widget", "widgets")
    patches = [{"patch": to_yaml(patch)} for patch in _lists_to_merge("b")]
    files = {
        "apps/app/kustomization.yaml": {"resources": ["../base"], "patches": patches},
        "apps/base/kustomization.yaml": {"resources": ["all.yaml"]},
        "apps/base/all.yaml": _lists_to_merge("a"),
    }
    if place:
        files[f"{place}/kustomization.yaml"]["openapi"] = {"path": "schema.json"}
        files[f"{place}/schema.json"] = json.dumps({"definitions": {"Widget": _WIDGET}})
    assert controllers.deploy(files, path="./apps/app")["status"] == "True"
    applied = names(*(controllers.get(kind, "app", "apps") for kind in ("podtemplate", "widget")))
    assert applied == [["a", "b"], ["a", "b"] if place else ["b"]]

    fleet = Fleet(tmp_path).commit(cluster_files(owner("app")), files)
    fleet.build().ok()
    rendered = parse((fleet.out / "apps/app/manifests.yaml").read_text())
    assert names(*sorted(rendered, key=lambda item: item["kind"])) == applied


def release_text(values, **fields):
    """A release with these lines of `spec.values`, written as they are."""
    lines = "".join(f"    {line}\n" for line in values)
    return f"{to_yaml(echo_release(**fields))}  values:\n{lines}"


def test_an_unset_variable_without_a_default_fails_the_whole_kustomization(controllers):
    files = {"app.yaml": release_text(["a: ${UNSET}"]), "other.yaml": config_map("other", "a: 1")}
    ready = controllers.deploy(files, postBuild=variables(SET="x"))
    assert ready["status"] == "False"
    assert 'variable not set (strict mode): "UNSET"' in ready["message"]
    assert not controllers.get("configmap", "other", "apps")


def test_strict_substitution_takes_defaults_escapes_and_empty_and_disabled_ones(controllers):
    lines = ["a: ${UNSET:=x}", "b: ${UNSET:-x}", "c: x${UNSET:=}", "d: x${EMPTY}", "e: $${UNSET}"]
    files = {
        "app.yaml": release_text(lines),
        "shielded.yaml": release_text(["a: $$ ${UNSET}"], name="shielded", annotations=DISABLED),
    }
    assert controllers.deploy(files, postBuild=variables(EMPTY=""))["status"] == "True"
    controllers.wait_for_values({"a": "x", "b": "x", "c": "x", "d": "x", "e": "${UNSET}"})
    controllers.wait_for_values({"a": "$$ ${UNSET}"}, "shielded")


@pytest.mark.parametrize("mark", ['${_q:="}', '${0q:="}', "${0q:='}"])
def test_quotes_from_a_default_survive_as_they_do_in_a_config_map(mark, controllers):
    texts = {"ZEROS": "004", "TRUTH": "true", "COMMENT": "a #b", "COLON": "a: b", "EMPTY": ""}
    inline = [f"{name}: {mark}${{{name}}}{mark}" for name in texts]
    quoted = [f'{name}: "${{{name}}}"' for name in texts]
    files = {
        "app.yaml": release_text(inline),
        "dropped.yaml": release_text(['ZEROS: "${ZEROS}"'], name="dropped"),
        "referenced.yaml": [
            echo_release("referenced", valuesFrom=[ref("values")]),
            config_map("values", "\n".join(quoted)),
        ],
    }
    assert controllers.deploy(files, postBuild=variables(**texts))["status"] == "True"
    controllers.wait_for_values(texts)
    controllers.wait_for_values(texts, "referenced")
    controllers.wait_for_values({"ZEROS": 4}, "dropped")


def test_no_variable_can_take_the_place_of_the_default_that_keeps_quotes(controllers):
    controllers.server.apply(secret("digit", {"0q": "x"}, namespace="flux-system"))
    post_build = {"substituteFrom": [ref("digit", "Secret")]}
    ready = controllers.deploy({"app.yaml": release_text(['a: ${0q:="}'])}, postBuild=post_build)
    assert ready["status"] == "False"
    assert "'0q' var name is invalid" in ready["message"]


def test_quoted_variables_of_a_secret_reach_the_chart_from_the_rendered_tree(controllers, tmp_path):
    texts = {"ZEROS": "004", "COMMENT": "a #b", "EMPTY": ""}
    controllers.server.apply(secret("texts", texts, namespace="flux-system"))
    # A variable of its own makes it certain that Flux substitutes.
    post_build = {"substituteFrom": [ref("texts", "Secret")], **variables(SET="x")}
    files = app("app", values="".join(f'{name}: "${{{name}}}"\n' for name in texts))
    files["apps/app/release.yaml"] = echo_release(valuesFrom=[ref("app")])
    fleet = Fleet(tmp_path).commit(cluster_files(owner("app", postBuild=post_build)), files)
    fleet.build().ok()
    controllers.deploy(snapshot(fleet.out), path="./apps/app", postBuild=post_build)
    controllers.wait_for_values(texts)
    assert "valuesFrom" not in controllers.get("helmrelease", "app", "apps")["spec"]


@pytest.mark.parametrize("post_build", [{}, {"substituteFrom": [ref("absent", optional=True)]}])
def test_without_any_variable_nothing_is_substituted_not_even_a_default(post_build, controllers):
    text = '${0q:="}${UNSET}${0q:="}'
    ready = controllers.deploy({"app.yaml": release_text([f"a: {text}"])}, postBuild=post_build)
    assert ready["status"] == "True"
    controllers.wait_for_values({"a": text})
