"""The real helm-controller applies a chart's `crds/` as the hazard `crds-not-upgraded` says."""

import uuid

import pytest

from support.chart_servers import chart
from support.controllers import ready_condition
from support.fleets import git_source
from support.harness import commit, manifest, ref, to_yaml

NAMESPACE = "flux-system"
CLIENT_SIDE = {"serverSideApply": False}


def crd(group, plural, label):
    schema = {"openAPIV3Schema": {"type": "object", "description": label}}
    spec = {
        "group": group,
        "names": {"kind": plural.title().removesuffix("s"), "plural": plural},
        "scope": "Namespaced",
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
    return to_yaml(manifest(*kind, f"{plural}.{group}", None, spec=spec))


@pytest.mark.parametrize(
    ("install", "upgrade", "is_added", "is_changed"),
    [
        ({}, {}, True, True),
        (CLIENT_SIDE, {}, True, False),
        (CLIENT_SIDE, {"crds": "Create", "serverSideApply": "enabled"}, True, True),
        ({}, {"crds": "Create", "serverSideApply": "disabled"}, True, False),
        (CLIENT_SIDE, {"crds": "CreateReplace"}, True, True),
        ({}, {"crds": "Skip"}, False, False),
    ],
)
def test_which_crds_an_upgrade_applies(controllers, install, upgrade, is_added, is_changed):
    group = f"g{uuid.uuid4().hex}.example.com"
    folder, url = controllers.repository()
    spec = {
        "interval": "1h",
        "chart": {"spec": {"chart": "app", "sourceRef": ref("crds", "GitRepository")}},
        "install": install,
        "upgrade": upgrade,
    }
    release = manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "app", NAMESPACE, spec=spec)

    def deploy(version, *plurals):
        files = {f"crds/{plural}.yaml": crd(group, plural, version) for plural in plurals}
        chart(folder / "app", version=version, files=files)
        commit(folder)
        controllers.server.apply(git_source("crds", url), release)
        controllers.reconcile("gitrepository", "crds")

        def is_ready():
            ready = ready_condition(controllers.get("helmrelease", "app"))
            return ready.get("status") == "True" and f"app@{version}" in ready["message"]

        controllers.wait_for(is_ready, f"the chart {version}")

    deploy("1.0.0", "webs")
    deploy("2.0.0", "webs", "shops")
    (version,) = controllers.get("crd", f"webs.{group}")["spec"]["versions"]
    assert (version["schema"]["openAPIV3Schema"]["description"] == "2.0.0") == is_changed
    assert bool(controllers.get("crd", f"shops.{group}")) == is_added
