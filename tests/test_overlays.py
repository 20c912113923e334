"""The function in a base, again in an overlay, and in the closing run of `build`."""

import json

import pytest

from support import flux
from support.harness import (
    DISABLED,
    config_map,
    helm_values,
    kustomize,
    manifest,
    ref,
    release,
    run,
    secret,
    write,
)

GENERATED = {"configMapGenerator": [{"name": "v", "literals": ["values.yaml={a: base, b: base}"]}]}
NAME_REFERENCE = {
    "nameReference": [
        {"kind": kind, "fieldSpecs": [{"kind": "HelmRelease", "path": "spec/valuesFrom/name"}]}
        for kind in ("ConfigMap", "Secret")
    ]
}


def level(folder, resources, spec=None, files=None, **fields):
    """A kustomization. Its resources are directories or objects."""
    objects = [item for item in resources if isinstance(item, dict)]
    listing = {
        "resources": [item for item in resources if isinstance(item, str)]
        + ["objects.yaml"] * bool(objects),
        **fields,
    }
    if spec is not None:
        listing["transformers"] = ["inlay.yaml"]
    return write(
        folder,
        {
            "kustomization.yaml": listing,
            "objects.yaml": objects,
            "inlay.yaml": helm_values(**spec or {}),
            **(files or {}),
        },
    )


def patch(**spec):
    return [{"target": {"kind": "HelmRelease"}, "patch": json.dumps({**release(), "spec": spec})}]


def layer(**values):
    return {"layers": [{"values": values}]}


@pytest.mark.parametrize(
    "renames", [{}, {"namePrefix": "p-", "nameSuffix": "-s", "namespace": "prod"}]
)
def test_an_overlays_file_beats_the_bases_loses_to_a_patch_and_to_a_secret(
    renames, tmp_path, cluster
):
    base, over = (
        "{a: base, b: base, c: base, d: base, id: '${V}'}",
        "{b: overlay, c: overlay, d: overlay}",
    )
    added = [secret("s", "{d: secret, e: secret}")]
    spec = {"layers": [{"file": "values.yaml"}]}
    level(tmp_path / "base", [release()], spec, {"values.yaml": base})
    level(
        tmp_path / "ours",
        ["../base", *added],
        spec,
        {"values.yaml": over},
        patches=patch(values={"c": "patch"}, valuesFrom=[ref("s", "Secret")]),
        **renames,
    )
    level(tmp_path / "plain-base", [release(valuesFrom=[ref("base")]), config_map("base", base)])
    refs = [ref("base"), ref("over"), ref("s", "Secret")]
    level(
        tmp_path / "plain",
        ["../plain-base", config_map("over", over), *added],
        None,
        {"names.yaml": NAME_REFERENCE},
        patches=patch(values={"c": "patch"}, valuesFrom=refs),
        configurations=["names.yaml"],
        **renames,
    )
    name = "p-app-s" if renames else "app"
    ours, plain = (
        flux.chart_values(cluster, kustomize(tmp_path / d).objects, {"V": "004"}, name=name)
        for d in ("ours", "plain")
    )
    assert (
        ours
        == plain
        == {"a": "base", "b": "overlay", "c": "patch", "d": "secret", "e": "secret", "id": "004"}
    )


def test_build_closes_an_overlay_that_does_not_list_the_function(tmp_path, cluster):
    level(tmp_path / "base", [release(valuesFrom=[ref("v")])], {}, **GENERATED)
    level(
        tmp_path / "overlay",
        ["../base"],
        namePrefix="p-",
        patches=patch(valuesFrom=[ref("v"), ref("s", "Secret")]),
    )
    built = run("helm-inlay", "build", tmp_path / "overlay").objects
    assert flux.chart_values(cluster, built, outside=[secret("s", "a: secret")], name="p-app") == {
        "a": "secret",
        "b": "base",
    }


def test_components_stack_in_order(tmp_path):
    level(tmp_path / "base", [release()], layer(a="base", b="base", c="base"))
    head = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
    level(tmp_path / "component", [], layer(b="component", c="component"), **head)
    level(
        tmp_path / "overlay",
        ["../base"],
        layer(c="overlay"),
        components=["../component"],
        namePrefix="p-",
    )
    assert kustomize(tmp_path / "overlay").values == {"a": "base", "b": "component", "c": "overlay"}


@pytest.mark.parametrize("field", ["namePrefix", "nameSuffix", "namespace"])
def test_one_base_used_twice_keeps_its_two_records_apart(field, tmp_path):
    level(tmp_path / "base", [release(valuesFrom=[ref("v")])], {}, **GENERATED)
    for name in ("one", "two"):
        level(
            tmp_path / name,
            ["../base"],
            layer(b=name, c=name) if name == "one" else None,
            **{field: name},
        )
    level(tmp_path / "top", ["../one", "../two"], layer(a="top"))
    got = [item["spec"]["values"] for item in kustomize(tmp_path / "top").items]
    assert sorted(got, key=len) == [{"a": "top", "b": "base"}, {"a": "top", "b": "one", "c": "one"}]


def test_two_bases_may_each_have_consumed_a_config_map_of_the_same_name(tmp_path):
    for name in ("one", "two"):
        generator = [{"name": "v", "literals": [f"values.yaml=a: {name}"]}]
        level(
            tmp_path / name,
            [release(name, valuesFrom=[ref("v")])],
            {},
            configMapGenerator=generator,
        )
    result = kustomize(level(tmp_path / "top", ["../one", "../two"], {}))
    assert [result.spec(name)["values"] for name in ("one", "two")] == [{"a": "one"}, {"a": "two"}]


def test_a_dropped_config_map_returns_when_an_overlay_names_it(tmp_path):
    level(tmp_path / "base", [release(valuesFrom=[ref("v")])], {}, namespace="apps", **GENERATED)
    pod = manifest(
        "v1", "Pod", "pod", spec={"volumes": [{"name": "x", "configMap": {"name": "v"}}]}
    )
    result = kustomize(level(tmp_path / "overlay", ["../base", pod], {}, namePrefix="p-"))
    assert (
        result.find("Pod")["spec"]["volumes"][0]["configMap"]["name"]
        == result.find("ConfigMap")["metadata"]["name"]
    )


@pytest.mark.parametrize(
    "target", [{"name": "v"}, {"kind": "ConfigMap", "name": "v|w"}, {"labelSelector": "a=b"}]
)
def test_a_patch_of_a_config_map_that_a_base_would_consume_counts(target, tmp_path, cluster):
    edit = json.dumps([{"op": "replace", "path": "/data/values.yaml", "value": "a: patch"}])
    fields = {**GENERATED, "generatorOptions": {"labels": {"a": "b"}}}
    level(tmp_path / "base", [release(valuesFrom=[ref("v")])], {}, namespace="apps", **fields)
    level(
        tmp_path / "middle",
        ["../base"],
        patches=[{"target": target, "patch": edit}],
        namePrefix="p-",
    )
    assert run("helm-inlay", "build", tmp_path / "middle").values == {"a": "patch"}
    assert kustomize(level(tmp_path / "top", ["../middle"], {})).values == {"a": "patch"}
    alone = kustomize(tmp_path / "middle").ok()
    assert "list the function last in kustomization.yaml" in alone.err
    assert flux.chart_values(cluster, alone.objects, name="p-app") == {"a": "patch"}


def test_a_patch_sees_only_the_releases_own_values(tmp_path):
    layers = [{"values": {"low": 1, "stays": 1}}, {"valuesExpr": "'set'", "targetPath": "a"}]
    level(tmp_path / "base", [release(values={"gone": 1})], {"layers": layers})
    values = {"a": "patch", "low": 2, "gone": None}
    level(tmp_path / "middle", ["../base"], {}, patches=patch(values=values))
    top = level(tmp_path / "top", ["../middle"], {})
    assert (
        kustomize(top).values
        == run("helm-inlay", "build", top).values
        == {"a": "set", "low": 2, "stays": 1}
    )


def test_an_overlay_sets_the_variables_of_a_bases_spec(tmp_path):
    item = helm_values(
        "shared", None, vars={"env": "dev"}, layers=[{"file": "/base/${{ vars.env }}.yaml"}]
    )
    level(tmp_path / "base", [release(), item], files={"prod.yaml": "a: prod"})
    level(tmp_path / "overlay", ["../base"], {"vars": {"env": "prod"}})
    result = kustomize(tmp_path / "overlay", env={"HELM_INLAY_ROOT": tmp_path})
    assert (result.values, result.kinds) == ({"a": "prod"}, ["HelmRelease"])


def test_secrets_shields_and_anchors_carry_over_to_a_later_run(tmp_path, cluster):
    layers = [
        {
            "object": {"kind": "Secret", "name": "s"},
            "valuesKey": "k",
            "targetPath": "emitted",
            "secret": "emit",
        },
        {"object": {"kind": "Secret", "name": "s"}, "valuesKey": "plain", "targetPath": "referred"},
        {"object": {"kind": "ConfigMap", "name": "board"}},
        {"values": {"host": "^&host base", "url": "^^host"}},
    ]
    objects = [
        release(),
        secret("s", {"k": "1,2", "plain": "p"}),
        config_map("board", "board: ${DS}", annotations=DISABLED),
    ]
    level(tmp_path / "base", objects, {"layers": layers, "anchors": True})
    result = kustomize(
        level(tmp_path / "overlay", ["../base"], layer(host="overlay", own="${V}"), namePrefix="p-")
    )
    wanted = {
        "emitted": "1,2",
        "referred": "p",
        "board": "${DS}",
        "host": "overlay",
        "url": "overlay",
        "own": "x",
    }
    assert flux.chart_values(cluster, result.objects, {"V": "x"}, name="p-app") == wanted
    assert result.kinds == ["ConfigMap", "ConfigMap", "HelmRelease", "Secret", "Secret"]
