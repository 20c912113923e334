"""`helm-inlay build`."""

import json
import os
import pty
import shutil

import pytest

from support import flux, servers
from support.harness import commit, config_map, manifest, parse, ref, release, run, snapshot, write
from support.programs import ROOT, need

ENCRYPTED = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]"
CLUSTERS = ["clusters/staging", "clusters/production"]


@pytest.fixture
def fleet(tmp_path):
    folder = shutil.copytree(ROOT / "examples/flux", tmp_path / "fleet")
    commit(folder)
    return folder


def build_flux(fleet, *flags):
    return run("helm-inlay", "build", "--flux", *CLUSTERS, "-o", "rendered", *flags, cwd=fleet)


def rendered(fleet, place):
    return parse((fleet / "rendered" / place / "manifests.yaml").read_text())


def test_two_clusters_go_the_whole_way_from_git_to_the_chart(fleet, cluster, tmp_path):
    build_flux(fleet).ok()
    pulled = tmp_path / "pulled"
    pulled.mkdir()
    with servers.registry(tmp_path) as host:
        origin = ["--source", "https://example.com/fleet", "--revision", "main@sha1:" + "0" * 40]
        run(
            "flux",
            "push",
            "artifact",
            f"oci://{host}/fleet:latest",
            "--path",
            fleet / "rendered",
            *origin,
        ).ok()
        run("flux", "pull", "artifact", f"oci://{host}/fleet:latest", "--output", pulled).ok()
    for name, replicas, account in (("staging", 1, "004"), ("production", 3, "005")):
        in_cluster = run("kustomize", "build", pulled / "clusters" / name)
        cluster.namespace("flux-system")
        cluster.kubectl(
            "apply", "--server-side", "--dry-run=server", "-f", "-", stdin=in_cluster.ok().out
        )
        built = flux.build_path(pulled, in_cluster.find("Kustomization", "apps")).ok()
        cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", stdin=built.out)
        write(tmp_path, {"shown.yaml": flux.shown_values(cluster, "apps", "podinfo")})
        assert flux.helm_sees(tmp_path, tmp_path / "shown.yaml") == {
            "replicaCount": replicas,
            "image": {"tag": "6.10"},
            "ui": {"message": name},
            "ingress": {"host": f"podinfo.{name}.example.com"},
            "account": account,
        }


def test_the_output_is_deterministic_replaced_only_on_success_and_only_ours(fleet):
    build_flux(fleet).ok()
    write(fleet, {"rendered/README.md": "mine", "rendered/apps/staging/mine.yaml": "mine"})
    first = snapshot(fleet / "rendered")
    build_flux(fleet).ok()
    assert snapshot(fleet / "rendered") == first
    write(fleet, {"apps/staging/values.yaml": "changed: 1", "apps/production/values.yaml": "["})
    build_flux(fleet).fails("apps/production/values.yaml:2")
    assert snapshot(fleet / "rendered") == first
    for name in ("staging", "production"):
        (fleet / f"clusters/{name}/apps.yaml").unlink()
    build_flux(fleet).ok()
    left = {name for name in snapshot(fleet / "rendered") if not name.startswith(("clusters", "."))}
    assert left == {"README.md", "apps/staging/mine.yaml"}
    write(fleet, {"rendered/clusters/staging/manifests.yaml": "mine"})
    build_flux(fleet).fails("did not write")
    run("helm-inlay", "build", "--flux", *CLUSTERS, "-o", ".", cwd=fleet).fails("its own source")


def test_sops_documents_come_through_with_every_value_in_its_place(fleet):
    sealed = manifest(
        "v1",
        "Secret",
        "sealed",
        stringData={"k": ENCRYPTED},
        sops={"mac": ENCRYPTED, "lastmodified": "2026-01-02T03:04:05Z"},
    )
    write(
        fleet,
        {
            "clusters/staging/deep/secret.sops.yaml": sealed,
            "clusters/staging/.sops.yaml": "creation_rules: []",
        },
    )
    build_flux(fleet).ok()
    assert sealed in rendered(fleet, "clusters/staging")


def test_only_paths_of_this_repository_are_followed(fleet):
    elsewhere = manifest(
        "source.toolkit.fluxcd.io/v1",
        "GitRepository",
        "other",
        "flux-system",
        spec={"url": "https://example.com/other"},
    )
    nested = flux.kustomization("nested", "./more", ("OCIRepository", "rendered"))
    write(
        fleet,
        {
            "clusters/staging/other.yaml": [
                elsewhere,
                flux.kustomization("theirs", "./more/deep", ("GitRepository", "other")),
                nested,
            ],
            "more/one.yaml": config_map("one", ""),
            "more/deep/kustomization.yaml": {"resources": ["two.yaml"]},
            "more/deep/two.yaml": config_map("two", ""),
        },
    )
    assert "theirs is not followed" in build_flux(fleet).ok().err
    assert [item["metadata"]["name"] for item in rendered(fleet, "more")] == ["two", "one"]
    assert not (fleet / "rendered/more/deep").exists()
    build_flux(fleet, "--source", "rendered", "--source", "other").ok()
    assert (fleet / "rendered/more/deep").exists()
    shutil.rmtree(fleet / "more")
    build_flux(fleet).fails("flux-system/nested", "./more is not in this repository")


def test_a_flux_patch_that_adds_a_secret_still_beats_the_inlined_values(fleet, cluster):
    text = json.dumps(release("podinfo", valuesFrom=[ref("s", "Secret")]))
    owner = flux.kustomization(
        "apps",
        "./apps/staging",
        ("OCIRepository", "rendered"),
        patches=[{"patch": text}],
        components=["../extra"],
    )
    component = {
        "apiVersion": "kustomize.config.k8s.io/v1alpha1",
        "kind": "Component",
        "resources": ["s.yaml"],
    }
    write(
        fleet,
        {
            "clusters/staging/apps.yaml": owner,
            "apps/extra/kustomization.yaml": component,
            "apps/extra/s.yaml": manifest(
                "v1", "Secret", "s", stringData={"values.yaml": "replicaCount: 9"}
            ),
        },
    )
    build_flux(fleet).ok()
    (spec,) = (
        item["spec"]
        for item in rendered(fleet, "clusters/staging")
        if item["metadata"]["name"] == "apps"
    )
    assert not spec.keys() & {"patches", "components"}
    assert (
        flux.chart_values(cluster, rendered(fleet, spec["path"]), name="podinfo")["replicaCount"]
        == 9
    )


def test_variables_beat_those_of_the_specs_and_stay_text(build, tmp_path):
    build(vars={"v": "spec"}, layers=[{"valuesExpr": "vars.v", "targetPath": "v"}]).ok()
    assert run("helm-inlay", "build", tmp_path, "--var", "v=007, a=b").values == {"v": "007, a=b"}


def test_a_kustomization_that_never_heard_of_the_function_is_inlined(tmp_path):
    listing = {
        "resources": ["r.yaml"],
        "configMapGenerator": [{"name": "v", "literals": ["values.yaml=a: 1"]}],
    }
    write(
        tmp_path,
        {
            "kustomization.yaml": listing,
            "r.yaml": release(valuesFrom=[ref("v")]),
            "json.py": "raise SystemExit(3)",
        },
    )
    result = run("helm-inlay", "build", ".", cwd=tmp_path)
    assert (result.values, result.kinds) == ({"a": 1}, ["HelmRelease"])


def test_a_kpt_package_is_built_without_being_touched(tmp_path):
    example = shutil.copytree(ROOT / "examples/kpt", tmp_path / "kpt")
    before = snapshot(example)
    result = run("helm-inlay", "build", example, "--var", "env=defaults")
    assert (result.values["replicaCount"], len(result.items), snapshot(example)) == (1, 1, before)
    assert "annotations" not in result.items[0]["metadata"]


def test_several_directories_keep_their_paths(fleet):
    run("helm-inlay", "build", "apps/staging", "apps/production", "-o", "rendered", cwd=fleet).ok()
    assert run("kustomize", "build", fleet / "rendered/apps/production").values["replicaCount"] == 3


def test_progress_is_shown_on_a_terminal_only(fleet):
    need("kustomize")
    screen, terminal = pty.openpty()
    run("sh", "-c", f"helm-inlay build apps/staging 2> {os.ttyname(terminal)}", cwd=fleet).ok()
    assert "Rendering 1/1 apps/staging" in os.read(screen, 4096).decode()
    assert "Rendering" not in run("helm-inlay", "build", "apps/staging", cwd=fleet).ok().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["build", "gone"], "no such directory"),
        (["build", "kustomization.yaml"], "name its directory"),
        (["build", ".", "-o", "kustomization.yaml"], "-o takes a directory"),
        (["build", ".", "--var", "x"], "name=value"),
        (["biuld"], "invalid choice"),
        (["build", "."], "kustomization.yaml:2: there is no file gone.yaml"),
    ],
)
def test_a_wrong_command_is_a_clear_error(arguments, message, tmp_path):
    write(tmp_path, {"kustomization.yaml": {"resources": ["gone.yaml"]}})
    run("helm-inlay", *arguments, cwd=tmp_path).fails(message)


def test_an_encrypted_env_file_is_refused_rather_than_rendered_beyond_decryption(tmp_path):
    listing = {"secretGenerator": [{"name": "s", "envs": ["s.env"]}]}
    write(
        tmp_path, {"kustomization.yaml": listing, "s.env": f"A={ENCRYPTED}\nsops_mac={ENCRYPTED}\n"}
    )
    run("helm-inlay", "build", tmp_path).fails("list the file under `files`")


def test_a_relay_that_dies_fails_the_build_and_does_not_hang_it(tmp_path):
    need("kustomize")
    write(tmp_path, {"bin/cat": "#!/bin/sh\nexit 1\n", "app/release.yaml": release()})
    (tmp_path / "bin/cat").chmod(0o755)
    path = f"{tmp_path}/bin:{os.environ['PATH']}"
    run("helm-inlay", "build", "app", cwd=tmp_path, env={"PATH": path}).fails("exit status 1")
