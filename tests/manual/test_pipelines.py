"""The pipeline examples."""

import pytest

from support.fleets import Fleet, app, git_source, owner, setting
from support.github_actions import PIPELINES, workflow
from support.harness import config_map, parse, run
from support.programs import ROOT

FLUX = ROOT / "examples/flux"


@pytest.mark.parametrize("name", ["review", "deliver"])
def test_a_workflow_passes_actionlint_and_puts_no_expression_into_a_script(name):
    assert run("actionlint", PIPELINES / f"{name}.yaml").ok().out == ""
    steps = [step for job in workflow(name)["jobs"].values() for step in job["steps"]]
    assert [step["run"] for step in steps if "${{" in step.get("run", "")] == []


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
