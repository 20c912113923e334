"""`helm-inlay clusters`: the clusters, their Flux versions, and what none of them reaches."""

import json

import pytest

from support.fleets import LAB, URL, Fleet, adding, app, cluster_files, operated, owner
from support.harness import manifest, release, run, to_yaml

BROKEN = "\n  oops: [\n"
SYNC = {"kind": "GitRepository", "url": URL, "ref": "refs/heads/main", "path": LAB}
KUSTOMIZE, HELM = "kustomize-controller", "helm-controller"


def clusters(tmp_path, *parts, arguments=("-o", "json")):
    fleet = Fleet(tmp_path).commit(*parts, app("one"))
    return run("helm-inlay", "clusters", *arguments, cwd=fleet.root)


def answer(tmp_path, *parts):
    return json.loads(clusters(tmp_path, *parts).out)


def flux_in(tmp_path, *parts):
    (cluster,) = json.loads(clusters(tmp_path, *parts).ok().out)["clusters"]
    return cluster["flux"]


def gates(text, name=HELM):
    path = "/spec/template/spec/containers/0/args/-"
    return adding(path, f"--feature-gates={text}", "Deployment", name=name)


def set_gates(flux):
    return {name: one["setGates"] for name, one in flux["controllers"].items() if one["setGates"]}


def test_the_text_says_why_a_cluster_counts_and_what_none_reaches(tmp_path):
    own = to_yaml(owner("cluster", "./flux"))
    line = own[: own.index("path:")].count("\n") + 1
    files = {"flux/own.yaml": own, "flux/one.yaml": owner("one"), "old/ks.yaml": owner("gone")}
    assert clusters(tmp_path, files, arguments=()).ok().out.splitlines() == [
        "flux",
        f"  the Kustomization cluster syncs it  flux/own.yaml:{line}",
        "  Flux 2.9 (assumed: the newest known)",
        "",
        "Reached by no cluster",
        "  gone  old/ks.yaml:1",
    ]


def test_a_directory_selects_the_clusters_at_or_below_it(tmp_path):
    files = {**cluster_files(), **cluster_files(directory="edge/a"), "old/ks.yaml": owner("gone")}
    found = json.loads(clusters(tmp_path, files, arguments=("edge", "-o", "json")).ok().out)
    assert [one["path"] for one in found["clusters"]] == ["edge/a"] and not found["unreached"]


def test_patches_and_a_charts_templates_are_not_unreached(tmp_path):
    patches = [{"path": "whole.yaml"}]
    files = {
        "apps/list/it.yaml": owner("one"),
        "old/kustomization.yaml": {"resources": ["ks.yaml"], "patches": patches},
        "old/ks.yaml": owner("gone"),
        "old/whole.yaml": owner("gone", suspend=True),
        "old/part.yaml": {**owner("gone"), "spec": {"suspend": True}},
        "chart/Chart.yaml": {"name": "chart"},
        "chart/templates/ks.yaml": to_yaml(owner("made")) + "{{ end }}\n",
    }
    found = answer(tmp_path, cluster_files(owner("list")), files)
    assert found["unreached"] == [{"name": "gone", "source": "old/ks.yaml:1"}]
    assert not found["unparsed"]


def test_a_flux_instance_whose_path_is_not_here_is_unreached(tmp_path):
    instance = operated("FluxInstance", "flux", sync={"path": "clusters/gone"})
    (unreached,) = answer(tmp_path, cluster_files(), {"setup/it.yaml": instance})["unreached"]
    assert unreached["source"].startswith("setup/it.yaml:")


def test_every_cluster_is_listed_although_a_path_is_broken(tmp_path):
    files = {**cluster_files(owner("gone")), **cluster_files(owner("one"), directory="clusters/ok")}
    result = clusters(tmp_path, files)
    result.fails("its path ./apps/gone is not in this repository")
    found = {one["path"]: len(one["errors"]) for one in json.loads(result.out)["clusters"]}
    assert found == {LAB: 1, "clusters/ok": 0}


def test_a_path_that_fails_without_its_remote_base_is_no_error(tmp_path):
    replacement = {"source": {"kind": "Theirs"}, "targets": [{"select": {"kind": "Ours"}}]}
    listing = {"resources": ["https://example.com/all.yaml"], "replacements": [replacement]}
    result = clusters(
        tmp_path, cluster_files(owner("far")), {"apps/far/kustomization.yaml": listing}
    )
    assert "far does not build here" in json.loads(result.ok().out)["clusters"][0]["unseen"][0]


@pytest.mark.parametrize(
    "files",
    [
        {"edge/own.yaml": to_yaml(owner("cluster", "./edge")) + BROKEN},
        {"edge/flux-system/gotk-sync.yaml": to_yaml(owner("flux-system", "./edge")) + BROKEN},
        {"edge/flux.yaml": to_yaml(operated("FluxInstance", "f", sync={"path": "edge"})) + BROKEN},
        {"edge/own.yaml": owner("cluster", "./edge"), "edge/kustomization.yaml": "resources: ["},
    ],
    ids=lambda files: max(files, key=len),
)
def test_a_syntax_error_makes_a_cluster_fail_and_not_vanish(files, tmp_path):
    result = clusters(tmp_path, cluster_files(), files)
    result.fails(list(files)[-1])
    assert [one["path"] for one in json.loads(result.out)["clusters"]] == [LAB, "edge"]


def test_apps_do_not_become_a_cluster_when_the_cluster_that_applies_them_is_broken(tmp_path):
    files = cluster_files(owner("apps", "./k8s/apps"), directory="k8s/flux")
    more = {"k8s/flux/bad.yaml": "a: [", "k8s/apps/it.yaml": owner("one")}
    assert [one["path"] for one in answer(tmp_path, files, more)["clusters"]] == ["k8s/flux"]


def test_a_file_that_cannot_be_parsed_is_named_with_its_line(tmp_path):
    text = "kind: A\n---\nkind: Kustomization\napiVersion: kustomize.toolkit.fluxcd.io/v1\na: b: c"
    (unparsed,) = answer(tmp_path, cluster_files(), {"edge/it.yaml": text})["unparsed"]
    assert unparsed["source"] == "edge/it.yaml:5"


def test_the_version_and_gates_are_those_of_the_components_as_they_are_built(tmp_path):
    components = run("flux", "install", "--export").ok().out
    version = run("flux", "--version").ok().out.split()[-1]
    listing = {
        "resources": ["gotk-components.yaml"],
        "patches": [gates("OOMWatch=true,DetectDrift=true"), gates("DetectDrift=false")],
    }
    files = {
        f"{LAB}/flux-system/gotk-components.yaml": components,
        f"{LAB}/flux-system/kustomization.yaml": listing,
    }
    flux = flux_in(tmp_path, cluster_files(), files)
    assert (flux["version"], flux["assumed"]) == (version, False)
    assert f"{HELM}:v{flux['controllers'][HELM]['version']}\n" in components
    assert set_gates(flux) == {HELM: {"OOMWatch": True, "DetectDrift": False}}


@pytest.mark.parametrize(
    ("wanted", "version", "is_assumed", "is_strict"),
    [
        ("2.x", "2.9", True, True),
        ("2.7.x", "2.7", False, False),
        ("v2.8.3", "2.8.3", False, False),
        ("<2.6", "2.5", True, False),
        ("2.11.x", "2.11", False, True),
        ("${FLUX}", "2.9", True, True),
    ],
)
def test_a_flux_instance_gives_a_version_or_a_range(
    wanted, version, is_assumed, is_strict, tmp_path
):
    instance = operated("FluxInstance", "flux", sync=SYNC, distribution={"version": wanted})
    flux = flux_in(tmp_path, {f"{LAB}/flux.yaml": instance})
    assert (flux["version"], flux["assumed"]) == (version, is_assumed)
    assert flux["controllers"][KUSTOMIZE]["gates"]["StrictPostBuildSubstitutions"] == is_strict
    assert bool(flux["unknown"]) == ("$" in wanted)


@pytest.mark.parametrize("form", ["object", "release", "values"])
def test_a_flux_instances_patches_set_gates(form, tmp_path):
    patches = [gates("UseHelm3Defaults=true"), gates("DirectSourceFetch=1", "(kustomize|x)-.*")]
    spec = {"sync": SYNC, "kustomize": {"patches": patches}}
    files = {
        "object": {f"{LAB}/flux.yaml": operated("FluxInstance", "flux", **spec)},
        "release": {f"{LAB}/flux.yaml": release("flux-instance", values={"instance": spec})},
        "values": {"terraform/values.yaml": {"instance": spec}, f"{LAB}/it.yaml": owner("one")},
    }
    assert set_gates(flux_in(tmp_path, files[form])) == {
        KUSTOMIZE: {"DirectSourceFetch": True},
        HELM: {"UseHelm3Defaults": True},
    }


@pytest.mark.parametrize(
    ("kind", "url", "path"),
    [
        ("OCIRepository", "oci://example.com/fluxcd/flux-manifests", "./"),
        ("GitRepository", "https://example.com/fluxcd/flux2.git", "./manifests/install"),
    ],
)
def test_a_kustomization_may_install_a_published_release(kind, url, path, tmp_path):
    spec = {"url": url, "ref": {"tag": "v2.2.3"}}
    source = manifest("source.toolkit.fluxcd.io/v1", kind, "it", "flux-system", spec=spec)
    install = owner("flux", path, (kind, "it"), patches=[gates("OOMWatch=true")])
    flux = flux_in(tmp_path, cluster_files(source, install))
    assert flux["version"] == "2.2.3" and set_gates(flux) == {HELM: {"OOMWatch": True}}


def test_a_remote_base_may_install_a_release_of_flux(tmp_path):
    listing = {"resources": ["github.com/fluxcd/flux2/manifests/install?ref=v2.4.0"]}
    files = {f"{LAB}/flux-system/kustomization.yaml": listing}
    assert flux_in(tmp_path, cluster_files(), files)["version"] == "2.4.0"
