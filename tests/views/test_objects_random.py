"""The objects that `diff` lists for random edits of random fleets, against the real Flux.

OBJECT_SEEDS=FIRST:END runs other seeds.
"""

import os
import shutil

import pytest

from support.changed_objects import by_diff, by_flux
from support.deployed import Deployed, RefusedError
from support.edited_fleets import Fleet, head
from support.harness import commit, run, write

SEEDS = range(*map(int, os.environ.get("OBJECT_SEEDS", "0:2").split(":")))
EDITS = 3


class FleetWithWorkloads(Fleet):
    """Each cluster also has workloads, which move between two paths and read a generated map."""

    def edit(self):
        super().edit()
        self._edits[self._editor.choice([p for p in sorted(self._parts) if "workload" in p])] += 1

    def _cluster(self, name):
        files = super()._cluster(name)
        for workload in ("one", "two"):
            rng = self._draw(f"{name} workload {workload}")
            text = head("apps/v1", "Deployment", workload, "apps") + (
                f"spec: {{template: {{spec: {{containers: [{{name: a, image: 'a:{rng.randrange(2)}"
                f"', args: ['x{rng.choice(['', '${NONE:=5}', '$${V1}'])}'], "
                "envFrom: [{configMapRef: {name: env}}]}]}}}\n"
            )
            file = rng.choice([f"overlays/{name}/facts.yaml", f"config/{name}/shared.yaml", ""])
            if file:
                files[file] += text
        value = self._draw(f"{name} workload env").randrange(3)
        files[f"overlays/{name}/kustomization.yaml"] += (
            f"configMapGenerator: [{{name: env, namespace: apps, literals: [a={value}]}}]\n"
        )
        return files


def replace_files(folder, files):
    for child in folder.glob("[!.]*"):
        shutil.rmtree(child) if child.is_dir() else child.unlink()
    return write(folder, files)


def deployed(fleet, folder):
    replace_files(folder, fleet.files(for_flux=True))
    try:
        return {name: list(Deployed(folder, name).objects.values()) for name in fleet.clusters}
    except RefusedError:
        return None


@pytest.mark.parametrize("seed", SEEDS)
def test_the_changed_objects_are_those_of_two_flux_builds(seed, tmp_path):
    fleet, folder, before, judged = FleetWithWorkloads(seed), tmp_path / "repository", None, 0
    for _ in range(EDITS + 1):
        now = deployed(fleet, tmp_path / "plain")
        replace_files(folder, fleet.files())
        done = now and before and run("helm-inlay", "diff", "-o", "json", cwd=folder)
        if done and done.code != 2:  # Flux builds values that it then fails to merge.
            judged += 1
            for name in fleet.clusters:
                assert by_diff(done.json, name) == by_flux(before[name], now[name]), name
        commit(folder)
        before = now
        fleet.edit()
    assert judged
