"""What goes inline, what stays by reference, and what becomes of the objects."""

import pytest

from support import flux
from support.harness import (
    DISABLED,
    HASHED,
    config_map,
    inlay_here,
    kustomize,
    manifest,
    parse,
    ref,
    release,
    secret,
    write,
)

WATCH = {"reconcile.fluxcd.io/watch": "Enabled"}
ENCRYPTED = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]"


def from_text(text, *later, **metadata):
    return [
        release(valuesFrom=[ref("v"), *later]),
        config_map("v", text, annotations={**HASHED, **metadata}),
    ]


@pytest.mark.parametrize(
    ("written", "inline"),
    [
        ("${V}", True), ("a-${V}.b", True), ("${V:=x}", True), ("'*.${V}'", True),
        ('"$${V}"', True), ("a $V", True),
        ("|\n  ${V}\n  b", True), ("\n- ${V}\n- k: ${V}", True),
        ('"${V}"', False), ("'${V}'", False), ('"*.${V}"', False), ("|-\n  ${V}", False),
        (">\n  a\n  ${V}", False),
        ("!!str ${V}", False), ("[${V}, b]", False), ("\n  ${V}", False),
        ("\n  ${V}: 1\n  b: 2", False),
        ("word " * 20 + "${V} end", False), ('|\n  ${V} 😀\n  b', False),
    ],
)  # fmt: skip
def test_a_variable_means_what_it_meant_and_holds_back_only_its_own_key(written, inline, cluster):
    items = from_text(f"plain: 1\nkey: {written}\n".replace(" \n", "\n"))
    result = inlay_here(items)
    # With an emoji, Flux quotes the whole text, so all of it stays.
    assert list(result.values) == (["plain", "key"][: 1 + inline] if written.isascii() else [])
    judged = 0
    for value in ("004", "", "a #b", "k: v"):
        wanted = flux.chart_values(cluster, flux.without_hashes(items), {"V": value})
        if wanted != flux.REFUSED:
            judged += 1
            assert flux.chart_values(cluster, result.objects, {"V": value}) == wanted
    assert judged


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_text_from_windows_is_substituted_only_if_flux_would(start, end, cluster):
    items = from_text(start + 'a: x.${V}\nb: "${V}"\nc: |\n  ${V}\n  d\n'.replace("\n", end))
    wanted = flux.chart_values(cluster, flux.without_hashes(items), {"V": "004"})
    assert wanted["a"] == ("x.${V}" if start else "x.004")
    assert flux.chart_values(cluster, inlay_here(items).objects, {"V": "004"}) == wanted


def test_a_text_that_is_not_yaml_until_substituted_stays_whole(inlay, cluster):
    text = "a: 1\n${MORE}\n"
    result = inlay(files={"v.yaml": text}, layers=[{"file": "v.yaml"}])
    assert flux.chart_values(cluster, result.objects, {"MORE": "a: 2"}) == {"a": 2}
    inlay(files={"v.yaml": "a: ${V}\nb: [\n"}, layers=[{"file": "v.yaml"}]).fails("v.yaml:3")


@pytest.mark.parametrize("variables", [None, {"V": "x"}])
@pytest.mark.parametrize("beside", [{}, {"host": "${V}"}])
def test_dollars_that_flux_must_not_touch_are_shielded(variables, beside, inlay, cluster):
    items = from_text("dashboard: ${DS} $$\n", **DISABLED)
    result = inlay(
        items,
        files={"v.yaml": "ci: ${{ github.sha }}\n"},
        layers=[{"file": "v.yaml"}, {"values": beside}],
    )
    wanted = {
        "dashboard": "${DS} $$",
        "ci": "${{ github.sha }}",
        **{k: "x" if variables else v for k, v in beside.items()},
    }
    assert flux.chart_values(cluster, result.objects, variables) == wanted
    assert bool(result.spec().get("valuesFrom")) == bool(beside)


def test_a_verbatim_holder_works_in_a_namespace_that_is_a_variable(inlay, cluster):
    items = [
        release(namespace="${NS}", valuesFrom=[ref("v")]),
        config_map("v", "a: $${x}", namespace=None, annotations=DISABLED),
    ]
    built = flux.build(inlay(items).objects, {"NS": "apps"})
    assert {item["metadata"].get("namespace", "apps") for item in built} == {"apps"}
    assert flux.applied_values(cluster, built) == {"a": "$${x}"}


def test_a_copy_of_a_quoted_variable_stays_quoted(inlay, cluster):
    layers = [
        {"file": "v.yaml"},
        {"valuesExpr": "values.id", "targetPath": "same"},
        {"valuesExpr": "[values.id, values.id + '0']", "targetPath": "computed"},
        {"patch": [{"op": "copy", "from": "/id", "path": "/patched"}]},
        {"file": "id.txt", "format": "text", "targetPath": "text"},
    ]
    result = inlay(files={"v.yaml": 'id: "${V}"', "id.txt": "${V}"}, layers=layers)
    wanted = {
        "id": "004",
        "same": "004",
        "computed": ["004", "0040"],
        "patched": "004",
        "text": "004",
    }
    assert flux.chart_values(cluster, result.objects, {"V": "004"}) == wanted


def test_everything_before_an_outside_object_stays_in_a_watched_config_map(build):
    generator = {
        "namePrefix": "p-",
        "configMapGenerator": [{"name": "v", "files": ["values.yaml"]}],
    }
    own = release(valuesFrom=[ref("v"), ref("site", optional=True)], values={"own": 1})
    result = build([own], files={"values.yaml": "# mine\na: 1\n"}, kustomization=generator)
    holder = result.find("ConfigMap")
    assert (holder["metadata"], holder["data"]) == (
        {"name": "p-app-inlay", "namespace": "apps", "labels": WATCH},
        {"values.yaml": "# mine\na: 1\n"},
    )
    assert result.spec()["valuesFrom"] == [
        ref("p-app-inlay", valuesKey="values.yaml"),
        ref("site", optional=True),
    ]
    (line,) = result.err.splitlines()
    assert (
        "apps/p-app: by reference: a (ConfigMap site comes later and may override; "
        "add it to the build" in line
    )


@pytest.mark.parametrize(
    "text", ["db: {password: real}", f"db:\n  password: {ENCRYPTED}\nsops:\n  mac: {ENCRYPTED}\n"]
)
def test_a_secret_in_the_build_holds_back_only_the_keys_it_sets(text, inlay):
    items = [*from_text("db: {host: h, password: changeme}", ref("s", "Secret")), secret("s", text)]
    spec = inlay(items).spec()
    assert (spec["values"], spec["valuesFrom"]) == ({"db": {"host": "h"}}, [ref("s", "Secret")])


def test_an_object_that_sops_encrypts_whole_is_neither_read_nor_changed(inlay):
    sealed = manifest(
        "v1", "ConfigMap", "s", data={"values.yaml": ENCRYPTED}, sops={"mac": ENCRYPTED}
    )
    result = inlay([*from_text("a: 1", ref("s")), sealed])
    assert (result.values, result.find("ConfigMap", "s")) == ({}, sealed)
    own = {**release(valuesFrom=[ref("v")]), "sops": {"mac": ENCRYPTED}}
    assert inlay([own, config_map("v", "a: 1")]).find("HelmRelease") == own
    inlay([own], layers=[{"values": {"a": 1}}]).fails("SOPS")


def test_a_layer_stands_below_the_secret_unless_its_priority_says_otherwise(inlay, cluster):
    own, outside = release(valuesFrom=[ref("s", "Secret")]), [secret("s", "password: real")]
    for layer, wanted in (({}, "real"), ({"priority": 1}, "file")):
        result = inlay([own], layers=[{"values": {"password": "file"}, **layer}])
        assert flux.chart_values(cluster, result.objects, outside=outside) == {"password": wanted}


def test_a_list_that_a_secret_writes_into_can_be_inline(inlay, cluster):
    items = from_text("env: [{name: A}]", ref("s", "Secret", targetPath="env[0].value"))
    result = inlay(items)
    assert result.kinds == ["HelmRelease"]
    assert flux.chart_values(cluster, result.objects, outside=[secret("s", "x")]) == {
        "env": [{"name": "A", "value": "x"}]
    }


def test_a_large_integer_from_a_target_path_stays_an_integer(inlay):
    def inline(text):
        return inlay([release(valuesFrom=[ref("v", targetPath="n")]), config_map("v", text)]).values

    assert (inline("999999"), inline("1000000")) == ({"n": 999999}, {})


def test_a_literal_entry_is_taken_verbatim(inlay):
    text = "'a,b={c}\\.007'"
    items = [
        release(valuesFrom=[ref("v", targetPath="a\\.b.c", literal=True)]),
        config_map("v", text),
    ]
    assert inlay(items).values == {"a.b": {"c": text}}


def user_of(kind, name):
    source = {"configMapRef" if kind == "ConfigMap" else "secretRef": {"name": name}}
    return manifest("v1", "Pod", "pod", spec={"containers": [{"name": "c", "envFrom": [source]}]})


@pytest.mark.parametrize(
    ("other", "kept"),
    [
        (
            manifest(
                "v1", "Service", "app", labels={"app": "app"}, spec={"selector": {"app": "app"}}
            ),
            False,
        ),
        (
            {**user_of("ConfigMap", "app"), "metadata": {"name": "pod", "namespace": "elsewhere"}},
            False,
        ),
        (user_of("ConfigMap", "app"), True),
        (release("other", valuesFrom=[ref("app")]), True),
        (release("other", values={"existingConfigMap": "app"}), True),
    ],
)
def test_a_generated_config_map_is_dropped_only_if_nothing_else_names_it(other, kept, build):
    generator = {
        "configMapGenerator": [
            {"name": "app", "namespace": "apps", "literals": ["values.yaml=a: 1"]}
        ]
    }
    result = build(
        [release(valuesFrom=[ref("app")]), other], kustomization=generator, target={"name": "app"}
    )
    assert (result.spec("app")["values"], "ConfigMap" in result.kinds) == ({"a": 1}, kept)


def test_a_plainly_named_config_map_is_kept(build):
    result = build(
        [release(valuesFrom=[ref("v")]), config_map("v", "a: 1")],
        kustomization={"namePrefix": "p-"},
    )
    assert (result.values, result.kinds) == ({"a": 1}, ["ConfigMap", "HelmRelease"])


@pytest.mark.parametrize("others", [[], [user_of("Secret", "s")]])
def test_a_generated_secret_needs_no_name_reference(others, build, cluster, tmp_path):
    generator = {
        "namePrefix": "p-",
        "namespace": "apps",
        "secretGenerator": [{"name": "s", "literals": [f"values.yaml=a: {'x' * 90}"]}],
    }
    result = build([release(valuesFrom=[ref("s", "Secret")]), *others], kustomization=generator)
    assert flux.chart_values(cluster, result.objects, name="p-app") == {"a": "x" * 90}
    name = result.spec()["valuesFrom"][0]["name"]
    alone = kustomize(write(tmp_path / "alone", {"kustomization.yaml": generator}))
    assert name == alone.find("Secret")["metadata"]["name"] != "p-s"
    for pod in (item for item in result.items if item["kind"] == "Pod"):
        assert pod["spec"]["containers"][0]["envFrom"][0]["secretRef"]["name"].startswith("p-s-")


def test_the_name_for_what_stays_is_never_taken_from_another_object(inlay):
    inlay([*from_text('a: "${V}"'), config_map("app-inlay", "mine: 1")]).fails(
        "apps/app-inlay", "rename it"
    )


def test_what_stays_is_noted_in_the_results(inlay):
    (output,) = parse(inlay(from_text('a: "${V}"')).ok().out)
    assert [(r["severity"], r["resourceRef"]["name"]) for r in output["results"]] == [
        ("info", "app")
    ]


def test_a_template_that_goes_on_to_the_cluster_is_shielded(build, cluster):
    source = config_map("t", "name: ${{ release.metadata.name }}\nhost: ${V}\n")
    layers = [{"object": {"kind": "ConfigMap", "name": "t"}, "template": True}]
    once = build([release(), source], layers=layers).objects
    assert flux.chart_values(cluster, once, {"V": "x"}) == {"name": "app", "host": "x"}
    assert build([release(), once[0]], layers=layers).objects == once


def test_one_value_cannot_both_need_substitution_and_break_it(inlay):
    inlay(files={"v.yaml": "a: ${{ x }} ${V}"}, layers=[{"file": "v.yaml"}]).fails("v.yaml:1")
    own = release(values={"a": ["${{ x }}", "${V}"]})
    assert inlay([own]).items == [own]
