"""What a run does under plain kustomize when it is not the last step, or cannot know."""

import os
import sys

import pytest

from support import flux
from support.harness import (
    FUNCTION,
    KUSTOMIZE,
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
from support.levels import GENERATED, json_patch, layer, level, patch
from support.programs import need
from support.trees import NAME_REFERENCE

PLUGINS = "--enable-alpha-plugins"
IMAGE = (
    "container:\n  image: localhost/helm-inlay:local\n  mounts: [{type: bind, src: ., dst: /pkg}]\n"
)
CONTAINER = dict.fromkeys(FUNCTION, IMAGE)
NAMES = {"files": {"names.yaml": NAME_REFERENCE}, "configurations": ["names.yaml"]}
OUTSIDE = [secret("s", "{a: secret, c: secret}")]


def base(folder, spec=None, **options):
    own = [release(valuesFrom=[ref("v")], values={"own": 1})]
    spec = layer(b="layer", c="layer") if spec is None else spec
    return level(folder / "base", own, spec, namespace="apps", **GENERATED, **options)


def test_a_directory_that_only_gathers_lets_each_app_inline(tmp_path):
    base(tmp_path)
    other = config_map("other", "a: 1")
    patches = json_patch("add", "/spec/interval", "2h")
    result = kustomize(level(tmp_path / "top", ["../base", other], patches=patches, namespace="x"))
    assert result.values == {"a": "base", "b": "layer", "c": "layer", "own": 1}
    assert (result.kinds, result.err) == (["ConfigMap", "HelmRelease"], "")


MORE = config_map("more", "{a: more, b: more, d: more}")
LATER = {
    "sets values": (json_patch("add", "/spec/values", {"b": "patch"}), "base patch layer"),
    "appends a Secret": (
        json_patch("add", "/spec/valuesFrom/-", ref("s", "Secret")),
        "secret layer secret",
    ),
    "appends a ConfigMap": (
        json_patch("add", "/spec/valuesFrom/-", ref("more")),
        "more layer layer",
    ),
    "sets references": (patch(valuesFrom=[ref("s", "Secret"), ref("more")]), "more layer layer"),
    "sets both": (patch(valuesFrom=[ref("more")], values={"b": "patch"}), "more patch layer"),
    "removes references": (json_patch("remove", "/spec/valuesFrom"), "- layer layer"),
}


@pytest.mark.parametrize("name", LATER)
def test_layers_stand_where_a_later_patch_cannot_harm_them(name, tmp_path, cluster):
    patches, wanted = LATER[name]
    base(tmp_path)
    top = level(tmp_path / "top", ["../base", MORE], patches=patches, **NAMES)
    result = kustomize(top)
    values = flux.chart_values(cluster, result.objects, outside=OUTSIDE)
    assert " ".join(values.get(key, "-") for key in "abc") == wanted
    assert "may yet change them; list the function last in kustomization.yaml" in result.err


@pytest.mark.parametrize(
    "patches",
    [
        patch(valuesFrom=[ref("more"), ref("s", "Secret")]),
        patch(valuesFrom=[ref("more")], values={"b": None}),
        patch(valuesFrom=[ref("more", targetPath="b.c")]),
        patch(valuesFiles=["v.yaml"]),
    ],
    ids=["between references", "a null", "a targetPath", "a short form"],
)
def test_a_layer_without_a_safe_place_is_refused_with_the_patchs_line(patches, tmp_path):
    base(tmp_path)
    top = level(tmp_path / "top", ["../base", MORE], patches=patches, **NAMES)
    kustomize(top).fails("kustomization.yaml:7: this may change", "list the function last in")


def test_a_config_map_that_an_overlay_supplies_stands_below_the_layers(tmp_path, cluster):
    level(tmp_path / "base", [release(valuesFrom=[ref("more")])], layer(b="layer"))
    values = flux.chart_values(
        cluster, kustomize(level(tmp_path / "top", ["../base", MORE])).objects
    )
    assert values == {"a": "more", "b": "layer", "d": "more"}


def test_a_reference_that_would_dangle_is_refused(tmp_path):
    level(tmp_path / "base", [release(valuesFrom=[ref("v", optional=True)])], {})
    top = level(tmp_path / "top", ["../base"], namespace="apps", **GENERATED)
    kustomize(top).fails("ConfigMap v is renamed after", "configure `nameReference`")


def test_a_pods_config_map_never_loses_its_hash(tmp_path):
    base(tmp_path)
    pod = manifest("v1", "Pod", "pod", spec={"volumes": [{"configMap": {"name": "v"}}]})
    patches = json_patch("add", "/data/other", "x", kind="ConfigMap")
    patches[0]["target"]["name"] = "v"
    top = level(tmp_path / "top", ["../base", pod], patches=patches)
    kustomize(top).fails("this may change ConfigMap apps/v, and so its name")


def test_an_optional_layer_does_not_miss_an_overlays_object_in_silence(tmp_path):
    level(tmp_path / "base", [release()], {"layers": [{"object": ref("more"), "optional": True}]})
    kustomize(level(tmp_path / "top", ["../base", MORE])).fails("objects.yaml:1: this may change")


@pytest.mark.parametrize("in_base", [True, False], ids=["replaces", "supplies"])
def test_an_overlay_decides_the_secret_that_a_bases_layer_names(in_base, tmp_path, cluster):
    def generator(word, **more):
        return [{"name": "s", "namespace": "apps", "literals": [f"key={word}"], **more}]

    layers = [{"object": ref("s", "Secret"), "valuesKey": "key", "targetPath": "password"}]
    own = {"secretGenerator": generator("base")} if in_base else {}
    level(tmp_path / "base", [release()], {"layers": layers}, **own)
    later = generator("overlay", behavior="replace" if in_base else "create")
    built = kustomize(level(tmp_path / "top", ["../base"], secretGenerator=later, **NAMES))
    assert flux.chart_values(cluster, built.objects) == {"password": "overlay"}
    loose = kustomize(level(tmp_path / "top", ["../base"], secretGenerator=later))
    loose.fails("after the function has run")


@pytest.mark.parametrize(
    ("layers", "patches"),
    [
        ([{"object": ref("v")}], json_patch("add", "/data/values.yaml", "a: 1", kind="ConfigMap")),
        ([{"valuesExpr": "values.own", "targetPath": "copy"}], patch(values={"own": 2})),
        ([{"patch": [{"op": "remove", "path": "/a"}]}], patch(values={"own": 2})),
    ],
    ids=["an object", "the values so far", "a patch layer"],
)
def test_a_layer_whose_input_may_yet_change_is_refused(layers, patches, tmp_path):
    base(tmp_path, {"layers": layers})
    kustomize(level(tmp_path / "top", ["../base"], patches=patches)).fails("this may change")


def test_a_patch_that_cannot_be_read_may_do_anything(tmp_path):
    base(tmp_path)
    absolute = write(tmp_path, {"patch.yaml": release(valuesFrom=[ref("s", "Secret")])})
    top = level(tmp_path / "top", ["../base"], patches=[{"path": f"{absolute}/patch.yaml"}])
    result = run(*KUSTOMIZE, "--load-restrictor=LoadRestrictionsNone", top)
    result.fails("kustomization.yaml:4: this may change")


def wiped_by_a_patch(folder, function=FUNCTION):
    """A tree whose values are lost if the base's run takes itself for the last."""
    base(folder, function=function)
    return level(folder / "top", ["../base"], patches=json_patch("add", "/spec/values", {"d": 1}))


def is_kept_by_reference(result):
    return result.values == {"d": 1} and len(result.spec()["valuesFrom"]) == 2


@pytest.mark.parametrize(
    ("cwd", "words"),
    [
        ("top", "build --enable-alpha-plugins --enable-exec"),
        ("base", "build --enable-exec ../top/ --enable-alpha-plugins"),
        (".", "build top --enable-exec=true --enable-alpha-plugins=true"),
        (".", "--enable-exec=true build --enable-alpha-plugins -- top"),
        (".", "build --helm-command base --network --enable-alpha-plugins --enable-exec link"),
        (".", "build --load-restrictor LoadRestrictionsNone -ebase top --enable-exec " + PLUGINS),
    ],
)
def test_the_directory_is_found_however_kustomize_is_called(cwd, words, tmp_path):
    (tmp_path / "link").symlink_to(wiped_by_a_patch(tmp_path))
    assert is_kept_by_reference(run("kustomize", *words.split(), cwd=tmp_path / cwd))


@pytest.mark.parametrize("command", ["kubectl kustomize", "kubectl -n base kustomize"])
def test_kubectl_is_looked_at_as_kustomize_is(command, tmp_path):
    env = {"HOME": tmp_path}
    run("helm-inlay", "install", env=env).ok()
    top = wiped_by_a_patch(tmp_path, None)
    assert is_kept_by_reference(run(*command.split(), "top", PLUGINS, cwd=tmp_path, env=env))
    level(top, ["../base"], {}, function=None, patches=json_patch("add", "/spec/values", {"d": 1}))
    result = run(*command.split(), PLUGINS, top, env=env)
    assert result.values == {"a": "base", "b": "layer", "c": "layer", "d": 1}


def test_a_run_does_not_wait_for_one_that_kustomize_will_skip(tmp_path):
    env = {"HOME": tmp_path}
    run("helm-inlay", "install", env=env).ok()
    base(tmp_path, function=None)
    result = run("kustomize", "build", PLUGINS, level(tmp_path / "top", ["../base"], {}), env=env)
    assert result.values == {"a": "base", "b": "layer", "c": "layer", "own": 1}


def test_without_proc_the_command_is_asked_of_ps_and_lsof(tmp_path):
    need("ps", "lsof")
    script = (
        f"#!{sys.executable}\nimport os\nfrom helm_inlay.cli.main import main\n"
        "exists = os.path.exists\nos.path.exists = lambda p: p[:5] != '/proc' and exists(p)\nmain()"
    )
    write(tmp_path, {"bin/helm-inlay": script}).joinpath("bin/helm-inlay").chmod(0o755)
    wiped_by_a_patch(tmp_path)
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    assert is_kept_by_reference(run(*KUSTOMIZE, "top", cwd=tmp_path, env=env))


@pytest.fixture
def in_container(docker, tmp_path):
    """Builds an overlay of a base whose run cannot see the rest of the build."""
    base(tmp_path, function=CONTAINER)

    def build(*objects, function=FUNCTION, **fields):
        top = tmp_path / "top"
        level(top, ["../base", *objects], layer(c="top"), function=function, **fields)
        return kustomize(top, env=docker)

    return build


@pytest.mark.parametrize("function", [FUNCTION, CONTAINER], ids=["exec", "container"])
def test_a_run_after_a_container_adds_to_an_untouched_stack(function, in_container):
    patches = json_patch("add", "/spec/interval", "2h")
    result = in_container(function=function, namePrefix="p-", namespace="x", patches=patches)
    assert result.values == {"a": "base", "b": "layer", "c": "top", "own": 1}
    assert result.kinds == ["HelmRelease"]


@pytest.mark.parametrize("function", [FUNCTION, CONTAINER], ids=["exec", "container"])
@pytest.mark.parametrize(
    "patches",
    [
        json_patch("add", "/spec/values", {"d": 1}),
        patch(values={"a": "base"}),
        patch(valuesFrom=[ref("s", "Secret")]),
        json_patch("replace", "/data/values.yaml", "a: patch", kind="ConfigMap"),
    ],
    ids=["values", "an equal pin", "references", "the dropped ConfigMap"],
)
def test_a_run_after_a_container_refuses_what_has_been_touched(patches, function, in_container):
    in_container(function=function, patches=patches).fails(
        "is changed after a run that had to inline it", "only in the outermost kustomization"
    )


def test_a_run_after_a_container_refuses_an_image_in_the_inlined_values(docker, tmp_path):
    base(tmp_path, layer(containers=[{"image": "busybox:1"}]), function=CONTAINER)
    top = level(tmp_path / "top", ["../base"], {}, images=[{"name": "busybox", "newTag": "2"}])
    kustomize(top, env=docker).fails("is changed after a run that had to inline it")
    assert run("helm-inlay", "build", top).values["containers"] == [{"image": "busybox:1"}]


def test_a_generators_layers_stand_above_the_config_map_that_it_cannot_see(tmp_path, cluster):
    made = {key: release(valuesFrom=[ref("more")])[key] for key in ("metadata", "spec")}
    files = {"made.yaml": helm_values(release=made, **layer(b="layer"))}
    result = kustomize(level(tmp_path, [MORE], None, files, generators=["made.yaml"]))
    assert flux.chart_values(cluster, result.objects) == {"a": "more", "b": "layer", "d": "more"}
