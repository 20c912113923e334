"""Specs in bases and overlays, under plain kustomize and under `build`."""

import json

import pytest

from support import flux
from support.harness import (
    DISABLED,
    LOCAL,
    commit,
    config_map,
    helm_values,
    kustomize,
    manifest,
    parse,
    ref,
    release,
    run,
    secret,
    write,
)
from support.levels import GENERATED, WAYS, json_patch, layer, level, patch
from support.trees import COMPONENT, NAME_REFERENCE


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


def test_build_inlines_after_an_overlay_that_does_not_list_the_function(tmp_path, cluster):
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
def test_one_base_used_twice_keeps_its_two_uses_apart(field, tmp_path):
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


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("second", "top"), [({}, {}), ({}, None), (None, {})], ids=["all", "gathered", "one base"]
)
def test_two_bases_may_each_have_consumed_a_config_map_of_the_same_name(way, second, top, tmp_path):
    again = {"layers": [{"object": ref("v"), "targetPath": "again", "format": "yaml"}]}
    for name, spec in (("one", again), ("two", second)):
        generator = [{"name": "v", "namespace": "apps", "literals": [f"values.yaml=a: {name}"]}]
        own = release(name, valuesFrom=[ref("v")])
        level(tmp_path / name, [own], spec, configMapGenerator=generator)
    result = WAYS[way](level(tmp_path / "top", ["../one", "../two"], top, namePrefix="p-"))
    assert result.spec("p-one")["values"] == {"a": "one", "again": {"a": "one"}}
    assert result.spec("p-two")["values"] == {"a": "two"}
    assert result.kinds == ["HelmRelease"] * 2


@pytest.mark.parametrize("way", WAYS)
def test_a_pod_still_gets_its_own_bases_config_map_of_that_name(way, tmp_path):
    for name in ("one", "two"):
        generator = [{"name": "v", "namespace": "apps", "literals": [f"values.yaml=a: {name}"]}]
        pod = manifest("v1", "Pod", name, spec={"volumes": [{"configMap": {"name": "v"}}]})
        level(tmp_path / name, [pod], {}, configMapGenerator=generator)
    result = WAYS[way](level(tmp_path / "top", ["../one", "../two"], {}))
    for name in ("one", "two"):
        named = result.find("Pod", name)["spec"]["volumes"][0]["configMap"]["name"]
        assert result.find("ConfigMap", named)["data"] == {"values.yaml": f"a: {name}"}


def test_a_config_map_stays_when_an_overlay_names_it(tmp_path):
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


@pytest.mark.parametrize("way", WAYS)
def test_sibling_apps_keep_their_variables_of_one_name(way, tmp_path):
    layers = [{"valuesExpr": "{'env': vars.env, 'tier': vars.tier}"}]
    for name in ("one", "two"):
        item = helm_values(f"{name}-item", None, vars={"tier": name}, layers=layers)
        level(tmp_path / name, [release(name), item], {"vars": {"env": name}})
    for top, tier in ((None, ""), ({}, ""), ({"vars": {"env": "top", "tier": "top"}}, "top")):
        result = WAYS[way](level(tmp_path / "top", ["../one", "../two"], top))
        for name in ("one", "two"):
            assert result.spec(name)["values"] == {"env": name, "tier": tier or name}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("section", ["generators", "transformers"])
@pytest.mark.parametrize("top", [None, {}], ids=["last", "deferred"])
def test_an_overlay_patches_a_generated_release_as_if_written(way, section, top, tmp_path, cluster):
    made = {"metadata": {"name": "app"}, "spec": release(values={"own": 1, "gone": 1})["spec"]}
    spec = helm_values(release=made, **layer(a="layer", b="layer"))
    write(tmp_path / "base", {"kustomization.yaml": {section: ["made.yaml"]}, "made.yaml": spec})
    patches = patch(values={"b": "patch"}) + json_patch("remove", "/spec/values/gone")
    built = WAYS[way](level(tmp_path / "top", ["../base"], top, patches=patches, namePrefix="p-"))
    values = flux.chart_values(cluster, built.objects, name="p-app")
    assert values == {"a": "layer", "b": "patch", "own": 1}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "edit",
    [
        [{"op": "add", "path": "/metadata/annotations", "value": {"a": "b"}}],
        [{"op": "replace", "path": "/metadata", "value": {"name": "app", "namespace": "apps"}}],
        [{"op": "replace", "path": "/metadata/name", "value": "renamed"}],
        [{"op": "replace", "path": "/spec", "value": release()["spec"]}],
        manifest("v1", "HelmRelease", "app", annotations={"$patch": "replace", "a": "b"}),
        {"kind": "HelmRelease", "metadata": {"name": "app", "annotations": None}},
        {**release(), "$patch": "replace"},
    ],
    ids=["annotations", "metadata", "name", "spec", "merged annotations", "null", "whole"],
)
def test_no_patch_makes_a_release_lose_its_bases_layers(way, edit, tmp_path):
    level(tmp_path / "base", [release()], layer(a="base"))
    patches = [{"target": {"kind": "HelmRelease"}, "patch": json.dumps(edit)}]
    result = WAYS[way](level(tmp_path / "top", ["../base"], {}, patches=patches))
    assert result.values == {"a": "base"}
    assert "internal.config" not in result.out


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("in_base", [None, {}], ids=["function above", "function in both"])
def test_a_bases_values_file_is_the_one_beside_the_release(way, in_base, tmp_path):
    def build(path, **overlay):
        own = {"app/release.yaml": release(valuesFiles=[path]), "app/v.yaml": "a: beside"}
        level(tmp_path / "base", ["app/release.yaml"], in_base, own)
        return WAYS[way](level(tmp_path / "overlays/top", ["../../base"], {}, overlay))

    commit(tmp_path, {"shared.yaml": "a: shared"})
    assert build("v.yaml").values == {"a": "beside"}
    assert build("/shared.yaml").values == {"a": "shared"}
    assert build("../../shared.yaml").values == {"a": "shared"}  # the same file from either place
    assert build("env.yaml", **{"env.yaml": "a: overlay"}).values == {"a": "overlay"}
    build("none.yaml").fails("there is no file", "none.yaml")
    assert build("v.yaml", **{"v.yaml": "a: overlay"}).values == {"a": "beside"}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("added", ["v.yaml", "more.yaml"])
def test_a_values_file_that_a_patch_names_is_not_taken_for_the_bases(way, added, tmp_path):
    commit(tmp_path)
    level(tmp_path / "base", [release(valuesFiles=["v.yaml"])], None, {"v.yaml": "a: base"})
    edit = json.dumps([{"op": "add", "path": "/spec/valuesFiles/-", "value": added}])
    patches = [{"target": {"kind": "HelmRelease"}, "patch": edit}]
    files = {"v.yaml": "a: overlay", "more.yaml": "b: more"}
    result = WAYS[way](level(tmp_path / "top", ["../base"], {}, files, patches=patches))
    if added == "v.yaml":
        result.fails("v.yaml could mean base/v.yaml or top/v.yaml", "/base/v.yaml")
    else:
        assert result.values == {"a": "base", "b": "more"}


@pytest.mark.parametrize("way", WAYS)
def test_each_use_of_a_base_and_each_sibling_finds_its_own_values_file(way, tmp_path):
    commit(tmp_path)
    for name in ("one", "two"):
        level(tmp_path / name, [release(valuesFiles=["v.yaml"])], None, {"v.yaml": f"a: {name}"})
    for arm, base in {"a": "one", "b": "one", "c": "two"}.items():
        level(tmp_path / arm, [f"../{base}"], namespace=arm)
    result = WAYS[way](level(tmp_path / "top", ["../a", "../b", "../c"], {}))
    assert [item["spec"]["values"]["a"] for item in result.items] == ["one", "one", "two"]


FLUX = "kustomize.toolkit.fluxcd.io"
OWNED = {
    **{ssa: {"annotations": {f"{FLUX}/ssa": ssa}} for ssa in ("IfNotPresent", "Ignore", "merge")},
    "not reconciled": {"annotations": {f"{FLUX}/reconcile": "disabled"}},
    "by a label": {"labels": {f"{FLUX}/ssa": "IfNotPresent"}},
}


@pytest.mark.parametrize("way", WAYS)
def test_what_the_cluster_owns_may_set_any_key(way, tmp_path, cluster):
    seeds = {"no data": config_map("seed", {}), "no key": secret("seed", {"other": "x"})}
    for make in (config_map, secret):
        seeds |= {f"{make.__name__} {n}": make("seed", "a: seed", **m) for n, m in OWNED.items()}
    names = {f"app-{number}": form for number, form in enumerate(seeds)}
    objects = []
    for name, form in names.items():
        seed = {**seeds[form], "metadata": {**seeds[form]["metadata"], "name": f"{name}-seed"}}
        objects += [release(name, valuesFrom=[ref("v"), ref(f"{name}-seed", seed["kind"])]), seed]
    built = WAYS[way](level(tmp_path, objects, layer(c="layer"), namespace="apps", **GENERATED))
    real = {"a": "real", "b": "real", "c": "real"}
    for name, form in names.items():
        kind = seeds[form]["kind"]
        assert built.find(kind, f"{name}-seed").get("data") == seeds[form]["data"]
        assert built.spec(name)["valuesFrom"][-1] == ref(f"{name}-seed", kind), form
        assert not built.spec(name).get("values"), form
    filled = [config_map("app-0-seed", json.dumps(real))]
    assert flux.chart_values(cluster, built.objects, outside=filled, name="app-0") == real


@pytest.mark.parametrize(
    "options", ["originAnnotations", "transformerAnnotations", "managedByLabel"]
)
@pytest.mark.parametrize("spec", [None, {}], ids=["no function", "function"])
def test_build_keeps_build_metadata(options, spec, tmp_path):
    made = {"metadata": {"name": "made"}, "spec": release()["spec"]}
    generators = {} if spec is None else {"generators": ["made.yaml"]}
    files = {"made.yaml": helm_values("made", release=made, **layer(a=1))}
    objects = [release(), config_map("plain", "a: 1")]
    level(tmp_path / "base", objects, spec, files, **GENERATED, **generators)
    top = level(tmp_path / "top", ["../base"], spec, namePrefix="p-", buildMetadata=[options])
    built = run("helm-inlay", "build", top).ok()
    assert "config.kubernetes.io/" in built.out or "managed-by" in built.out
    assert built.items == kustomize(top).items


def test_a_kpt_package_with_a_kustomization_is_rendered_and_then_built(tmp_path):
    pipeline = {"mutators": [{"exec": "helm-inlay", "configPath": "inlay.yaml"}]}
    files = {
        "Kptfile": manifest("kpt.dev/v1", "Kptfile", "p", None, pipeline=pipeline),
        ".krmignore": "kustomization.yaml\n",
    }
    level(tmp_path, [release(), config_map("other", "a: 1")], namePrefix="p-", files=files)
    listing = parse((tmp_path / "kustomization.yaml").read_text())[0]
    spec = helm_values(annotations=LOCAL, **layer(a="layer", b="layer"))
    listing["patches"] = patch(values={"b": "patch"})
    write(tmp_path, {"inlay.yaml": spec, "kustomization.yaml": listing})
    built = run("helm-inlay", "build", tmp_path)
    run("kpt", "fn", "render", "--allow-exec", tmp_path).ok()
    assert built.items == run("kustomize", "build", tmp_path).items
    assert built.spec("p-app")["values"] == {"a": "layer", "b": "patch"}


def test_flux_fields_reach_a_release_that_the_paths_own_transformer_makes(tmp_path):
    def build(**fields):
        owner = flux.kustomization("app", "./app", ("GitRepository", "flux-system"), **fields)
        commit(tmp_path, {"cluster/app.yaml": owner})
        return run("helm-inlay", "build", "--flux", "cluster", cwd=tmp_path)

    made = {key: release(valuesFrom=[ref("v")])[key] for key in ("metadata", "spec")}
    plain = config_map("v", "{a: base, b: base}")
    level(tmp_path / "app", [plain], {"release": made, **layer(b="layer")})
    patches = [*patch(values={"c": "flux"}), {"patch": json.dumps(config_map("v", "a: flux"))}]
    built = build(patches=patches, namePrefix="p-", targetNamespace="prod")
    assert built.find("HelmRelease")["metadata"] == {"name": "p-app", "namespace": "prod"}
    assert built.values == {"a": "flux", "b": "layer", "c": "flux"}
    level(tmp_path / "part", [], patches=patch(values={"d": 1}), **COMPONENT)
    build(components=["../part"]).fails("app/inlay.yaml:1", "list the spec under `generators:`")


@pytest.mark.parametrize("way", WAYS)
def test_a_components_run_leaves_its_users_specs_to_the_user(way, tmp_path):
    commit(tmp_path)
    item = helm_values("item", None, layers=[{"file": "v.yaml"}])
    level(tmp_path / "part", [], layer(a="part"), {"v.yaml": "b: part"}, **COMPONENT)
    files = {"v.yaml": "{a: top, b: top}"}
    top = level(tmp_path / "top", [release(), item], {}, files, components=["../part"])
    assert WAYS[way](top).values == {"a": "top", "b": "top"}
