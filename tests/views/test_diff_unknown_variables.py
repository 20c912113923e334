"""`diff` on variables that only the cluster knows, with `flux build` as the judge."""

import json

import pytest

from support import flux
from support.fleets import adding, cluster_files, operated, owner, variables
from support.harness import commit, manifest, parse, ref, release, run, write

OBJECT = "apps/web/object.yaml"


def secrets(*names):
    return {"substituteFrom": [{"kind": "Secret", "name": name} for name in names]}


def config_map(name="settings", **data):
    return manifest("v1", "ConfigMap", name, "apps", data=data)


def diff(root, before, after, *arguments):
    """Give the answer as JSON, which the shortcuts must not change."""
    commit(root, before)
    write(root, after)
    command = "helm-inlay", "diff", *arguments, "-o", "json"
    done = run(*command, cwd=root)
    assert done.code < 2, done.err
    assert done.json == run(*command, cwd=root, env={"HELM_INLAY_SHORTCUTS": "off"}).json
    return done.json


def changed(answer):
    fields = [f"{one['name']} {f['path']}" for one in answer["objects"] for f in one["fields"]]
    return fields + [value["path"] for one in answer["releases"] for value in one["values"]]


def holding(text):
    return [config_map(text=text), release("web", values={"text": text})]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a.${P}", "a.$${P}"),
        ("a.$${P}", "a.${P}"),
        ("a ${P} ${P}", "a ${P} $${P}"),
        ("a ${P} $${P}", "a $${P} ${P}"),
        ("a\n${P}\n", "a\n$${P}\n"),
        ("a ${P} $$", "a ${P} $"),
    ],
)
def test_an_escape_is_a_change_if_flux_builds_another_text(tmp_path, old, new):
    built = [flux.build(holding(text), {"P": "secret"}) for text in (old, new)]
    assert all(built)
    before = {**cluster_files(owner("web", postBuild=secrets("a"))), OBJECT: holding(old)}
    found = changed(diff(tmp_path, before, {OBJECT: holding(new)}))
    assert found == (["settings data.text", "text"] if built[0] != built[1] else [])


@pytest.mark.parametrize("in_patch", [False, True])
def test_a_name_that_goes_on_after_an_escaped_line_break_is_found(tmp_path, in_patch):
    listed = 'valuesFrom: [{kind: ConfigMap, name: "sett\\\n    ings"}]'
    text = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n"
    text += f"metadata: {{name: web, namespace: apps}}\nspec:\n  {listed}\n"
    user = owner("web", patches=[{"patch": text}] * in_patch)
    files = {"apps/web/release.yaml": release("web") if in_patch else text}
    held = [{"apps/base/it.yaml": config_map(**{"values.yaml": f"a: {n}"})} for n in (1, 2)]
    before = {**cluster_files(user, owner("base")), **files, **held[0]}
    assert changed(diff(tmp_path, before, held[1])) == ["a"]


def test_the_text_says_which_side_is_substituted(tmp_path):
    files = cluster_files(owner("web", postBuild=secrets("a")))
    commit(tmp_path, {**files, OBJECT: config_map(one="a ${P}", two="a ${P} ${P}")})
    write(tmp_path, {OBJECT: config_map(one="a $${P}", two="a ${P} $${P}")})
    said = run("helm-inlay", "diff", cwd=tmp_path).out
    assert '"a ${P}" (${P} from Secret a) -> "a ${P}" (${P} not substituted)' in said
    assert '-> "a ${P} ${P}" (${P} from Secret a except in place 2)' in said


@pytest.mark.parametrize(("old", "new"), [("a", "b"), ("az", "bz"), ("azy", "abzy")])
def test_any_other_secret_changes_what_has_its_variables(tmp_path, old, new):
    made = operated("ResourceSet", "set", resources=[config_map("made", text="a ${P}")])
    objects = [*holding("a ${P}"), config_map("literal", text="a $${P}"), made]
    before = {**cluster_files(owner("web", postBuild=secrets(*old))), OBJECT: objects}
    after = cluster_files(owner("web", postBuild=secrets(*new)))
    assert changed(diff(tmp_path, before, after, "apps")) == [
        "made data.text",
        "settings data.text",
        "set spec.resources[0].data.text",
        "text",
    ]


def child(text, way):
    """A Kustomization into which its parent fills `text`."""
    patches = [adding("/spec/values/text", text)]
    in_values = adding("/data/values.yaml", f"text: {text}", "ConfigMap", name="values")
    fields = {
        "patch": {"patches": patches},
        "patch, with own variables": {"patches": patches, "postBuild": variables(Y="y")},
        "patch of values": {"patches": [in_values]},
        "patch of an object": {"patches": [adding("/data/text", text, "ConfigMap", name="plain")]},
        "substitute": {"postBuild": variables(X=text)},
        "commonMetadata": {"commonMetadata": {"annotations": {"text": text}}},
    }
    return {"mid/web.yaml": owner("web", **fields[way])}


WAYS = {
    "patch": "text",
    "patch, with own variables": "text",
    "patch of values": "text",
    "patch of an object": "plain data.text",
    "substitute": "own",
    "commonMetadata": "plain metadata.annotations.text",
}


def parent(secret):
    return cluster_files(owner("mid", "./mid", postBuild=secrets(secret)))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("edit", ["escape", "other secret"])
def test_what_a_parent_fills_in_reaches_its_child(tmp_path, way, edit):
    objects = [
        release("web", values={"own": "a ${X}"}, valuesFrom=[ref("values")]),
        config_map("values", **{"values.yaml": "a: 1"}),
        config_map("plain", a="b"),
    ]
    before = {**parent("a"), **child("a ${P}", way), OBJECT: objects}
    after = child("a $${P}", way) if edit == "escape" else parent("b")
    assert WAYS[way] in changed(diff(tmp_path, before, after, "apps"))


def test_a_password_in_a_variable_is_not_shown(tmp_path):
    web = owner("web", postBuild=variables(X="https://me:hunter2marker@${P}"))
    before = {**parent("a"), "mid/web.yaml": web, OBJECT: holding("${X}")}
    answer = diff(tmp_path, before, parent("b"))
    assert "settings data.text" in changed(answer)
    said = run("helm-inlay", "diff", cwd=tmp_path).out
    assert "hunter2marker" not in json.dumps(answer) + said


def values_named(name, number):
    return {"apps/infra/values.yaml": config_map(name, **{"values.yaml": f"a: {number}"})}


@pytest.mark.parametrize("name", ["vals", '"vals"', "vals #b", '"v\\x61ls"'])
@pytest.mark.parametrize("place", ["object", "reference"])
def test_a_name_is_what_yaml_makes_of_its_variable(tmp_path, name, place):
    own, named = ("${CM}", "vals") if place == "object" else ("vals", "${CM}")
    paths = [owner(each, postBuild=variables(CM=name)) for each in ("infra", "web")]
    web = {OBJECT: release("web", valuesFrom=[ref(named)])}
    before = {**cluster_files(*paths), **web, **values_named(own, 1)}
    answer = diff(tmp_path, before, values_named(own, 2))
    (held,), (user,) = (parse(flux.build_path(tmp_path, path).ok().out) for path in paths)
    assert held["metadata"]["name"] == user["spec"]["valuesFrom"][0]["name"]
    assert changed(answer) == ["a"]


def test_a_config_map_that_another_path_mounts_through_a_variable_is_an_object_too(tmp_path):
    volumes = [{"name": "a", "configMap": {"name": "${CM}"}}]
    files = {
        **cluster_files(owner("infra"), owner("web"), owner("pod", postBuild=variables(CM="vals"))),
        OBJECT: release("web", valuesFrom=[ref("vals")]),
        "apps/pod/pod.yaml": manifest("v1", "Pod", "a", "apps", spec={"volumes": volumes}),
    }
    answer = diff(tmp_path, {**files, **values_named("vals", 1)}, values_named("vals", 2))
    assert changed(answer) == ["vals data.values\\.yaml", "a"]
