"""The pipeline examples."""

import shutil

import pytest

from support.chart_servers import chart, chart_registry
from support.fleets import Fleet, app, git_source, owner, setting
from support.harness import commit, config_map, parse, run, write
from support.programs import ROOT

FLUX = ROOT / "examples/flux"
PIPELINES = ROOT / "examples/pipelines"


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
