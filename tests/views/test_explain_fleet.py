"""`explain` on a repository with clusters: what it selects, and where it says things are set."""

from textwrap import indent

import pytest

from support.edited_fleets import block, kustomization, patch, release
from support.harness import helm_values
from support.two_clusters import CLUSTERS, FILES, Repository, app

LAB, PROD = CLUSTERS
BROKEN = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: site, namespace: apps}\ndata: [\n"


@pytest.fixture
def fleet(tmp_path):
    return Repository(tmp_path / "repository")


def covered(fleet, *arguments, **options):
    answer = fleet.run("explain", *arguments, "-o", "json", **options).ok().json
    assert answer["coverage"]["releases"] == len(answer["releases"])
    return [(release["name"], release["cluster"]) for release in answer["releases"]]


def rows(fleet, name="shop", directory=LAB):
    (release,) = fleet.run("explain", directory, name, "-o", "json").ok().json["releases"]
    return {row["path"]: row for row in release["values"]}


def history(row):
    return [(setter["value"], setter["source"]) for setter in (row, *row["overrode"])]


def values_patch(text, name="shop"):
    return release(name, block("values", text)).removeprefix("---\n")


EVERYTHING = [("cart", LAB), ("cart", PROD), ("shop", LAB), ("shop", PROD)]


@pytest.mark.parametrize(
    ("cwd", "arguments", "want"),
    [
        (".", [], EVERYTHING),
        (".", ["clusters"], EVERYTHING),
        (".", ["bases"], EVERYTHING),
        (".", [PROD], [("cart", PROD), ("shop", PROD)]),
        (".", ["overlays/lab/"], [("cart", LAB), ("shop", LAB)]),
        (".", ["bases/shop"], [("shop", LAB), ("shop", PROD)]),
        (".", ["spare"], [("spare", None)]),
        (".", ["--cluster", PROD], [("cart", PROD), ("shop", PROD)]),
        (".", [".", "apps/s*"], [("shop", LAB), ("shop", PROD)]),
        ("bases/cart", [], [("cart", LAB), ("cart", PROD)]),
        ("config", ["../bases/cart", "--cluster", f"../{LAB}"], [("cart", LAB)]),
        ("..", [f"repository/{LAB}"], [("cart", LAB), ("shop", LAB)]),
    ],
)
def test_a_directory_selects_releases_as_their_clusters_get_them(fleet, cwd, arguments, want):
    fleet.write({"spare/release.yaml": app("spare", "a: 1\n")})
    assert covered(fleet, *arguments, cwd=cwd) == want


def test_a_part_of_a_path_selects_the_releases_that_it_brings_in_or_may_change(fleet):
    component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"
    made = {"metadata": {"name": "made", "namespace": "apps"}, "spec": {"values": {"a": 1}}}
    fleet.write(
        {
            "overlays/lab/kustomization.yaml": "resources: [shop, ../../bases/cart, made]\n"
            "components: [../../tune]\n",
            "overlays/lab/shop/kustomization.yaml": "resources: [../../../bases/shop]\n",
            "overlays/lab/made/kustomization.yaml": "generators: [inlay.yaml]\n",
            "overlays/lab/made/inlay.yaml": helm_values(release=made),
            "tune/kustomization.yaml": component + "commonAnnotations: {a: b}\n",
        }
    )
    assert covered(fleet, "overlays/lab/shop") == [("shop", LAB)]
    assert covered(fleet, "overlays/lab/made") == [("made", LAB)]
    assert covered(fleet, "tune") == [("cart", LAB), ("made", LAB), ("shop", LAB)]


def test_covering_no_release_is_an_error(fleet):
    fleet.run("explain", "config").fails("config: this covers no HelmRelease")
    fleet.run("diff", "--values", "config").fails("this covers no HelmRelease", code=2)
    fleet.run("lock", "--check", "config").fails("this covers no HelmRelease", code=2)
    fleet.run("explain", ".", "shp").fails("did you mean 'shop'?")
    fleet.run("explain", ".", "other/shop").fails("did you mean 'apps/shop'?")
    fleet.run("explain", "--cluster", "gone").fails("gone: there is no such directory")
    fleet.run("diff", "--cluster", "gone").fails("gone: there is no such directory", code=2)
    fleet.run("explain", "shop").fails("shop: there is no such directory", "`explain . shop`")
    fleet.run("explain", ".", "*", "ima*.tag").fails("a * stands for a whole key")


def test_a_failure_stops_the_answer_only_if_its_path_is_selected(fleet):
    fleet.write({"overlays/prod/kustomization.yaml": "resources: [gone.yaml]\n"})
    fleet.run("explain").fails("overlays/prod/kustomization.yaml:1", "gone.yaml")
    assert covered(fleet, "overlays/lab") == [("cart", LAB), ("shop", LAB)]

    fleet.write({**FILES, "config/lab/site.yaml": BROKEN})
    fleet.run("explain", LAB).fails("config/lab/site.yaml")
    assert "config/lab/site.yaml" in fleet.run("explain", "overlays/lab").ok().err

    fleet.write({**FILES, f"{PROD}/more.yaml": BROKEN})
    done = fleet.run("explain", "bases/shop").ok()
    assert f"{PROD}/more.yaml" in done.err and "covers 1 release in 1 cluster" in done.err


def test_a_path_with_a_remote_base_is_shown_without_it(fleet):
    listing = "resources: [../../bases/cart, 'https://127.0.0.1:1/all.yaml']\n"
    theirs = (
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: theirs}\nspec: {replicas: 2}\n"
    )
    fleet.write(
        {
            "overlays/lab/kustomization.yaml": listing
            + "patches: [{path: a.yaml}, {path: b.yaml}]",
            "overlays/lab/a.yaml": theirs,
            "overlays/lab/b.yaml": values_patch("replicas: 2\n", "cart"),
        }
    )
    assert rows(fleet, "cart")["replicas"]["value"] == 2
    assert "it has the remote base" in fleet.run("explain").ok().err

    listing += "replacements: [{source: {kind: Deployment}, targets: [{select: {name: cart}}]}]"
    done = fleet.write({"overlays/lab/kustomization.yaml": listing}).run("explain").ok()
    assert "without its remote base" in done.err and "covers 2 releases" in done.err


def test_each_step_of_kustomize_and_flux_is_a_layer_with_its_line(fleet):
    json_patch = "- op: replace\n  path: /spec/values/image/tag\n  value: three\n"
    overlay = (
        "resources: [../../bases/shop]\npatches:\n- path: patch.yaml\n"
        + patch(json_patch, "HelmRelease")
        + patch(values_patch("image:\n  tag: four\n"), "HelmRelease")
        + "replacements:\n- source: {kind: HelmRelease, fieldPath: metadata.name}\n"
        "  targets:\n  - select: {kind: HelmRelease}\n    fieldPaths: [spec.values.zone]\n"
    )
    component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n" + block(
        "patches", patch(values_patch("image:\n  tag: tuned\n"), "HelmRelease")
    )
    fields = "components: [../../tune]\n" + block(
        "patches", patch(values_patch("image:\n  tag: five\n"), "HelmRelease")
    )
    fleet.write(
        {
            "overlays/lab/kustomization.yaml": overlay,
            "overlays/lab/patch.yaml": values_patch("image:\n  tag: two\n"),
            "tune/kustomization.yaml": component,
            f"{LAB}/apps.yaml": kustomization("apps", "overlays/lab", fields),
        }
    )
    found = rows(fleet)
    assert history(found["image.tag"]) == [
        ("five", fleet.place(f"{LAB}/apps.yaml", "tag: five")),
        ("four", fleet.place("overlays/lab/kustomization.yaml", "tag: four")),
        ("three", fleet.place("overlays/lab/kustomization.yaml", "/image/tag")),
        ("two", fleet.place("overlays/lab/patch.yaml", "tag: two")),
        ("tuned", fleet.place("tune/kustomization.yaml", "tag: tuned")),
        ("one", fleet.place("bases/shop/release.yaml", "tag: one")),
    ]
    assert found["zone"]["value"] == "shop"
    assert found["zone"]["source"] == fleet.place("overlays/lab/kustomization.yaml", "values.zone")
    assert found["site"]["source"] == fleet.place("config/lab/site.yaml", "site: lab")


def test_a_patch_that_a_parent_adds_and_fills_in_is_traced_in_a_scanned_directory(fleet):
    added = patch(values_patch("size: ${SIZE}\n${KEY}: made\n", "tool"), "HelmRelease")
    operation = "- op: add\n  path: /spec/patches/-\n  value:\n" + indent("  " + added[2:], "  ")
    parent = "postBuild:\n  substitute:\n    SIZE: big\n    KEY: named\n"
    parent += block("patches", patch(operation.replace("${", "$${"), "Kustomization"))
    own = block("patches", patch(values_patch("size: medium\n", "tool"), "HelmRelease"))
    fleet.write(
        {
            f"{LAB}/team.yaml": kustomization("team", "team", parent),
            "team/child.yaml": kustomization("child", "scanned", own),
            "scanned/deep/tool.yaml": app("tool", "size: small\n"),
        }
    )
    root = "postBuild: {substitute: {UNUSED: x}}\n  path: ./clusters/lab"
    fleet.replace(f"{LAB}/sync.yaml", "path: ./clusters/lab", root)
    found = rows(fleet, "tool")
    assert history(found["size"]) == [
        ("big", fleet.place(f"{LAB}/team.yaml", "size: $$")),
        ("medium", fleet.place("team/child.yaml", "size: medium")),
        ("small", fleet.place("scanned/deep/tool.yaml", "size: small")),
    ]
    assert [(v["name"], v["source"]) for v in found["size"]["variables"]] == [
        ("SIZE", fleet.place(f"{LAB}/team.yaml", "SIZE: big"))
    ]
    assert found["named"]["source"].startswith(f"{LAB}/team.yaml:")


def test_each_variable_has_its_value_and_where_it_is_set(fleet):
    fields = (
        "postBuild:\n  substitute:\n    OWN: mine\n  substituteFrom:\n"
        "  - {kind: ConfigMap, name: settings}\n  - {kind: Secret, name: outside}\n"
    )
    fleet.write(
        {
            f"{LAB}/apps.yaml": kustomization("apps", "overlays/lab", fields),
            "bases/cart/release.yaml": app(
                "cart", "all: ${OWN}-${ZONE}-${OTHER}\nk-${OWN}: $${OWN}\n"
            ),
        }
    )
    found = rows(fleet, "cart")
    own, zone = (
        fleet.place(f"{LAB}/apps.yaml", "OWN:"),
        fleet.place("config/lab/settings.yaml", "ZONE"),
    )
    assert (found["all"]["value"], found["k-mine"]["value"]) == ("mine-lab-${OTHER}", "${OWN}")
    assert found["all"]["variables"] == [
        {"name": "OWN", "value": "mine", "source": own, "doubt": ""},
        {"name": "ZONE", "value": "lab", "source": zone, "doubt": "Secret outside"},
        {"name": "OTHER", "value": None, "source": "Secret outside", "doubt": ""},
    ]
    assert [variable["name"] for variable in found["k-mine"]["variables"]] == ["OWN"]
    assert found["k-mine"]["source"] == fleet.place("bases/cart/release.yaml", "k-$")
    assert words(fleet.run("explain", ".", "cart", "all").ok().out)[4:] == [
        "Variables:",
        "${OWN}:",
        f"in lab: mine {own}",
        "in prod: (not set)",
        "${ZONE}:",
        f"in lab: lab {zone}",
        "unless Secret outside sets it",
        f"in prod: prod {zone.replace('lab', 'prod')}",
        "${OTHER}:",
        "in lab: (not known) Secret outside",
        "in prod: (not set)",
    ]


def words(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_a_glob_and_a_path_give_a_table_of_those_that_set_it(fleet):
    fleet.write(
        {
            "overlays/prod/kustomization.yaml": "resources: [../../bases/shop, more.yaml]\n",
            "overlays/prod/more.yaml": app("pinned", "image: {tag: '2'}\nenv: [{name: A}]\n")
            + app("plain", "image: nginx\nenv: []\n"),
        }
    )
    done = fleet.run("explain", ".", "*", "image.tag").ok()
    assert done.out.splitlines() == [
        "RELEASE      VALUE  SOURCE                      CLUSTERS",
        'apps/pinned  "2"    overlays/prod/more.yaml:9   prod',
        "apps/shop    one    bases/shop/release.yaml:11  lab, prod",
    ]
    assert done.err == "helm-inlay: covers 5 releases in 2 clusters\n"
    assert words(fleet.run("explain", PROD, "p*", "env[0].name").ok().out) == [
        "RELEASE VALUE SOURCE",
        "apps/pinned A overlays/prod/more.yaml:10",
    ]
    fleet.run("explain", ".", "*", "image.tga").fails("did you mean 'image.tag'?")


ODD = f'"名前\\e[31m": "日本語 {"é" * 70} 😀"\nlong: {"word " * 40}\n'
VIEWS = [("explain",), ("explain", ".", "*", "long"), ("diff",)]


@pytest.mark.parametrize("columns", [30, 80])
def test_a_terminal_gets_lines_that_fit_and_no_control_character(fleet, columns):
    fleet.write({"bases/cart/release.yaml": app("cart", ODD + f"replicas: {'x' * 200}\n")})
    for view in VIEWS:
        text = fleet.on_terminal(columns, *view, NO_COLOR="1", PYTHONIOENCODING="utf-8")
        widths = [len(line) + sum(char > "\u2e80" for char in line) for line in text.splitlines()]
        assert "word word" in text and "\x1b" not in text
        assert max(widths) <= columns, text
    assert "\x1b[1mapps/cart" in fleet.on_terminal(columns, "diff")
    assert "\x1b" not in fleet.run("explain").ok().out


@pytest.mark.parametrize("env", [{"LC_ALL": "C", "PYTHONUTF8": 0}, {"PYTHONIOENCODING": "ascii"}])
def test_what_the_encoding_cannot_hold_is_escaped(fleet, env):
    listing = "resources: [release.yaml, größe.yaml]\n"
    fleet.write({"bases/cart/release.yaml": app("cart", ODD)})
    if "LC_ALL" not in env:
        more = {"kustomization.yaml": listing, "größe.yaml": app("more", "long: 1\n")}
        fleet.write({f"bases/cart/{name}": text for name, text in more.items()})
    for view in (*VIEWS, ("diff", "-o", "markdown")):
        done = fleet.run(*view, env=env).fails(code=int(view[0] == "diff"))
        assert done.out.isascii() and "word word" in done.out
    assert "😀" in str(fleet.run("explain", "-o", "json", env=env).ok().json)
