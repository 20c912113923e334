"""What only the function reads never goes through Flux's substitution, so it may hold `${{ }}`."""

import pytest

from support.fleets import LAB, Fleet, cluster_files, owner, variables
from support.harness import config_map, helm_values, parse, ref, release, run

FILE = "../../values/${{ cluster.name }}.yaml"
OWN = {"values": {"host": "${HOST}"}}
TEMPLATE = {"name": "template", "namespace": "apps", "files": ["values.yaml=template.txt"]}
CASES = {
    "valuesFiles": ([release(valuesFiles=[FILE], **OWN)], {}),
    "valuesFromResource": (
        [
            release(
                valuesFromResource=[
                    {
                        **ref("${{ cluster.name }}"),
                        "apiVersion": "v1",
                        "live": False,
                        "valuesKey": "values.yaml",
                    }
                ],
                **OWN,
            ),
            config_map("lab", "tier: lab"),
        ],
        {},
    ),
    "valuesExpr": (
        [
            release(
                valuesFrom=[
                    {**ref("lab"), "valuesExpr": "{'tier': '${' == '' ? '' : cluster.name}"},
                    ref("${HOLDER}"),
                ]
            ),
            config_map("lab", "unused: 1"),
            config_map("held", "host: ${HOST}"),
        ],
        {},
    ),
    "spec": (
        [release(**OWN)],
        {"resources": ["objects.yaml", "file.yaml"], "transformers": ["file.yaml"]},
    ),
    "template": (
        [release(**OWN)],
        {"configMapGenerator": [TEMPLATE], "transformers": ["object.yaml"]},
    ),
}


def fleet_with(objects, listing, folder, host="a.example.com"):
    shop = owner("shop", postBuild=variables(HOST=host, HOLDER="held"))
    files = {
        "apps/shop/kustomization.yaml": {"resources": ["objects.yaml"], **listing},
        "apps/shop/objects.yaml": objects,
        "apps/shop/file.yaml": helm_values(layers=[{"file": FILE}]),
        "apps/shop/object.yaml": helm_values(
            layers=[{"object": ref("template"), "template": True}]
        ),
        "apps/shop/template.txt": "tier: ${{ cluster.name }}",
        "values/lab.yaml": "tier: lab",
    }
    return Fleet(folder).commit(cluster_files(shop), files)


@pytest.mark.parametrize("case", CASES)
def test_the_views_answer_wherever_flux_takes_the_rendered_path(case, tmp_path):
    fleet_with(*CASES[case], tmp_path, host="old.example.com")
    fleet = fleet_with(*CASES[case], tmp_path)
    fleet.build().ok()
    rendered = (fleet.out / fleet.spec_of("shop", LAB)["path"] / "manifests.yaml").read_text()
    substituted = run("flux", "envsubst", stdin=rendered, env={"HOST": "a", "HOLDER": "held"})
    (sent,) = (one for one in parse(substituted.ok().out) if one["kind"] == "HelmRelease")
    assert "${" not in str(sent)

    def inlay(*arguments):
        return run("helm-inlay", *arguments, cwd=fleet.root)

    explained = inlay("explain", ".", "app", "-o", "yaml").ok()
    assert parse(explained.out) == [{"tier": "lab", "host": "a.example.com"}]
    changed = inlay("diff", "--against", "HEAD~", "-o", "json")
    assert changed.code == 1, changed.err
    assert [one["path"] for one in changed.json["releases"][0]["values"]] == ["host"]
    assert inlay("check", "--offline", "-o", "json").json["coverage"]["errors"] == []


def test_a_template_in_a_field_that_flux_gets_is_still_an_error(tmp_path):
    fleet = fleet_with([release(valuesFiles=[FILE], releaseName="${{ a }}")], {}, tmp_path)
    result = run("helm-inlay", "explain", cwd=fleet.root)
    assert result.code and "Flux cannot substitute" in result.err
