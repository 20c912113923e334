"""Clusters that share a path each get the files and objects that their own variables name."""

import pytest

from support.fleets import Fleet, cluster_files, owner, variables
from support.harness import (
    LOCAL,
    config_map,
    helm_values,
    kustomize,
    manifest,
    parse,
    ref,
    release,
    run,
    write,
)

NAMES = ("dev", "prod")
VALUES = {f"values/{name}.yaml": f"tier: {name}" for name in NAMES}
OWN_FILE = "../../values/${NAME}.yaml"
ABSENT_SECRET = ref("secrets", "Secret")


def clusters(post_build=lambda name: variables(NAME=name), more=lambda name: []):
    files = {}
    for name in NAMES:
        shop = owner("shop", postBuild=post_build(name))
        files.update(cluster_files(shop, *more(name), directory=f"clusters/{name}"))
    return files


def shop(*objects, **spec):
    listing = {"resources": ["objects.yaml"], **({"transformers": ["spec.yaml"]} if spec else {})}
    return {
        "apps/shop/objects.yaml": list(objects),
        "apps/shop/spec.yaml": helm_values(**spec),
        "apps/shop/kustomization.yaml": listing,
        **VALUES,
    }


def settings(name, called="settings"):
    return config_map(called, {"NAME": name}, namespace="flux-system")


def releases_of(fleet, name):
    path = fleet.spec_of("shop", f"clusters/{name}")["path"]
    items = parse((fleet.out / path / "manifests.yaml").read_text())
    found = (item for item in items if item["kind"] == "HelmRelease")
    return {item["metadata"]["name"]: item["spec"].get("values") for item in found}


def layered(*layers, objects=()):
    return shop(release(), *objects, layers=list(layers))


BY_NAME = [config_map(name, f"tier: {name}") for name in NAMES]
USES = {
    "short form": shop(release(valuesFiles=[OWN_FILE])),
    "default": layered({"file": "../../values/${UNSET:=${NAME}}.yaml"}),
    "object": layered({"object": ref("${NAME}")}, objects=BY_NAME),
    "cluster.name": layered({"valuesExpr": "{'tier': cluster.name}"}),
    "cluster.path": layered({"valuesExpr": "{'tier': cluster.path.split('/')[1]}"}),
    "has": layered({"valuesExpr": "{'tier': has(cluster.vars.X) ? 'x' : cluster.vars.NAME}"}),
}


@pytest.mark.parametrize("use", USES)
def test_each_cluster_gets_its_own_values_from_a_shared_path(use, tmp_path):
    fleet = Fleet(tmp_path).commit(clusters(), USES[use])
    fleet.build().ok()
    for name in NAMES:
        assert releases_of(fleet, name) == {"app": {"tier": name}}


def test_each_cluster_gets_its_own_values_from_a_kpt_package(tmp_path):
    pipeline = {"mutators": [{"exec": "helm-inlay"}]}
    package = {
        "apps/shop/Kptfile": manifest(
            "kpt.dev/v1", "Kptfile", "shop", None, LOCAL, pipeline=pipeline
        ),
        "apps/shop/release.yaml": release(valuesFiles=[OWN_FILE]),
    }
    fleet = Fleet(tmp_path).commit(clusters(), package, VALUES)
    fleet.build().ok()
    for name in NAMES:
        assert releases_of(fleet, name) == {"app": {"tier": name}}


def test_each_cluster_generates_its_own_releases(tmp_path):
    tenants = [config_map(f"in-{name}", "", labels={"cluster": name}) for name in NAMES]
    template = {"metadata": {"name": "${{ each.metadata.name }}"}, "spec": release()["spec"]}
    each = {"kind": "ConfigMap", "labelSelector": "cluster=${NAME}"}
    fleet = Fleet(tmp_path).commit(clusters(), shop(*tenants, forEach=each, release=template))
    fleet.build().ok()
    assert [list(releases_of(fleet, name)) for name in NAMES] == [["in-dev"], ["in-prod"]]


def test_a_variable_that_a_later_path_sets_is_known(tmp_path):
    # As `config` waits for an object too, the first walk builds `shop` without the variable.
    waits = {"substituteFrom": [ABSENT_SECRET]}
    files = clusters(
        lambda _: {"substituteFrom": [ref("settings")]},
        lambda name: [owner("config", f"./config/{name}", postBuild=waits)],
    )
    config = {f"config/{name}/settings.yaml": settings(name) for name in NAMES}
    spec = {"target": {"name": "${NAME}"}, "layers": [{"file": OWN_FILE}]}
    fleet = Fleet(tmp_path).commit(files, config, shop(*map(release, NAMES), **spec))
    fleet.build().ok()
    assert releases_of(fleet, "prod") == {"dev": None, "prod": {"tier": "prod"}}


@pytest.mark.parametrize(
    "sources",
    [[], [ABSENT_SECRET], [ref("settings"), ABSENT_SECRET]],
    ids=["not set", "unknown", "in doubt"],
)
def test_optional_does_not_hide_a_variable_that_is_not_known(sources, tmp_path):
    live = {"apiVersion": "example.com/v1", "kind": "Network", "name": "${NAME}", "live": True}
    layers = [
        {"file": OWN_FILE},
        {"object": ref("${NAME}")},
        {"object": live, "sourcePath": "/status"},
        {"valuesExpr": "{'a': cluster.vars.NAME}"},
    ]
    files = clusters(lambda _: {"substituteFrom": sources}, lambda name: [settings(name)])
    fleet = Fleet(tmp_path).commit(files, layered(*({**one, "optional": True} for one in layers)))
    fleet.build("clusters/dev").fails("NAME", *(f"layer {n} " for n in (1, 2, 3, 4)))


def test_a_variable_of_a_config_map_that_two_paths_apply_is_not_known(tmp_path):
    files = clusters(
        lambda _: {"substituteFrom": [ref("settings")]},
        lambda name: [settings(name), owner("other")],
    )
    other = {"apps/other/settings.yaml": settings("prod")}
    fleet = Fleet(tmp_path).commit(files, other, USES["short form"])
    fleet.build("clusters/dev").fails("the variable NAME", "is not known")


def test_an_object_with_a_variable_in_its_own_name_is_found_by_that_text(tmp_path):
    files = layered({"object": ref("${X}-v")}, objects=[config_map("${X}-v", "a: 1")])
    write(tmp_path, files)
    assert kustomize(tmp_path / "apps/shop").values == {"a": 1}


def test_with_no_cluster_the_specs_vars_stand_in(tmp_path):
    def build(*layers):
        Fleet(tmp_path).commit(shop(release(), vars={"NAME": "dev"}, layers=list(layers)))
        return kustomize(tmp_path / "repository/apps/shop")

    own_word = "{'b': [{'name': cluster.vars.NAME}][0].name}", "{'c': [1].map(cluster, cluster)}"
    result = build({"file": OWN_FILE}, *({"valuesExpr": text} for text in own_word))
    assert result.values == {"tier": "dev", "b": "dev", "c": [1]}
    build({"file": "${UNSET:=a}.yaml", "optional": True}).fails("the variable UNSET")
    build({"valuesExpr": "{'a': cluster.name}", "optional": True}).fails("for no cluster")


@pytest.mark.parametrize(
    "change",
    [{"values/prod.yaml": "tier: changed"}, clusters(lambda name: variables(NAME=name[:1] + "ev"))],
    ids=["file", "variable"],
)
def test_diff_sees_a_change_to_one_clusters_file_or_variable(change, tmp_path):
    unused = {"values/pev.yaml": "tier: changed"}
    fleet = Fleet(tmp_path).commit(clusters(), USES["short form"], unused)
    fleet.write(change)
    said = run("helm-inlay", "diff", "--values", cwd=fleet.root).out
    assert said.startswith("apps/app  prod\n  ~ tier: prod -> changed")
    assert "dev" not in said
