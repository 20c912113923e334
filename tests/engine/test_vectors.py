"""Each vector holds the answer of `flux debug helmrelease --show-values` 2.8.8."""

import json
from pathlib import Path

import pytest

from helm_inlay.model.errors import RunError
from support import flux
from support.harness import config_map, inlay_here, manifest, release, secret

VECTORS = json.loads((Path(__file__).parents[1] / "data/flux-vectors.json").read_text())
VALID = [vector for vector in VECTORS if not vector.get("error")]
REFUSED = [vector for vector in VECTORS if vector.get("error")]


def items_of(vector):
    return [
        release(valuesFrom=vector["valuesFrom"], values=vector["values"]),
        *(config_map(name, data) for name, data in vector["configMaps"].items()),
        *(secret(name, data) for name, data in vector.get("secrets", {}).items()),
        *(
            manifest("v1", "Secret", name, data=data)
            for name, data in vector.get("secretsBase64", {}).items()
        ),
        *(
            manifest("v1", "ConfigMap", name, binaryData=data)
            for name, data in vector.get("binaryData", {}).items()
        ),
    ]


def exact(values):
    """Text in which `true` is not 1, and a number is the float that a chart gets."""
    return json.dumps(json.loads(json.dumps(values), parse_int=float), sort_keys=True)


@pytest.mark.parametrize("vector", VALID, ids=lambda vector: vector["name"])
def test_the_chart_gets_what_flux_would_have_given_it(vector, cluster):
    result = inlay_here(items_of(vector))
    assert exact(flux.chart_values(cluster, result.objects)) == exact(vector["expect"])
    if not result.spec().get("valuesFrom"):
        assert exact(result.values) == exact(vector["expect"])


@pytest.mark.parametrize("vector", REFUSED, ids=lambda vector: vector["name"])
def test_what_flux_refuses_fails_here_or_is_left_to_flux(vector, cluster):
    try:
        result = inlay_here(items_of(vector))
    except RunError as failure:
        assert_names_the_entry(failure)
    else:
        assert flux.chart_values(cluster, result.objects) == flux.REFUSED


def assert_names_the_entry(failure):
    assert str(failure).startswith("release apps/app: valuesFrom[")


def test_at_least_three_quarters_end_wholly_inline():
    inline = [v for v in VALID if not inlay_here(items_of(v)).spec().get("valuesFrom")]
    assert len(inline) >= 0.75 * len(VALID)
