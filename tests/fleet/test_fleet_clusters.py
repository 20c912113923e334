"""Which clusters a repository has, how each starts, and which sources are the repository."""

import json

import pytest

from support import flux
from support.fleets import (
    LAB,
    URL,
    Fleet,
    adding,
    app,
    cluster_files,
    git_source,
    operated,
    owner,
    setting,
    variables,
    with_function,
)
from support.harness import config_map, manifest, ref, release, secret

OTHER = ("GitRepository", "other")
SYNC = {"kind": "GitRepository", "url": URL, "ref": "refs/heads/main", "path": LAB}


@pytest.fixture
def fleet(tmp_path, cluster):
    return Fleet(tmp_path, cluster)


def settings(name="settings", **data):
    return config_map(name, data, namespace="flux-system")


def values(fleet, name="one", **options):
    return fleet.deployed(**options).objects[f"HelmRelease apps/{name}"]["spec"]["values"]


def overlay(name):
    return {f"clusters/{name}/kustomization.yaml": {"resources": ["../base"]}}


def syncing(directory, apps="./apps/one"):
    """A cluster whose own Kustomization has another name, and lies in a folder below it."""
    return {
        f"{directory}/config/kustomization.yaml": {"resources": ["cluster.yaml"]},
        f"{directory}/config/cluster.yaml": owner("cluster", f"./{directory}", OTHER),
        f"{directory}/apps.yaml": owner("apps", apps, OTHER),
    }


SELF_APPLYING = {"apps/self/sync.yaml": owner("self")}
BASE = {
    "clusters/base/kustomization.yaml": {"resources": ["it.yaml"]},
    "clusters/base/it.yaml": owner("one"),
}
LAYOUTS = {
    "bootstrapped": ({**cluster_files(), "apps/off/ks.yaml": owner("one")}, [LAB]),
    "siblings": ({**cluster_files(), "clusters/b/it.yaml": owner("one")}, ["clusters/b", LAB]),
    "applied-sibling": (
        {**cluster_files(owner("all", "./clusters/all")), "clusters/all/it.yaml": owner("one")},
        [LAB],
    ),
    "apps-beside": (
        {
            **cluster_files(owner("on", "./k8s/apps/on"), directory="k8s/flux"),
            "k8s/apps/on/it.yaml": settings(),
            "k8s/apps/off/it.yaml": owner("one"),
        },
        ["k8s/flux"],
    ),
    "top": ({**cluster_files(directory="hub"), "archive/it.yaml": owner("gone")}, ["hub"]),
    "awaiting-bootstrap": ({"hub/flux-system/gotk-sync.yaml": ""}, ["hub"]),
    "overlays": ({**BASE, **overlay("a"), **overlay("b")}, ["clusters/a", "clusters/b"]),
    "overlay-beside-synced": ({**cluster_files(), **BASE, **overlay("b")}, ["clusters/b", LAB]),
    "nested-lists": (
        {"k8s/top/it.yaml": owner("list", "./k8s/list"), "k8s/list/it.yaml": owner("one")},
        ["k8s/top"],
    ),
    "any-name": (syncing("k8s/flux"), ["k8s/flux"]),
    "any-name-twice": (
        {**syncing("k8s/main/cluster"), **syncing("k8s/staging/cluster")},
        ["k8s/main/cluster", "k8s/staging/cluster"],
    ),
    "any-name-elsewhere": ({**cluster_files(), **syncing("edge")}, [LAB, "edge"]),
    "wider": (
        {**syncing("flux"), "flux/more/it.yaml": [owner("more", "./flux/more", OTHER)]},
        ["flux"],
    ),
    "app-that-applies-itself": ({f"{LAB}/it.yaml": owner("all", "./apps"), **SELF_APPLYING}, [LAB]),
    "switched-off-app-that-applies-itself": (
        {**cluster_files(owner("one")), **SELF_APPLYING},
        [LAB],
    ),
    "root-of-another-repository": (
        {**syncing("flux"), "flux/theirs.yaml": owner("theirs", "./", ("GitRepository", "theirs"))},
        ["flux"],
    ),
    "apps-without-their-paths": (
        {**syncing("k8s/flux"), "k8s/old/gone/ks.yaml": owner("gone", source=OTHER)},
        ["k8s/flux"],
    ),
    "apps-moved-with-their-paths": (
        {
            **syncing("k8s/flux"),
            "k8s/old/two/ks.yaml": owner("two", "./k8s/old/two/app", OTHER),
            **app("two", "k8s/old/two/app"),
        },
        ["k8s/flux"],
    ),
    "disabled": ({**cluster_files(), "clusters/disabled/it.yaml": owner("one")}, [LAB]),
    "old-apps-and-no-bootstrap": (
        {f"{LAB}/it.yaml": owner("one"), "bin/it.yaml": owner("gone")},
        [LAB],
    ),
    "cousins-and-no-bootstrap": (
        {f"k8s/{name}/flux/it.yaml": owner("one") for name in "ab"},
        ["k8s/a/flux", "k8s/b/flux"],
    ),
    "instance-that-patches-crds": (
        {
            "operator/it.yaml": operated(
                "FluxInstance",
                "flux",
                sync={"path": "hub"},
                kustomize={"patches": [adding("/spec/a", 1, "CustomResourceDefinition")]},
            ),
            "hub/it.yaml": settings(),
        },
        ["hub"],
    ),
    "instance-with-variable": (
        {
            "operator/it.yaml": operated("FluxInstance", "flux", sync={"path": "fleet/${NAME}"}),
            **{f"fleet/{name}/it.yaml": settings() for name in "ab"},
        },
        ["fleet/a", "fleet/b"],
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_clusters_are_found_without_being_named(name, tmp_path):
    files, clusters = LAYOUTS[name]
    fleet = Fleet(tmp_path).commit(files, app("one"))
    fleet.build().ok()
    index = json.loads((fleet.out / ".helm-inlay-output").read_text())["files"]
    assert sorted({one for record in index.values() for one in record["owners"]}) == clusters


def test_a_clusters_own_variables_and_patches_are_as_flux_has_them_once_it_has_settled(fleet):
    child = owner("one", "./apps/${APP}", patches=[setting("host: ${HOST}")])
    own = {
        "postBuild": {"substituteFrom": [ref("settings")]},
        "patches": [adding("/data/size", "${SIZE}", "ConfigMap", name="other")],
    }
    holder = settings(APP="one", DOMAIN="example.com", HOST="shop.${DOMAIN}", SIZE="3")
    fleet.check(cluster_files(child, holder, settings("other", a="b"), **own), app("one"))
    assert values(fleet) == {"a": 1, "host": "shop.example.com"}
    assert "patches" in fleet.spec_of("flux-system")  # a second time, they change nothing


def test_a_clusters_own_patches_that_would_apply_twice_move_into_its_build(fleet):
    patch = adding("/spec/patches", [setting("b: 2")], "Kustomization", name="one")
    fleet.check(cluster_files(owner("one"), patches=[patch]), app("one"))
    assert "patches" not in fleet.spec_of("flux-system") | fleet.spec_of("one")
    assert values(fleet) == {"a": 1, "b": 2}


def test_a_left_cluster_directory_keeps_its_files_and_its_plain_paths_are_rendered(fleet):
    owners = [owner("one"), owner("two", patches=[setting("b: 2")])]
    patch = {"target": {"name": "one"}, "patch": '[{"op": "remove", "path": "/spec/interval"}]'}
    said = fleet.check(cluster_files(*owners, patches=[patch]), app("one"), app("two"))
    assert "two is left for Flux to build" in said and "cannot move" in said
    assert fleet.rendered() == ["apps/one"]


def instance_files(form, sync, patches):
    spec = {"sync": sync, "kustomize": {"patches": patches}}
    if form == "object":
        return {f"{LAB}/flux.yaml": operated("FluxInstance", "flux", **spec)}
    if form == "release":
        return {
            f"{LAB}/flux.yaml": release("flux-instance", "flux-system", values={"instance": spec})
        }
    if form == "values":
        return {"terraform/values.yaml": {"instance": spec}}
    listing = {
        "resources": ["flux.yaml", "apps.yaml"],
        "patches": [adding("/spec/kustomize", spec["kustomize"], "FluxInstance")],
    }
    return {
        f"{LAB}/flux.yaml": operated("FluxInstance", "flux", sync=sync),
        f"{LAB}/kustomization.yaml": listing,
    }


@pytest.mark.parametrize("form", ["object", "release", "values", "overlay"])
def test_a_flux_instance_gives_the_cluster_its_source_and_its_variables(form, fleet):
    patches = [
        adding("/spec/template/spec/containers/0/args/-", "--concurrent=4", "Deployment"),
        adding("/spec/postBuild", variables(APP="one"), "Kustomization"),
    ]
    child = owner("app", "./apps/${APP}", ("GitRepository", "fleet"), patches=[setting("b: 2")])
    theirs = owner("theirs", "./apps/two", OTHER, patches=[setting("b: 2")])
    files = instance_files(form, {**SYNC, "name": "fleet"}, patches)
    fleet.commit(files, {f"{LAB}/apps.yaml": [child, theirs]}, app("one"), app("two"))
    assert "theirs is not followed" in fleet.build().ok().err
    assert fleet.rendered() == [f"_inlay/{LAB}/flux-system/app", LAB]
    if form in ("object", "overlay"):
        fleet.holds()


def test_a_flux_instances_patches_of_the_clusters_directory_stay_with_the_operator(fleet):
    patch = adding(
        "/spec/patches", [adding("/spec/timeout", "9m", "Kustomization")], "Kustomization"
    )
    files = {**instance_files("object", SYNC, [patch]), f"{LAB}/apps.yaml": owner("one")}
    fleet.check(files, app("one"))
    assert fleet.rendered() == ["apps/one", LAB] and fleet.spec_of("one")["timeout"] == "9m"


@pytest.mark.parametrize(
    ("source", "flags", "is_ours"),
    [
        (git_source("other", "ssh://git@example.com/fleet.git"), [], True),
        (git_source("other", ref={"name": "refs/heads/main"}), [], True),
        (git_source("other", branch="next"), [], False),
        (git_source("other", ref={"branch": "main", "tag": "v1"}), [], False),
        (git_source("other", "https://example.com/other"), [], False),
        (git_source("other", branch="next"), ["--source", "flux-system/other"], True),
    ],
)
def test_a_source_is_this_repository_by_its_address_and_ref(source, flags, is_ours, tmp_path):
    child = owner("one", source=OTHER, patches=[setting("b: 2")])
    later = {"sources/it.yaml": source}
    fleet = Fleet(tmp_path).commit(cluster_files(child, owner("z", "./sources")), later, app("one"))
    assert ("one is not followed" not in fleet.build(*flags).ok().err) == is_ours
    assert (fleet.spec_of("one") != child["spec"]) == is_ours


@pytest.mark.parametrize("branch", ["main", "next"])
def test_a_source_may_be_declared_in_the_path_that_it_serves(branch, tmp_path):
    files = {"apps/list/it.yaml": [git_source("other", branch=branch), owner("one", source=OTHER)]}
    fleet = Fleet(tmp_path).commit(cluster_files(owner("list", source=OTHER)), files, app("one"))
    fleet.build().ok()
    assert fleet.rendered() == (["apps/list", "apps/one", LAB] if branch == "main" else [LAB])


def test_the_only_source_in_use_is_this_repository_but_not_one_of_two(fleet):
    fleet.commit({f"{LAB}/apps.yaml": owner("one", source=OTHER)}, app("one")).build().ok()
    assert fleet.rendered() == ["apps/one", LAB]
    fleet.write({f"{LAB}/more.yaml": owner("two", "./apps/one", ("GitRepository", "third"))})
    assert "2 not followed" in fleet.build().ok().err
    assert fleet.rendered() == [LAB]


def test_a_kustomization_of_another_repository_may_have_the_clusters_path(fleet):
    theirs = owner("a-tenant", f"./{LAB}", OTHER, patches=[setting("b: 2")])
    files = cluster_files(theirs, git_source("other", "https://example.com/other"), owner("one"))
    assert "a-tenant is not followed" in fleet.check(files, app("one"))


def test_a_path_does_not_move_if_its_source_still_serves_git(tmp_path):
    version = "source.toolkit.fluxcd.io/v1"
    artifact = manifest(
        version, "OCIRepository", "rendered", "flux-system", spec={"url": "oci://r"}
    )
    own = flux.kustomization("flux-system", f"./{LAB}", ("OCIRepository", "rendered"))
    child = owner("one", patches=[setting("b: 2")])
    fleet = Fleet(tmp_path).commit(
        {f"{LAB}/all.yaml": [artifact, git_source(), own, child]}, app("one")
    )
    assert "serves something else" in fleet.build().ok().err
    assert fleet.spec_of("one") == child["spec"]


def test_a_spoke_that_is_bootstrapped_from_another_repository_is_not_followed(tmp_path):
    theirs = owner("theirs", "./apps/one", patches=[setting("b: 2")])
    spoke = owner("spoke", kubeConfig={"secretRef": {"name": "spoke"}})
    files = {"apps/spoke/it.yaml": [git_source(url="https://example.com/other"), theirs]}
    fleet = Fleet(tmp_path).commit(cluster_files(spoke), files, app("one"))
    assert "theirs is not followed" in fleet.build().ok().err
    assert fleet.spec_of("theirs", "apps/spoke") == theirs["spec"]


def test_both_forms_of_a_kustomization_that_two_paths_declare_are_in_the_tree(tmp_path):
    files = cluster_files(owner("app", "./apps/one"), owner("list"))
    later = {"apps/list/it.yaml": owner("app", "./apps/two")}
    fleet = Fleet(tmp_path).commit(files, later, app("one"), app("two"))
    fleet.build().ok()
    assert fleet.rendered() == ["apps/list", "apps/one", "apps/two", LAB]


def test_a_suspended_kustomization_may_have_lost_its_path(tmp_path):
    fleet = Fleet(tmp_path).commit(cluster_files(owner("gone", suspend=True)))
    assert "gone is not followed: it is suspended" in fleet.build().ok().err


def listed(child, *holders, **spec):
    post_build = {"substituteFrom": list(holders), **spec}
    files = cluster_files(owner("list", postBuild=post_build), owner("z"))
    return {**files, "apps/list/it.yaml": child, "apps/z/it.yaml": settings(APP="one", B="2")}


OUTSIDE = [secret("outside", {"APP": "", "B": ""}, namespace="flux-system")]


def test_variables_that_a_later_path_sets_reach_a_childs_path_and_patches(fleet):
    child = owner("app", "./apps/${APP}", patches=[setting("b: ${B}"), setting("c: $${KEPT}")])
    fleet.check(listed(child, ref("settings")), app("one"))
    assert values(fleet) == {"a": 1, "b": 2, "c": "${KEPT}"}


@pytest.mark.parametrize("holders", [["outside"], ["settings", "outside"]], ids="-".join)
@pytest.mark.parametrize("fields", [{"path": "./envs/${APP}"}, {"patches": [setting("b: ${B}")]}])
def test_nothing_is_rendered_on_the_strength_of_an_unknown_or_doubted_variable(
    holders, fields, fleet
):
    refs = [ref(name, "Secret" if name == "outside" else "ConfigMap") for name in holders]
    apps = {**app("one"), **app("one", "envs/one"), **app("two", "envs/secret-APP")}
    said = fleet.check(listed(owner("one", **fields), *refs), apps, outside=OUTSIDE)
    assert "a variable that the repository does not settle" in said
    assert fleet.rendered() == ["apps/list", "apps/z", LAB]


def test_a_doubt_is_passed_on_by_a_variable_and_by_a_resource_set(fleet):
    template = owner("app", "./envs/<< inputs.env >>")
    made = operated("ResourceSet", "set", inputs=[{"env": "${ENV}"}], resources=[template])
    middle = owner("middle", postBuild=variables(ENV="${APP}"))
    files = {"apps/middle/it.yaml": made, **app("one", "envs/one"), **app("two", "envs/secret-APP")}
    fleet.check(listed(middle, ref("settings"), ref("outside", "Secret")), files, outside=OUTSIDE)
    assert "HelmRelease apps/two" in fleet.deployed(outside=OUTSIDE).objects


def test_an_unknown_variable_in_a_patch_of_releases_does_not_hold_back_the_paths_below(fleet):
    middle = owner("middle", patches=[setting("b: ${B}")])
    files = {"apps/middle/it.yaml": owner("one"), **with_function(app("one"), "apps/one")}
    fleet.check(listed(middle, ref("outside", "Secret")), files, outside=OUTSIDE)
    assert "apps/one" in fleet.rendered() and "apps/middle" not in fleet.rendered()


def test_a_path_that_a_patch_sets_from_an_unknown_variable_may_be_any_below_it(fleet):
    middle = owner("middle", patches=[adding("/spec/path", "./envs/${APP}", "Kustomization")])
    files = {"apps/middle/it.yaml": owner("one"), **app("two", "envs/secret-APP")}
    fleet.check(listed(middle, ref("outside", "Secret")), files, outside=OUTSIDE)
    fleet.write(with_function(app("two", "envs/other"), "envs/other"))
    fleet.build().fails("may apply envs/other, which needs the function")
