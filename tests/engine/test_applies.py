"""A series of edits, each applied to a real API server as Flux applies it."""

import json

import pytest

from support import flux
from support.harness import helm_values, kustomize, ref, release, write
from support.levels import WAYS
from support.trees import NAME_REFERENCE

# Each has the values file, the release's own values and the generated Secret.
EDITS = [
    ({"security": {"user": 1}, "a": {"b": {"c": 1}}}, {"own": {"x": 1}}, "password: one"),
    ({"security": {}, "a": {"b": {"c": 1}}}, {"own": {"x": 1}}, "password: one"),
    ({"security": {}, "a": {"b": {}}}, {"own": {"x": 1}}, "password: two"),
    ({"security": {"user": None}, "a": {}}, {"own": {"y": 2}}, "password: three\na: {b: 1}"),
    ({"security": None, "a": {"b": []}}, None, "password: one"),
    ({}, None, "password: two"),
    ({"security": {"user": 2}}, {"own": 1}, "password: two"),
]


def files(namespace, values, own, secret, **more):
    references = [ref("values"), ref("password", "Secret")]
    generated = {"name": "password", "files": ["values.yaml=secret.txt"]}
    return {
        "kustomization.yaml": {
            "namespace": namespace,
            "resources": ["release.yaml"],
            "configMapGenerator": [{"name": "values", "files": ["values.yaml"]}],
            "secretGenerator": [{**generated, "options": {"immutable": True}}],
            **more,
        },
        "release.yaml": release(valuesFrom=references, **({"values": own} if own else {})),
        "values.yaml": json.dumps(values),
        "secret.txt": secret,
        "inlay.yaml": helm_values(),
        "names.yaml": NAME_REFERENCE,
    }


def values_after_apply(cluster, namespace, objects):
    collections = {
        "ConfigMap": f"/api/v1/namespaces/{namespace}/configmaps",
        "Secret": f"/api/v1/namespaces/{namespace}/secrets",
        "HelmRelease": f"/apis/helm.toolkit.fluxcd.io/v2/namespaces/{namespace}/helmreleases",
    }
    for item in objects:
        assert cluster.put(collections[item["kind"]], item), f"{item['kind']} is refused"
    return flux.shown_values(cluster, namespace, "app")


@pytest.fixture(scope="module")
def wanted(cluster, tmp_path_factory):
    folder, namespace = tmp_path_factory.mktemp("plain"), "edits-plain"
    cluster.namespace(namespace)
    folders = (write(folder, files(namespace, *e, configurations=["names.yaml"])) for e in EDITS)
    return [values_after_apply(cluster, namespace, kustomize(each).objects) for each in folders]


@pytest.mark.parametrize("way", WAYS)
def test_each_apply_leaves_the_values_that_the_config_map_form_does(way, wanted, cluster, tmp_path):
    assert wanted[1]["security"] == {} and wanted[2]["password"] == "two"
    cluster.namespace(namespace := f"edits-{way}")
    for edit, values in zip(EDITS, wanted, strict=True):
        built = WAYS[way](write(tmp_path, files(namespace, *edit, transformers=["inlay.yaml"])))
        assert values_after_apply(cluster, namespace, built.objects) == values, edit
    assert built.values["security"] == {"user": 2}
