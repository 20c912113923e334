"""Every field of Flux's kinds has a meaning for us, and one that has none is left to Flux."""

import pytest

from helm_inlay.model.flux_fields import MEANINGS, unknown_fields
from support.fleets import Fleet, app, cluster_files, git_source, owner, with_function
from support.harness import config_map, parse, ref, release, run

IF_NOT_PRESENT = {"annotations": {"kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"}}


def with_every_field(schema):
    if "items" in schema:
        return [with_every_field(schema["items"])]
    return {name: with_every_field(part) for name, part in schema.get("properties", {}).items()}


def test_the_crds_of_the_installed_flux_have_no_field_that_we_do_not_list():
    export = run("flux", "install", "--export", "--components-extra=source-watcher").ok()
    crds = [item["spec"] for item in parse(export.out) if "versions" in item.get("spec", {})]
    specs = [
        (crd["names"]["kind"], version["schema"]["openAPIV3Schema"]["properties"]["spec"])
        for crd in crds
        for version in crd["versions"]
        if crd["names"]["kind"] in MEANINGS
    ]
    operators = {"FluxInstance", "ResourceSet", "ResourceSetInputProvider"}
    assert {kind for kind, _ in specs} == MEANINGS.keys() - operators
    for kind, schema in specs:
        assert unknown_fields(kind, with_every_field(schema)) == [], kind


def rendered_release(fleet):
    return next(i for i in run_in(fleet, "build", "--flux").items if i["kind"] == "HelmRelease")


def run_in(fleet, *command):
    return run("helm-inlay", *command, cwd=fleet.root)


@pytest.mark.parametrize(
    ("fields", "is_inline"),
    [
        ({"ignore": [{"paths": ["/data"], "target": {"kind": "ConfigMap"}}]}, False),
        ({"ignore": [{"paths": ["/data/values.yaml"]}]}, False),
        ({"ignore": [{"paths": ["/spec/values/a"], "target": {"name": "sh.p"}}]}, False),
        ({"ignore": [{"paths": [""], "target": {"kind": "HelmRelease"}}]}, False),
        ({"commonMetadata": IF_NOT_PRESENT}, False),
        ({"commonMetadata": {"labels": {"team": "a"}}}, True),
        ({"ignore": [{"paths": ["/spec/replicas", "/spec/suspend"]}]}, True),
        ({"ignore": [{"paths": ["/data"], "target": {"kind": "Secret"}}]}, True),
        ({"ignore": [{"paths": ["/spec/values"], "target": {"name": "other"}}]}, True),
    ],
)
def test_what_a_kustomization_leaves_to_the_cluster_is_not_inlined(fields, is_inline, tmp_path):
    fleet = Fleet(tmp_path).commit(cluster_files(owner("shop", **fields)), app("shop"))
    assert ("valuesFrom" not in rendered_release(fleet)["spec"]) == is_inline


def test_a_view_does_not_claim_to_know_an_ignored_config_map(tmp_path):
    rule = {"paths": ["/data"], "target": {"kind": "ConfigMap"}}
    fleet = Fleet(tmp_path).commit(cluster_files(owner("shop", ignore=[rule])), app("shop"))
    (shown,) = run_in(fleet, "explain", "-o", "json").ok().json["releases"]
    assert (shown["values"], len(shown["unread"])) == ([], 1)


def test_no_value_goes_into_a_config_map_that_flux_would_never_update(tmp_path):
    rule = {"paths": ["/data"], "target": {"name": ".*-inlay"}}
    references = [ref("shop"), ref("outside", "Secret")]
    files = app("shop") | {"apps/shop/release.yaml": release("shop", valuesFrom=references)}
    fleet = Fleet(tmp_path).commit(cluster_files(owner("shop", ignore=[rule])), files)
    assert "flux-system/shop is left for Flux to build" in fleet.build().ok().err
    fleet.commit(with_function(files, "apps/shop")).build().fails("holds values")


@pytest.mark.parametrize(
    ("cluster", "field"),
    [
        (cluster_files(owner("shop", later=1)), "spec.later"),
        (cluster_files(owner("shop", postBuild={"later": 1})), "spec.postBuild.later"),
        (cluster_files(owner("shop"), source=git_source(later=1)), "spec.later"),
    ],
)
def test_a_path_is_left_to_flux_for_a_field_that_is_not_listed(cluster, field, tmp_path):
    fleet = Fleet(tmp_path).commit(cluster, app("shop"))
    assert field in fleet.build().ok().err
    assert "apps/shop" not in fleet.rendered()
    assert field in run_in(fleet, "explain").ok().err


def test_a_release_with_a_field_that_is_not_listed_is_left_as_it_is(inlay):
    items = [release(valuesFrom=[ref("values")], later=1), config_map("values", "a: 1")]
    result = inlay(items)
    assert result.objects == items
    assert "spec.later" in result.err
    inlay(items, layers=[{"values": {"b": 1}}]).fails("spec.later", "upgrade helm-inlay")
