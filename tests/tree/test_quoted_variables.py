"""Where Flux is certain to substitute, `build --flux` inlines a quoted `${VAR}`."""

import pytest

from support import flux
from support.fleets import Fleet, app, cluster_files, owner, variables
from support.harness import DISABLED, config_map, release, run, write

URL = "https://auth.${DOMAIN}/x"
VALUES = f'url: "{URL}"\n'
KEPT = '${0q:="}' + URL + '${0q:="}'
OUTSIDE = {"substituteFrom": [{"kind": "Secret", "name": "outside"}]}
DOUBTED = {
    "substituteFrom": [{"kind": "ConfigMap", "name": "settings"}, *OUTSIDE["substituteFrom"]]
}
SETTINGS = config_map("settings", {"DOMAIN": "example.com"}, namespace="flux-system")


def fleet_with(folder, post_build):
    applied = owner("web", **({"postBuild": post_build} if post_build else {}))
    return Fleet(folder).commit(cluster_files(SETTINGS, applied), app("web", values=VALUES))


def inline_values(fleet):
    fleet.build().ok()
    return fleet.spec_of("web", "apps/web").get("values")


@pytest.mark.parametrize(
    ("post_build", "inline"),
    [
        (variables(DOMAIN="example.com"), {"url": URL}),
        (variables(DOMAIN="a #b"), {"url": KEPT}),
        (variables(OTHER="x"), {"url": KEPT}),
        (DOUBTED, {"url": KEPT}),
        (OUTSIDE, None),
        (None, None),
    ],
    ids=["known", "needs quotes", "unset", "doubted", "may not substitute", "no postBuild"],
)
def test_the_spelling_follows_what_is_certain(tmp_path, post_build, inline):
    assert inline_values(fleet_with(tmp_path, post_build)) == inline


def test_a_release_that_is_not_substituted_keeps_the_reference(tmp_path):
    plain = release("web", annotations=DISABLED, valuesFrom=[{"kind": "ConfigMap", "name": "web"}])
    fleet = fleet_with(tmp_path, DOUBTED).commit({"apps/web/release.yaml": plain})
    assert inline_values(fleet) is None


@pytest.mark.parametrize(("other", "url"), [("prod.example.com", URL), ("a #b", KEPT)])
def test_clusters_that_share_a_path_share_one_spelling(tmp_path, other, url):
    prod = cluster_files(owner("web", postBuild=variables(DOMAIN=other)), directory="clusters/prod")
    fleet = fleet_with(tmp_path, variables(DOMAIN="example.com")).commit(prod)
    assert inline_values(fleet) == {"url": url}
    assert fleet.rendered() == ["apps/web", "clusters/lab", "clusters/prod"]


def test_views_show_the_value_as_written_and_a_move_is_no_change(tmp_path):
    fleet = fleet_with(tmp_path, {**OUTSIDE, **variables(OTHER="x")})
    shown = run("helm-inlay", "explain", "clusters/lab", cwd=fleet.root).ok().out
    assert URL in shown
    assert "0q" not in shown
    assert "by reference" not in shown
    fleet.write(
        {
            "apps/web/kustomization.yaml": {"resources": ["release.yaml"]},
            "apps/web/release.yaml": release("web", valuesFiles=["values.txt"]),
        }
    )
    run("helm-inlay", "diff", cwd=fleet.root).ok()


def test_a_path_that_was_rendered_before_keeps_its_holder(tmp_path):
    write(tmp_path, app("web", "source", VALUES + "podAnnotations: {}\n"))
    rendered = run("helm-inlay", "build", "source", cwd=tmp_path).ok().out
    applied = owner("web", postBuild=variables(DOMAIN="example.com"))
    fleet = Fleet(tmp_path).commit(cluster_files(applied), {"apps/web/all.yaml": rendered})
    assert inline_values(fleet) is None


def test_flux_lets_no_variable_have_the_name_that_keeps_the_quotes(tmp_path):
    objects = [release(values={"url": KEPT})]
    assert flux.build(objects, {"DOMAIN": "x"})
    assert flux.build(objects, {"DOMAIN": "x", "0q": "mine"}) is None
