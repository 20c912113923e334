"""The plugin directory, containers, and one example through every host."""

import json
import shutil

import pytest

from support.harness import (
    FUNCTION,
    LOCAL,
    helm_values,
    kustomize,
    manifest,
    parse,
    release,
    run,
    snapshot,
    write,
)
from support.programs import ROOT
from support.servers import kubeconfig

VALUES = "a: yes\nb: '08'\nc:\nd: [{}]\ne: 1e3\nf: |\n  two\n  lines\ng: x.${V}\n"
WANTED = {
    "a": True,
    "b": "08",
    "c": None,
    "d": [{}],
    "e": 1000,
    "f": "two\nlines\n",
    "g": "x.${V}",
    "own": 1,
}
CONTAINER = (
    "container:\n  image: localhost/helm-inlay:local\n  mounts: [{type: bind, src: ., dst: /pkg}]\n"
)
PLUGINS = "--enable-alpha-plugins"


def last_call(docker):
    return " ".join(json.loads(docker["DOCKER_CALLS"].read_text().splitlines()[-1]))


@pytest.fixture
def plugin(tmp_path_factory):
    env = {"HOME": tmp_path_factory.mktemp("home")}
    run("helm-inlay", "install", env=env).ok()
    return env


def package(folder, annotations, **files):
    spec = helm_values(annotations=annotations, layers=[{"file": "v.values"}])
    return write(
        folder,
        {
            "release.yaml": release(values={"own": 1}),
            "inlay.yaml": spec,
            "v.values": VALUES,
            **files,
        },
    )


def as_kustomization(folder, annotations):
    listing = {"resources": ["release.yaml"], "transformers": ["inlay.yaml"]}
    return write(package(folder, annotations), {"kustomization.yaml": listing})


def as_kpt_package(folder, step):
    kptfile = manifest(
        "kpt.dev/v1", "Kptfile", "p", None, pipeline={"mutators": [{"exec": "helm-inlay", **step}]}
    )
    return package(folder, LOCAL, Kptfile=kptfile)


def in_place(folder, *command, env=None):
    run(*command, cwd=folder, env=env).ok()
    once = snapshot(folder)
    run(*command, cwd=folder, env=env).ok()
    assert snapshot(folder) == once
    return parse(once["release.yaml"])[0]["spec"]["values"]


HOSTS = {
    "kustomize-exec": lambda d, _: kustomize(as_kustomization(d, FUNCTION)).values,
    "kustomize-plugin": lambda d, env: (
        run("kustomize", "build", PLUGINS, as_kustomization(d, None), env=env).values
    ),
    "kubectl-plugin": lambda d, env: (
        run("kubectl", "kustomize", PLUGINS, as_kustomization(d, None), env=env).values
    ),
    "kustomize-container": lambda d, env: (
        run(
            "kustomize",
            "build",
            PLUGINS,
            as_kustomization(d, dict.fromkeys(FUNCTION, CONTAINER)),
            env=env,
        ).values
    ),
    "kustomize-fn-run": lambda d, _: in_place(
        package(d, FUNCTION, **{"plain.yaml": "not: a manifest\n"}),
        "kustomize",
        "fn",
        "run",
        ".",
        "--enable-exec",
    ),
    "kpt-render-config-path": lambda d, _: in_place(
        as_kpt_package(d, {"configPath": "inlay.yaml"}), "kpt", "fn", "render", "--allow-exec"
    ),
    "kpt-render-config-map": lambda d, _: in_place(
        as_kpt_package(d, {"configMap": {"a": "b"}}), "kpt", "fn", "render", "--allow-exec"
    ),
    "kpt-render-no-config": lambda d, _: in_place(
        as_kpt_package(d, {}), "kpt", "fn", "render", "--allow-exec"
    ),
    "kpt-eval": lambda d, _: in_place(
        package(d, LOCAL), "kpt", "fn", "eval", "--exec", "helm-inlay", "--fn-config", "inlay.yaml"
    ),
    "kpt-eval-container": lambda d, env: in_place(
        package(d, LOCAL),
        "kpt",
        "fn",
        "eval",
        "-i",
        "localhost/helm-inlay:local",
        "--mount",
        f"type=bind,src={d},dst=/pkg",
        env=env,
    ),
    "build-kustomization": lambda d, _: (
        run("helm-inlay", "build", as_kustomization(d, FUNCTION)).values
    ),
    "build-plugin": lambda d, env: (
        run("helm-inlay", "build", as_kustomization(d, None), env=env).values
    ),
    "build-kpt": lambda d, _: run("helm-inlay", "build", as_kpt_package(d, {})).values,
}


@pytest.mark.parametrize("host", HOSTS)
def test_one_example_gives_the_same_values_through_every_host(host, tmp_path, plugin, docker):
    assert HOSTS[host](tmp_path, plugin | docker) == WANTED


def test_the_plugin_route_fails_the_build_when_it_cannot_run(plugin):
    example = ROOT / "examples/plugin-directory"
    assert run("kubectl", "kustomize", PLUGINS, example, env=plugin).values["replicaCount"] == 1
    run("kubectl", "kustomize", example, env=plugin).fails("external plugins disabled")
    run("kubectl", "kustomize", PLUGINS, example).fails("unable to find plugin")


def test_the_plugin_route_generates_and_shows_errors(plugin, tmp_path):
    spec = helm_values(
        annotations=None,
        release={"metadata": {"name": "made"}, "spec": {}},
        layers=[{"file": "v.yaml"}],
    )
    write(tmp_path, {"kustomization.yaml": {"generators": ["inlay.yaml"]}, "inlay.yaml": spec})
    run("kustomize", "build", PLUGINS, tmp_path, env=plugin).fails("there is no file v.yaml")
    assert run(
        "kustomize", "build", PLUGINS, write(tmp_path, {"v.yaml": "a: 1"}), env=plugin
    ).values == {"a": 1}


def test_kustomize_runs_the_container_as_nobody_on_mounted_files(docker, tmp_path):
    example = shutil.copytree(ROOT / "examples/container", tmp_path / "example")
    assert run("kustomize", "build", PLUGINS, example, env=docker).values["replicaCount"] == 1
    assert "--network none --user nobody" in last_call(docker)
    calls = docker["DOCKER_CALLS"].read_text()
    assert (
        run("helm-inlay", "build", example, "--var", "a=b", env=docker).values["replicaCount"] == 1
    )
    assert docker["DOCKER_CALLS"].read_text() == calls
    spec = (example / "inlay.yaml").read_text()
    write(example, {"inlay.yaml": spec.replace("        - {type: bind, src: ., dst: /pkg}\n", "")})
    run("kustomize", "build", PLUGINS, example, env=docker).fails("mount the package at /pkg")


def test_kustomize_lets_the_container_read_a_cluster(docker, cluster, tmp_path):
    config = kubeconfig(
        tmp_path / "config", {"lab": (cluster.cluster, {"token": cluster.tokens["reader"]})}
    )
    flags = [
        "--network",
        "--as-current-user",
        "--mount",
        f"type=bind,src={config},dst=/kubeconfig",
        "-e",
        "KUBECONFIG=/kubeconfig",
    ]
    result = run(
        "kustomize", "build", PLUGINS, *flags, ROOT / "examples/container-cluster", env=docker
    )
    assert result.values == {"network": {"id": "net-0042"}}
    assert "--network host" in last_call(docker)


def test_kpt_runs_the_container_on_siblings_and_the_lock_alone(docker, cluster, tmp_path):
    example = shutil.copytree(ROOT / "examples/kpt-container", tmp_path / "example")
    (example / "Kptfile.example").rename(example / "Kptfile")
    run("helm-inlay", "lock", "--check", example, env=cluster.env).ok()
    values = in_place(example, "kpt", "fn", "render", env=docker)
    assert (values["replicaCount"], values["network"]) == (1, {"id": "net-0042"})
    assert "--network none --user nobody" in last_call(docker)
    assert "--mount" not in last_call(docker)
    write(
        example,
        {"more.yaml": helm_values("more", LOCAL, layers=[{"file": "v.values", "optional": True}])},
    )
    run("kpt", "fn", "render", example, env=docker).fails("files are not visible")
