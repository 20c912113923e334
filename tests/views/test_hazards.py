"""`diff` names what a change destroys, and why it will not arrive."""

import pytest

from support.fleets import cluster_files, owner
from support.harness import commit, manifest, run, write

PRUNE = "kustomize.toolkit.fluxcd.io/prune"
OURS = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
REMOTE = {"kind": "HelmRepository", "name": "charts"}


def shop(name="shop", chart=None, **spec):
    chart = {"chart": "shop", "sourceRef": REMOTE, **(chart or {})}
    spec = {"interval": "1h", "chart": {"spec": chart}, **spec}
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "apps", spec=spec)


def claim(mode="ReadWriteOnce", **metadata):
    found = manifest("v1", "PersistentVolumeClaim", "data", "apps", spec={"accessModes": [mode]})
    return found | {"metadata": found["metadata"] | metadata}


def apps(*objects, name="apps", **spec):
    """A cluster whose Kustomization `name` applies the objects. Another one keeps a release."""
    owners = [owner(name, "./apps", **{"prune": True, **spec})] if name else []
    return {
        **cluster_files(*owners, owner("rest", "./rest"), prune=True),
        "apps/all.yaml": [manifest("v1", "ServiceAccount", "a", "apps"), *objects],
        "rest/all.yaml": shop("rest"),
    }


@pytest.fixture
def hazards(tmp_path):
    def between(before, after):
        commit(tmp_path, before)
        write(tmp_path, after)
        done = run("helm-inlay", "diff", "-o", "json", cwd=tmp_path)
        assert done.code < 2, done.err
        return [f"{h['kind']}: {h['subject']}: {h['message']}" for h in done.json["hazards"]]

    return between


def assert_one(found, *fragments):
    assert len(found) == bool(fragments), found
    assert all(fragment in found[0] for fragment in fragments), found


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"releaseName": "store"}, "release name changes from shop to store"),
        ({"targetNamespace": "apps"}, "release name changes from shop to apps-shop"),
        ({"targetNamespace": "web", "releaseName": "shop"}, "target namespace changes"),
        ({"storageNamespace": "web"}, "storage namespace changes from apps to web"),
        ({"chart": {"chart": "store"}}, "as its chart's name changes from shop to store"),
        ({"chart": {"chart": "b"}, "upgrade": {"chartNameChangeStrategy": "InPlaceUpdate"}}, ""),
        ({"releaseName": "shop", "storageNamespace": "apps", "chart": {"version": "2.0.0"}}, ""),
    ],
)
def test_a_new_target_uninstalls_a_release(hazards, spec, expected):
    found = hazards(apps(shop()), apps(shop(**spec)))
    assert_one(found, *(["uninstall: HelmRelease apps/shop", expected] if expected else []))


def test_a_removed_release_is_uninstalled_unless_it_is_suspended(hazards):
    found = hazards(apps(shop(), shop("idle", suspend=True)), apps())
    assert_one(found, "uninstall: HelmRelease apps/shop: Kustomization flux-system/apps prunes it")


def test_a_claim_a_namespace_and_a_crd_are_pruned(hazards):
    crd = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "as.example.com", None)
    others = manifest("v1", "Namespace", "web", None), manifest("v1", "Service", "b", "apps")
    found = hazards(apps(claim(), crd, *others), apps())
    assert [line.split()[:2] for line in found] == [
        ["prune:", kind]
        for kind in ("CustomResourceDefinition", "Namespace", "PersistentVolumeClaim")
    ]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (apps(claim()), apps(prune=False), ""),
        (apps(claim(), prune=False), apps(), "its data is lost"),
        (apps(claim(annotations={PRUNE: "disabled"})), apps(), ""),
        (apps(claim(labels={PRUNE: "Disabled"})), apps(), ""),
        (apps(claim(), commonMetadata={"labels": {PRUNE: "disabled"}}), apps(), ""),
        (apps(claim(annotations={"helm.sh/resource-policy": "keep"})), apps(), "prunes it"),
        (apps(claim()), apps(suspend=True), "once it is resumed"),
        (apps(claim()), apps(claim(), name=""), "the removal of Kustomization flux-system/apps"),
        (apps(claim(), deletionPolicy="Orphan"), apps(name=""), ""),
        (apps(claim(), prune=False), apps(name=""), ""),
        (apps(claim(), suspend=True), apps(name=""), ""),
        (apps(claim(), prune=False, deletionPolicy="Delete"), apps(name=""), "prunes it"),
        (apps(claim()), apps(claim(), name="web"), "moves to Kustomization flux-system/web"),
        (apps(claim(), prune=False), apps(claim(), name="web"), ""),
    ],
)
def test_pruning_follows_the_kustomization_and_the_marks(hazards, before, after, expected):
    found = [line for line in hazards(before, after) if line.startswith("prune")]
    assert_one(found, *filter(None, [expected]))


@pytest.mark.parametrize(
    ("marks", "spec", "expected"),
    [
        ({}, {}, "spec.accessModes cannot change in this way, so the API server refuses"),
        ({}, {"force": True}, "recreate the object: its data is lost"),
        ({"kustomize.toolkit.fluxcd.io/force": "enabled"}, {}, "recreate the object"),
        ({"kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"}, {}, ""),
    ],
)
def test_an_immutable_field_fails_or_recreates(hazards, marks, spec, expected):
    found = hazards(apps(claim()), apps(claim("ReadWriteMany", annotations=marks), **spec))
    assert_one(found, *filter(None, [expected]))


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (apps(shop(suspend=True, values={"a": 1}, timeout="1m")), "suspended: HelmRelease"),
        (apps(shop(values={"a": 1}), suspend=True), "suspended: Kustomization flux-system/apps"),
        (apps(shop(), claim(), suspend=True), "suspended: Kustomization flux-system/apps"),
        (apps(shop(suspend=True)), ""),
    ],
)
def test_a_change_waits_while_something_is_suspended(hazards, after, expected):
    assert_one(hazards(apps(shop()), after), *filter(None, [expected]))


def test_preserved_values_keep_a_removed_key(hazards):
    before, after = (
        apps(shop(upgrade={"preserveValues": True}, values=values))
        for values in ({"debug": True, "a": {"b": 1}, "c": 1}, {"a": None, "c": 2})
    )
    (found,) = hazards(before, after)
    assert found.endswith("preserveValues keeps what is removed here: debug")


@pytest.mark.parametrize(
    ("strategy", "chart", "expected"),
    [
        ("ChartVersion", "name: shop\nversion: 1.0.0", "the version stays 1.0.0"),
        ("ChartVersion", "name: shop\nversion: 1.0.1", ""),
        ("ChartVersion", "name: store\nversion: 1.0.0", "uninstall"),
        ("Revision", "name: shop\nversion: 1.0.0", ""),
    ],
)
def test_a_chart_in_git_needs_a_new_version(hazards, strategy, chart, expected):
    files = apps(shop(chart={"chart": "./chart", "sourceRef": OURS, "reconcileStrategy": strategy}))
    before = files | {"chart/Chart.yaml": "name: shop\nversion: 1.0.0", "chart/values.yaml": "a: 1"}
    found = hazards(before, {"chart/Chart.yaml": chart, "chart/values.yaml": "a: 2"})
    assert_one(found, *filter(None, [expected]))
