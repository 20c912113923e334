"""A lock that names no cluster does not become another cluster's by being copied."""

from pathlib import Path

from support.fixtures import live
from support.fleets import Fleet, cluster_files, owner
from support.harness import helm_values, release

SAMPLE = Path(__file__).parents[1] / "data" / "lock-0.2.0.yaml"


def test_a_copy_of_a_version_one_lock_serves_no_second_cluster(tmp_path):
    fleet = Fleet(tmp_path)
    for site in ("dev", "prod"):
        listing = {"resources": ["release.yaml"], "transformers": ["i.yaml"]}
        files = {
            f"{site}/kustomization.yaml": listing,
            f"{site}/release.yaml": release(),
            f"{site}/i.yaml": helm_values(layers=[live("old")]),
            f"{site}/helm-inlay.lock.yaml": SAMPLE.read_text(),
        }
        fleet.commit(files, cluster_files(owner("apps", f"./{site}"), directory=f"clusters/{site}"))
    for clusters in ([], ["clusters/prod"]):
        fleet.build(*clusters).fails("does not say which cluster")
    fleet.build("clusters/dev", env={"HELM_INLAY_CONTEXT": "lab"}).ok()
