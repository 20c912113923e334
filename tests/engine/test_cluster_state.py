"""What the cluster owns, and what server-side apply makes of a series of edits."""

import itertools

import pytest

from support import flux
from support.harness import config_map, inlay_here, ref, release, secret

SSA = "kustomize.toolkit.fluxcd.io/ssa"
SEED = {SSA: "IfNotPresent"}
COLLECTIONS = {
    "ConfigMap": "/api/v1/namespaces/{}/configmaps",
    "HelmRelease": "/apis/helm.toolkit.fluxcd.io/v2/namespaces/{}/helmreleases",
}
_numbers = itertools.count()


def after_each_apply(cluster, series):
    """The chart's values as each set of objects is applied over the one before."""
    namespace = f"series-{next(_numbers)}"
    cluster.namespace(namespace)
    for objects in series:
        for item in objects:
            item = {**item, "metadata": {"name": item["metadata"]["name"]}}
            assert cluster.put(COLLECTIONS[item["kind"]].format(namespace), item)
        yield flux.shown_values(cluster, namespace, "app")


@pytest.mark.parametrize(
    ("own", "texts"),
    [
        ({}, ["a: {x: 1}", "a: {}", "a: {x: 2}", "b: 1", "a: {}"]),
        ({"b": 1}, ["p: {a: {x: 1}}", "p: {a: {}}", "p: {}"]),
        ({"a": {}}, ["a: {x: 1}", "b: 1", "a: {x: 1}", "a: {}"]),
        ({"p": {"a": {}, "b": 1}}, ["p: {a: {x: 1}}", "p: {c: 1}"]),
        ({}, ["l: [{a: {x: 1}}]", "l: [{a: {}}]", "{}"]),
    ],
)
def test_emptying_a_map_gives_what_the_config_map_gives(own, texts, cluster):
    plain = [[release(valuesFrom=[ref("v")], values=own), config_map("v", text)] for text in texts]
    inlaid = [inlay_here(items).objects for items in plain]
    assert list(after_each_apply(cluster, inlaid)) == list(after_each_apply(cluster, plain))


@pytest.mark.parametrize(
    "marks",
    [
        {"annotations": SEED},
        {"labels": {SSA: "merge"}},
        {"annotations": {SSA: "${POLICY}"}},
        {"annotations": {"kustomize.toolkit.fluxcd.io/reconcile": "disabled"}},
    ],
)
def test_a_config_map_that_the_cluster_owns_may_set_any_key(marks):
    items = [
        release(valuesFrom=[ref("v"), ref("seed")]),
        config_map("v", "a: 1"),
        config_map("seed", "password: changeme", **marks),
    ]
    assert inlay_here(items).spec() == items[0]["spec"]


@pytest.mark.parametrize("filled", [secret("s", {"other": "x"}), secret("s", {})])
def test_a_secret_without_the_key_may_gain_it(filled):
    items = [release(valuesFrom=[ref("v"), ref("s", "Secret")]), config_map("v", "a: 1"), filled]
    assert inlay_here(items).spec() == items[0]["spec"]


@pytest.mark.parametrize(
    "spec",
    [
        {"layers": [{"object": ref("seed"), "valuesExpr": "data.word", "targetPath": "a"}]},
        {"objects": {"o": ref("seed")}, "layers": [{"valuesExpr": "{'a': objects.o.data.word}"}]},
        {
            "forEach": {"kind": "ConfigMap"},
            "release": {"metadata": {"name": "x"}, "spec": {"values": "${{ each.data }}"}},
        },
    ],
)
def test_no_expression_takes_a_seed_at_its_word(spec, inlay):
    seed = config_map("seed", {"word": "changeme"}, annotations=SEED)
    inlay([release(), seed], **spec).fails("ConfigMap apps/seed", "is not known", "live: true")


def test_a_release_that_is_applied_only_once_still_follows_its_config_map(inlay, cluster):
    own = release(annotations=SEED, valuesFrom=[ref("v")])
    result = inlay([own, config_map("v", "a: 1")], layers=[{"values": {"b": 1}}])
    edited = [result.find("HelmRelease"), config_map("v", "a: 2")]
    assert flux.chart_values(cluster, edited) == {"a": 2, "b": 1}
