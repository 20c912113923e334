"""Paths that share a kustomize process, or are split over several, give what each gives alone."""

import os
import random
import shutil
from functools import partial

import pytest

from support import flux
from support.harness import LOCAL, commit, config_map, manifest, parse, ref, release, run, write
from support.programs import need

RBAC = "rbac.authorization.k8s.io/v1"
SOURCE = ("GitRepository", "flux-system")


@pytest.fixture
def render(tmp_path):
    """Builds the cluster, and gives the number of kustomize processes."""
    need("kustomize")
    script = f'#!/bin/sh\necho >> {tmp_path}/calls\nexec {shutil.which("kustomize")} "$@"\n'
    write(tmp_path, {"bin/kustomize": script, "calls": ""})
    (tmp_path / "bin/kustomize").chmod(0o755)

    def call(paths):
        owners = [flux.kustomization(name, f"./{name}", SOURCE) for name in paths]
        files = {f"{name}/{file}": text for name in paths for file, text in paths[name].items()}
        commit(tmp_path / "repo", {"cluster/all.yaml": owners, **files})
        command = ["helm-inlay", "build", "--flux", "cluster", "-o", tmp_path / "out"]
        path = f"{tmp_path}/bin:{os.environ['PATH']}"
        return run(*command, cwd=tmp_path / "repo", env={"PATH": path})

    return call


def assert_as_alone(tmp_path, paths):
    for name in paths:
        rendered = (tmp_path / "out" / name / "manifests.yaml").read_text().partition("\n")[2]
        as_listed = ["kustomize", "build", "--reorder=none", tmp_path / "repo" / name]
        assert rendered == run(*as_listed).ok().out
    return len((tmp_path / "calls").read_text())


def path(*objects, **fields):
    return {"kustomization.yaml": {"resources": ["all.yaml"], **fields}, "all.yaml": list(objects)}


def binding(account):
    subjects = [{"kind": "ServiceAccount", "name": account}]
    return manifest(RBAC, "ClusterRoleBinding", f"of-{account}", None, subjects=subjects)


def assorted(name):
    kinds = [
        ("example.com/v1", "Widget"),
        ("v1", "Service"),
        ("v1", "Pod"),
        ("apps/v1", "Deployment"),
    ]
    others = [manifest(version, kind, name) for version, kind in kinds]
    return [release(f"{name}-b"), release(f"{name}-a"), *others, config_map(name, "a: 1")]


def test_plain_paths_share_one_process(render, tmp_path):
    paths = {f"p{n}": path(*assorted(f"n{n}"), namespace=f"ns{n}") for n in range(8)}
    render(paths).ok()
    assert assert_as_alone(tmp_path, paths) == 2


def test_no_path_sees_the_objects_or_renames_of_another(render, tmp_path):
    pod = manifest(
        "v1", "Pod", "pod", spec={"volumes": [{"name": "x", "configMap": {"name": "c"}}]}
    )
    twin = "{apiVersion: v1, kind: Namespace, metadata: {name: twin, labels: {of: %s}}}"
    paths = {
        "user": path(pod),
        "prefixed": path(config_map("c", ""), namePrefix="p-"),
        "hashed": path(release(), configMapGenerator=[{"name": "c", "namespace": "apps"}]),
        "binding": path(binding("robot")),
        "account": path(manifest("v1", "ServiceAccount", "robot", None), namespace="theirs"),
        **{name: {**path(), "all.yaml": twin % name} for name in ("one", "two")},
    }
    render(paths).ok()
    assert_as_alone(tmp_path, paths)


def user_of(name, volume="configMap", **more):
    volumes = [{"name": "x", volume: {"name": name}}]
    return manifest(
        "apps/v1", "Deployment", "web", spec={"template": {"spec": {"volumes": volumes}}}, **more
    )


def generating(name, *objects, **fields):
    return path(*objects, configMapGenerator=[{"name": name, "literals": [f"of={name}"]}], **fields)


def test_paths_with_objects_of_one_name_share_a_process(render, tmp_path):
    claim = manifest("v1", "PersistentVolumeClaim", "${APP}")
    backups = [manifest(f"{group}.example.com/v1beta1", "Backup", "${APP}") for group in "ab"]
    target = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}
    scaler = manifest("autoscaling/v2", "HorizontalPodAutoscaler", "${APP}", spec=target)
    objects = claim, scaler, *backups, user_of("c"), config_map("c", "a: 1")
    paths = {f"p{n}": path(*objects, namespace="one") for n in range(6)}
    render(paths).ok()
    assert assert_as_alone(tmp_path, paths) == 2


def test_cluster_wide_objects_of_one_name_keep_their_references(render, tmp_path):
    def one_path(place):
        role = manifest(
            RBAC,
            "ClusterRole",
            "r",
            None,
            rules=[{"resources": ["configmaps"], "resourceNames": [f"of-{place}"]}],
        )
        return generating(f"of-{place}", role, namespace=place)

    def bound(place):
        subjects = [{"kind": "ServiceAccount", "name": place, "namespace": "default"}]
        account = manifest("v1", "ServiceAccount", place, None)
        return path(
            account,
            manifest(RBAC, "ClusterRoleBinding", "b", None, subjects=subjects),
            namespace=place,
        )

    paths = {f"{make.__name__}-{n}": make(f"n{n}") for make in (one_path, bound) for n in range(3)}
    render(paths).ok()
    assert_as_alone(tmp_path, paths)


def test_paths_with_hashed_names_share_a_process(render, tmp_path):
    paths = {f"p{n}": generating(f"c{n}", user_of(f"c{n}"), namespace="one") for n in range(6)}
    render(paths).ok()
    assert assert_as_alone(tmp_path, paths) == 2


def test_a_path_gets_the_name_references_of_its_own_configurations_only(render, tmp_path):
    def names_in(**spec):
        fields = [{"kind": "Widget", "path": "spec/from/name", **spec}]
        return {"names.yaml": {"nameReference": [{"kind": "ConfigMap", "fieldSpecs": fields}]}}

    paths = {}
    for n, files in enumerate([names_in(), {}, names_in(version="v1")] * 2):
        widget = manifest("example.com/v1", "Widget", "w", spec={"from": {"name": f"c{n}"}})
        paths[f"p{n}"] = generating(f"c{n}", widget, configurations=list(files)) | files
    render(paths).ok()
    assert assert_as_alone(tmp_path, paths) == 5


@pytest.mark.parametrize("seed", range(6))
def test_random_paths_with_few_names_give_what_each_gives_alone(seed, render, tmp_path):
    chance = random.Random(seed)

    def one_path():
        name = partial(chance.choice, "abcdef")
        rules = [{"resources": ["configmaps"], "resourceNames": [name()]}]
        objects = [
            user_of(name()),
            manifest("v1", "Pod", name(), spec={"volumes": [{"configMap": {"name": name()}}]}),
            manifest(RBAC, "ClusterRole", name(), None, rules=rules),
            manifest("v1", "ServiceAccount", name()),
            binding(name()),
            config_map(name(), "a: 1", namespace="other"),
            manifest("example.com/v1", "Widget", name()),
        ]
        some = chance.sample(objects, chance.randint(1, 3))
        if chance.random() < 0.3:
            return path(*some, namespace=chance.choice("xy"))
        return generating(
            name(),
            *(one for one in some if one["kind"] != "ConfigMap"),
            namespace=chance.choice("xy"),
        )

    paths = {f"p{n}": one_path() for n in range(14)}
    render(paths).ok()
    assert_as_alone(tmp_path, paths)


def test_a_merge_keeps_the_lists_of_built_in_kinds_beside_paths_without_the_schema(
    render, tmp_path
):
    def pod(*names):
        return manifest("v1", "Pod", "pod", spec={"containers": [{"name": n} for n in names]})

    paths = {
        "custom": path(release(values={"l": [1]}), patches=[{"path": "patch.yaml"}])
        | {"patch.yaml": release(values={"l": [2]})},
        "core": path(pod("a"), patches=[{"path": "patch.yaml"}]) | {"patch.yaml": pod("b")},
    }
    render(paths).ok()
    assert_as_alone(tmp_path, paths)
    assert "name: a" in (tmp_path / "out/core/manifests.yaml").read_text()


def test_only_the_failing_path_of_a_batch_is_blamed(render):
    patches = [{"path": "patch.yaml"}]
    broken = path(release("broken"), patches=patches) | {"patch.yaml": release("gone")}
    result = render({"good": path(release(valuesFrom=[ref("outside")])), "bad": broken})
    assert "good" not in result.fails("Kustomization flux-system/bad", "bad/").err


def large(*more):
    files = {f"f{n}.yaml": config_map(f"c{n * 37 % 100}", "") for n in range(100)}
    files = {"first.yaml": list(more[:1]), **files, "last.yaml": list(more[1:])} if more else files
    return {"kustomization.yaml": {"resources": list(files), "namespace": "moved"}, **files}


@pytest.mark.parametrize(
    ("more", "calls"),
    [([], 3), ([binding("robot"), manifest("v1", "ServiceAccount", "robot", None)], 4)],
)
def test_a_large_path_is_split_unless_its_parts_refer_to_each_other(more, calls, render, tmp_path):
    render({"large": large(*more)}).ok()
    assert assert_as_alone(tmp_path, ["large"]) == calls


def test_an_object_that_two_shards_have_is_refused(render):
    render({"large": large(release(), release())}).fails("is in the build twice")


@pytest.mark.parametrize(
    "twins",
    [
        [manifest("v1", "ConfigMap", "twin", space, LOCAL) for space in (None, None)],
        [manifest(RBAC, "ClusterRole", "twin", space) for space in ("one", "two")],
    ],
)
def test_shards_refuse_whatever_kustomize_takes_for_one_object(twins, render):
    render({"large": large(*twins)}).fails("is in the build twice")


def test_local_config_of_one_path_does_not_change_the_binding_of_another(render, tmp_path):
    account = manifest("v1", "ServiceAccount", "robot", None, LOCAL)
    paths = {"account": path(account, release(), namespace="x"), "binding": path(binding("robot"))}
    render(paths).ok()
    assert_as_alone(tmp_path, paths)


_POD = "{apiVersion: v1, kind: Pod, metadata: {name: pod}, spec: {containers: [%s]}}"


@pytest.mark.parametrize("arguments", ['["it\\\'s"]', "[--listen=:, x]", "[a]"])
@pytest.mark.parametrize("schema_in", ["", "odd", "odd/base"])
def test_lists_are_merged_by_the_built_in_schema_whatever_else_a_path_has(
    arguments, schema_in, render, tmp_path
):
    """Flux adds a kustomization's own schema to the built-in one."""
    own = {"openapi": {"path": "schema.json"}}
    files = {
        "kustomization.yaml": {"resources": ["base"], "patches": [{"path": "patch.txt"}]}
        | (own if schema_in == "odd" else {}),
        "base/kustomization.yaml": {"resources": ["pod.yaml"]}
        | (own if schema_in == "odd/base" else {}),
        "base/pod.yaml": _POD % "{name: main, image: one}, {name: side, image: two}",
        "patch.txt": _POD % f"{{name: main, args: {arguments}}}",
        **dict.fromkeys(["schema.json", "base/schema.json"], '{"definitions": {}}'),
    }
    render({"odd": files}).ok()
    (pod,) = parse((tmp_path / "out/odd/manifests.yaml").read_text())
    assert [container["image"] for container in pod["spec"]["containers"]] == ["one", "two"]
