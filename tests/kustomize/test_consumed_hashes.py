"""The hash of a generated ConfigMap that was read must go with it."""

import re

import pytest

from support.fleets import app
from support.harness import helm_values, parse, release, run, write

STAYS = "replicas: 2\npodAnnotations: {}\n"
AS_LAYER = {
    "app/release.yaml": release("web"),
    "app/spec.yaml": helm_values(layers=[{"object": {"kind": "ConfigMap", "name": "web"}}]),
}


@pytest.mark.parametrize("is_layer", [False, True], ids=["valuesFrom", "layer"])
def test_no_hash_is_left_when_some_values_stay_by_reference(tmp_path, is_layer):
    files = app("web", "app", STAYS, transformers=["spec.yaml"] * is_layer)
    write(tmp_path, files | (AS_LAYER if is_layer else {}))
    built = run("helm-inlay", "build", "app", cwd=tmp_path).ok().out
    assert [o["metadata"]["name"] for o in parse(built) if o["kind"] == "ConfigMap"] == [
        "web-inlay"
    ]
    assert not re.search(r"-[2456789bcdfghkmt]{10}\b", built)
