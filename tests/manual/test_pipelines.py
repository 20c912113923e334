"""The pipeline examples."""

import json
import shutil
import sys

import pytest

from support import flux
from support.chart_servers import chart, chart_registry
from support.fixtures import network
from support.fleets import Fleet, app, git_source, owner, setting
from support.harness import commit, config_map, parse, release, run, write
from support.programs import ROOT
from support.servers import kubeconfig

FLUX = ROOT / "examples/flux"
PIPELINES = ROOT / "examples/pipelines"
# The client looks for the pod's account at fixed paths, which a test must not write to.
AS_POD = """
import sys
from helm_inlay.sources.kube import context
context._POD_ACCOUNT = sys.argv.pop()
import helm_inlay.__main__
"""


def test_the_workflow_passes_actionlint_and_its_commands_run(tmp_path):
    assert run("actionlint", PIPELINES / "workflow.yaml").ok().out == ""
    fleet = shutil.copytree(FLUX, tmp_path / "fleet")
    steps = parse((PIPELINES / "workflow.yaml").read_text())[0]["jobs"]["render"]["steps"]
    commands = [step["run"] for step in steps if step.get("run", "").startswith("helm-inlay")]
    podinfo = chart(tmp_path / "podinfo", "podinfo", files={"values.yaml": "replicaCount: 1"})
    with chart_registry(tmp_path / "registry", podinfo) as registry:
        source = registry.oci_repository("podinfo", "podinfo", ref={"tag": "1.0.0"})
        base = commit(
            fleet, {f"clusters/{c}/charts.yaml": source for c in ("production", "staging")}
        )
        env = {"BASE": base, "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
        write(fleet, {"apps/production/values.yaml": "replicaCount: 4\nreplicas: 4"})
        results = {c.split()[1]: run("bash", "-ec", c, cwd=fleet, env=env) for c in commands}
    assert {name: result.code for name, result in results.items() if result.code} == {"check": 1}
    (annotation,) = results["check"].out.splitlines()
    assert annotation.startswith("::error file=apps/production/values.yaml,line=2,")
    assert "| `replicaCount` | `3` | `4` |" in (tmp_path / "summary").read_text()


@pytest.mark.parametrize("form", ["bootstrap", "instance"])
def test_a_cluster_that_has_switched_to_the_artifact_gets_the_same_from_it(form, cluster, tmp_path):
    staging, example = "clusters/staging", (PIPELINES / f"{form}.yaml").read_text()
    name = "rendered" if form == "bootstrap" else "flux-system"
    child = owner("one", source=("OCIRepository", name), patches=[setting("b: 2")])
    files = {f"{staging}/instance.yaml": example}
    if form == "bootstrap":
        files = {
            f"{staging}/rendered.yaml": parse((FLUX / staging / "sync.yaml").read_text())[0],
            f"{staging}/flux-system/kustomization.yaml": example,
            f"{staging}/flux-system/gotk-components.yaml": config_map("components", ""),
            f"{staging}/flux-system/gotk-sync.yaml": [git_source(), owner("flux-system", staging)],
        }
    fleet = Fleet(tmp_path, cluster).commit(files, {f"{staging}/apps.yaml": child}, app("one"))
    fleet.build().ok()
    assert fleet.rendered() == [f"_inlay/{staging}/flux-system/one", staging]
    fleet.holds(staging, own_sources=[f"flux-system/{name}"])


def test_the_cron_job_refreshes_its_release_and_may_do_nothing_else(cluster, tmp_path):
    cluster.namespace("refresh")
    text = (PIPELINES / "cronjob.yaml").read_text().replace("namespace: apps", "namespace: refresh")
    cluster.kubectl("label", "namespace", "refresh", "pod-security.kubernetes.io/warn=restricted")
    cluster.kubectl("apply", "--server-side", "--warnings-as-errors", "-f", "-", stdin=text)
    objects = {item["kind"]: item for item in parse(text)}
    pod = objects["CronJob"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    token = cluster.kubectl("create", "token", pod["serviceAccountName"], "-n", "refresh").strip()
    write(
        tmp_path,
        {
            "token": token,
            "namespace": "refresh",
            "pkg/input.yaml": objects["ConfigMap"]["data"]["input.yaml"],
            "out/.keep": "",
            "as_pod.py": AS_POD,
        },
    )
    shutil.copy(cluster.authority, tmp_path / "ca.crt")
    as_pod = f"{sys.executable} {tmp_path}/as_pod.py {tmp_path}"
    launcher = write(tmp_path / "bin", {"helm-inlay": f"#!/bin/sh\nexec {as_pod}\n"}) / "helm-inlay"
    launcher.chmod(0o755)
    in_pod = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": cluster.port}
    account = {
        "KUBECONFIG": kubeconfig(tmp_path / "config", {"pod": (cluster.cluster, {"token": token})})
    }

    def command(container):
        words = [
            word.replace("/pkg", f"{tmp_path}/pkg").replace("/out", f"{tmp_path}/out")
            for word in container["command"]
        ]
        return [word.replace("helm-inlay <", f"{launcher} <") for word in words]

    for identity in ("first", "second"):
        cluster.apply(network("main", "refresh", networkID=identity))
        run(*command(pod["initContainers"][0]), env=in_pod).ok()
        run(*command(pod["containers"][0]), env=account).ok()
        assert flux.shown_values(cluster, "refresh", "podinfo") == {"network": {"id": identity}}
    run("kubectl", "get", "secrets", "-n", "refresh", env=account).fails("Forbidden")
    run(
        "kubectl",
        "apply",
        "--server-side",
        "-f",
        "-",
        stdin=json.dumps(release("other", "refresh")),
        env=account,
    ).fails("Forbidden")
