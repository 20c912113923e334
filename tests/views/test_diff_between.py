"""`diff --between A B` compares two clusters."""

import pytest

from support.two_clusters import CLUSTERS, Repository, app

LAB, PROD = CLUSTERS
SHOP = "bases/shop/release.yaml"


@pytest.fixture
def fleet(tmp_path):
    return Repository(tmp_path / "repository")


def between(fleet, *arguments):
    return fleet.run("diff", *arguments, "--between", LAB, PROD)


def overlay(name, more):
    text = f"resources: [../../bases/shop, ../../bases/cart]\n{more}"
    return {f"overlays/{name}/kustomization.yaml": text}


def test_each_difference_has_the_line_of_both_clusters(fleet):
    assert between(fleet, "bases").fails().out.splitlines() == [
        "HelmRelease apps/shop",
        "  site:",
        f"    in lab: lab  {fleet.place('config/lab/site.yaml', 'site: lab')}",
        f"    in prod: prod  {fleet.place('config/prod/site.yaml', 'site: prod')}",
        "  zone:",
        f"    in lab: lab  {SHOP}:12, ${{ZONE}} from config/lab/settings.yaml:6",
        f"    in prod: prod  {SHOP}:12, ${{ZONE}} from config/prod/settings.yaml:6",
    ]


def test_what_both_get_alike_is_no_difference(fleet):
    assert between(fleet, "bases/cart").ok().out == ""


def test_other_objects_count_unless_only_values_are_wanted(fleet):
    fleet.write({"config/lab/more.yaml": app("more", "a: 1\n")})
    out = between(fleet).fails().out
    assert "ConfigMap flux-system/settings\n  data.ZONE:\n    in lab: lab  config/lab/" in out
    assert "Only in lab:\n  HelmRelease apps/more  config/lab/more.yaml:" in out
    assert "ConfigMap apps/site" not in out  # It only carries values.
    found = between(fleet, "--values", "-o", "json").json["differences"]
    assert [(one["name"], one.get("onlyIn")) for one in found] == [("more", LAB), ("shop", None)]


@pytest.mark.parametrize("output", ["text", "json"])
def test_a_secret_shows_its_keys_and_not_their_content(fleet, output):
    for name in ("lab", "prod"):
        generator = f"secretGenerator: [{{name: s, literals: [token=MARKER-{name}]}}]\n"
        fleet.write(overlay(name, generator))
    out = between(fleet, "-o", output).fails().out
    assert "data.token" in out
    assert not any(text in out for text in ("MARKER", "TUFSS0VS", "metadata.name"))


def test_what_a_failure_hides_is_not_called_absent(fleet):
    fleet.write(overlay("prod", "components: [missing]\n"))
    assert "Seen only in lab:" in between(fleet).fails("missing", code=2).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--between", LAB, LAB], "one cluster twice"),
        (["--between", LAB, "nope"], "no such directory"),
        ([LAB, "--between", LAB, PROD], "one of the two clusters"),
        (["--between", LAB, PROD, "--charts"], "does not go with"),
        (["--between", LAB, PROD, "--against", "main"], "not allowed with"),
    ],
)
def test_bad_arguments_are_refused(fleet, arguments, message):
    assert message in fleet.run("diff", *arguments).err
