"""A path that `build --flux` rendered gives what Flux makes of the path itself."""

import json
import tarfile

import pytest

from support import flux
from support.harness import (
    commit,
    config_map,
    helm_values,
    manifest,
    parse,
    ref,
    release,
    run,
    write,
)

COMPONENT = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
VALUES = "{a: file, initContainers: [{name: init, image: web}]}"
POD = {
    "containers": [{"name": "web", "image": "web"}],
    "volumes": [{"name": "x", "configMap": {"name": "settings"}}],
}
APP = {
    "resources": ["../base"],
    "configMapGenerator": [
        {"name": "settings", "literals": ["a=b"]},
        {"name": "v", "namespace": "elsewhere", "files": ["values.yaml"]},
    ],
    "configurations": ["names.yaml"],
}
NAMES = [{"kind": "HelmRelease", "path": "spec/valuesFrom/name"}]


def json_patch(target, path, value):
    return {"target": target, "patch": json.dumps([{"op": "add", "path": path, "value": value}])}


def repository(folder, owners, files=None, **fields):
    commit(
        folder,
        {
            "cluster/owners.yaml": owners,
            "app/kustomization.yaml": {**APP, **fields},
            "app/values.yaml": VALUES,
            "app/names.yaml": {"nameReference": [{"kind": "ConfigMap", "fieldSpecs": NAMES}]},
            "base/kustomization.yaml": {"resources": ["all.yaml"]},
            "base/all.yaml": [
                release(valuesFrom=[ref("v", optional=True)]),
                manifest("v1", "Pod", "pod", spec=POD),
            ],
            "extra/kustomization.yaml": {**COMPONENT, "resources": ["account.yaml"]},
            "extra/account.yaml": manifest("v1", "ServiceAccount", "extra", None),
            **(files or {}),
        },
    )


def owner(name="apps", path="./app", **spec):
    return flux.kustomization(name, path, ("GitRepository", "flux-system"), **spec)


def build(folder):
    return run("helm-inlay", "build", "--flux", "cluster", "-o", "out", cwd=folder)


def rendered_owners(folder):
    build(folder).ok()
    found = parse((folder / "out/cluster/manifests.yaml").read_text())
    return {item["metadata"]["name"]: item for item in found}


def by_flux(root, kustomization):
    return parse(flux.build_path(root, kustomization).ok().out)


def others(objects):
    """All but the release and its values."""
    kept = [item for item in objects if "values.yaml" not in item.get("data", ())]
    return sorted(json.dumps(i, sort_keys=True) for i in kept if i["kind"] != "HelmRelease")


@pytest.mark.parametrize(
    ("spec", "fields"),
    [
        ({"targetNamespace": "tenant"}, {}),
        ({"targetNamespace": "tenant"}, {"namespace": "own"}),
        ({"components": ["../extra"]}, {"namespace": "own", "namePrefix": "own-"}),
        ({"components": ["../extra", "../gone"], "ignoreMissingComponents": True}, {}),
        ({"namePrefix": "flux-", "nameSuffix": "-s"}, {"namespace": "own", "namePrefix": "own-"}),
        (
            {"images": [{"name": "web", "newTag": "2"}]},
            {"namespace": "own", "images": [{"name": "web", "newName": "mine"}]},
        ),
        (
            {"patches": [json_patch({"kind": "Pod", "name": "pod"}, "/spec/hostname", "h")]},
            {"namespace": "own", "namePrefix": "own-"},
        ),
        (
            {"patches": [json_patch({"name": "v"}, "/data/values.yaml", "a: patch")]},
            {"namespace": "own"},
        ),
    ],
)
def test_the_fields_of_a_flux_kustomization_keep_their_meaning(spec, fields, tmp_path, cluster):
    repository(tmp_path, [owner(**spec)], **fields)
    after = by_flux(tmp_path / "out", rendered_owners(tmp_path)["apps"])
    before = by_flux(tmp_path, owner(**spec))
    assert others(after) == others(before)
    (name,) = (item["metadata"]["name"] for item in before if item["kind"] == "HelmRelease")
    if fields or "targetNamespace" in spec:
        assert flux.applied_values(cluster, before, name=name)["a"] in ("file", "patch")
    assert flux.applied_values(cluster, after, name=name) == flux.applied_values(
        cluster, before, name=name
    )


def test_a_path_keeps_its_place_unless_its_users_differ(tmp_path):
    repository(tmp_path, [owner("one", targetNamespace="one")])
    assert rendered_owners(tmp_path)["one"] == owner("one", targetNamespace="one")
    owners = [owner("one", targetNamespace="one"), owner("two", targetNamespace="two"), owner()]
    write(tmp_path, {"cluster/owners.yaml": owners})
    rendered = rendered_owners(tmp_path)
    assert all("_inlay" in item["spec"]["path"] for item in rendered.values())
    for item in owners:
        after = by_flux(tmp_path / "out", rendered[item["metadata"]["name"]])
        assert others(after) == others(by_flux(tmp_path, item))


def test_a_parents_patch_reaches_the_kustomizations_that_are_followed(tmp_path):
    patch = json_patch({"kind": "Kustomization"}, "/spec/targetNamespace", "tenant")
    repository(tmp_path, [owner("all", "./list", patches=[patch])], {"list/app.yaml": owner()})
    (child,) = by_flux(tmp_path / "out", rendered_owners(tmp_path)["all"])
    assert others(by_flux(tmp_path / "out", child)) == others(
        by_flux(tmp_path, owner(targetNamespace="tenant"))
    )


def test_the_function_finds_its_files_and_its_releases_get_fluxs_fields(tmp_path):
    made = {"metadata": {"name": "made"}, "spec": release()["spec"]}
    spec = helm_values(release=made, layers=[{"file": "values.yaml"}, {"file": "/top.yaml"}])
    patch = json_patch({"kind": "HelmRelease"}, "/spec/suspend", True)
    owners = [owner(targetNamespace="tenant", patches=[patch], components=["../extra"])]
    files = {"app/inlay.yaml": spec, "top.yaml": "b: top"}
    repository(tmp_path, owners, files, transformers=["inlay.yaml"])
    after = by_flux(tmp_path / "out", rendered_owners(tmp_path)["apps"])
    (item,) = (item for item in after if item["metadata"]["name"] == "made")
    assert (item["metadata"]["namespace"], item["spec"]["suspend"]) == ("tenant", True)
    assert item["spec"]["values"] == {**parse(VALUES)[0], "b": "top"}
    write(tmp_path, {"extra/kustomization.yaml": {**COMPONENT, "patches": [patch]}})
    build(tmp_path).fails("components would miss the releases", "under `generators:`")
    repository(tmp_path, owners, files, transformers=["inlay.yaml"])
    write(tmp_path, {"app/values.yaml": "a: ["})
    build(tmp_path).fails("app/values.yaml:")


def test_fields_with_an_unknown_variable_are_left_to_flux_unless_the_function_is_needed(tmp_path):
    child = owner(patches=[json_patch({"kind": "HelmRelease"}, "/spec/values", {"a": "${A}"})])
    parent = owner("all", "./list", postBuild={"substituteFrom": [ref("outside", "Secret")]})
    repository(tmp_path, [parent], {"list/app.yaml": child})
    assert "apps is left for Flux to build: its patches have a variable" in build(tmp_path).ok().err
    assert parse((tmp_path / "out/list/manifests.yaml").read_text()) == [child]
    assert by_flux(tmp_path / "out", child) == by_flux(tmp_path, child)
    write(tmp_path, {"app/inlay.yaml": helm_values()})
    write(tmp_path, {"app/kustomization.yaml": {**APP, "transformers": ["inlay.yaml"]}})
    build(tmp_path).fails("flux-system/apps", "list/app.yaml:1", "needs the function")


FILES = ["a.yaml", ".b.yaml", "x/a.yaml", "x/c.yml", "x/y/a.yaml", ".z/d.yaml", "x y/é.yaml"]


@pytest.mark.parametrize(
    "patterns",
    [
        ["nothing"],
        ["a.yaml"],
        ["/app/a.yaml", "*.yml"],
        ["/*", "!/app/x"],
        ["/*", "!/app/", "/app/x/y/"],
        ["x/", "!x/y/a.yaml", "!c.yml"],
        ["**/y/**", ".*"],
        ["app/*/a.yaml", "x y"],
        ["[ad].yaml", "!/app/?.yaml", "["],
    ],
)
def test_sourceignore_hides_what_flux_would_not_serve(patterns, tmp_path):
    files = {f"app/{name}": config_map(f"n{i}", {"file": name}) for i, name in enumerate(FILES)}
    root = write(tmp_path / "root", files)
    archive, ignored = tmp_path / "served.tgz", ",".join(patterns)
    run("flux", "build", "artifact", "-p", root, "-o", archive, "--ignore-paths", ignored).ok()
    with tarfile.open(archive) as tar:
        served = {member.name.removeprefix("app/") for member in tar if member.isfile()}
    write(root, {".sourceignore": "# a comment\r\n" + "\r\n".join(patterns)})
    built = run("helm-inlay", "build", root / "app", env={"HELM_INLAY_ROOT": root}).ok()
    assert {item["data"]["file"] for item in parse(built.out)} == served


def test_a_file_that_is_no_manifest_is_named_and_can_be_ignored(tmp_path):
    commit(tmp_path, {"a.yaml": config_map("a", ""), "chart/t.yaml": "---\na: 1\n---\nb: {{ x }}"})
    run("helm-inlay", "build", ".", cwd=tmp_path).fails("chart/t.yaml:4", ".sourceignore")
    write(tmp_path, {".sourceignore": "!t.yaml", "chart/.sourceignore": "/t.yaml"})
    assert run("helm-inlay", "build", ".", cwd=tmp_path).kinds == ["ConfigMap"]


def test_what_the_sources_own_ignore_hides_is_never_rendered(tmp_path):
    spec = {"url": "https://example.com/fleet", "ignore": "/list/draft.yaml"}
    source = manifest(
        "source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", "flux-system", spec=spec
    )
    files = {f"list/{name}.yaml": config_map(name, "") for name in ("live", "draft")}
    repository(tmp_path, [source, owner(path="./list")], files)
    build(tmp_path).ok()
    assert "draft" not in (tmp_path / "out/list/manifests.yaml").read_text()
