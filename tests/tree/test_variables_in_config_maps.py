"""A ConfigMap may have Flux's variables in its text and in its own name."""

import pytest

from support.fleets import Fleet, cluster_files, owner, variables
from support.harness import helm_values, release


def build(tmp_path, post_build, name, text, app, **spec):
    config_map = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "namespace": "apps"},
        "data": {"values.yaml": text},
    }
    files = {
        "apps/kustomization.yaml": {"resources": ["all.yaml"], "transformers": ["i.yaml"]},
        "apps/all.yaml": [config_map, app],
        "apps/i.yaml": helm_values(**spec),
    }
    fleet = Fleet(tmp_path)
    apps = owner("apps", "./apps", postBuild=post_build)
    fleet.commit(files, cluster_files(apps, directory="clusters/dev"))
    fleet.build().ok()
    return fleet.spec_of("app", "apps")


@pytest.mark.parametrize("is_known", [True, False])
def test_a_text_that_flux_quotes_goes_inline_only_with_known_variables(is_known, tmp_path):
    """Flux reads two backslashes in PASSWORD as one there, and inline as two."""
    secret = {"substituteFrom": [{"kind": "Secret", "name": "settings"}]}
    post_build = secret | variables(**{"PASSWORD" if is_known else "OTHER": "plain"})
    app = release()
    app["spec"]["valuesFrom"] = [{"kind": "ConfigMap", "name": "values"}]
    spec = build(tmp_path, post_build, "values", "# \U0001f600\npassword: '${PASSWORD}'\n", app)
    assert ("values" in spec, "valuesFrom" in spec) == (is_known, not is_known)


def test_a_layer_finds_an_object_by_the_name_that_flux_gives_it(tmp_path):
    layer = {"object": {"kind": "ConfigMap", "name": "of-${{ cluster.name }}"}, "optional": True}
    spec = build(tmp_path, variables(SITE="dev"), "of-${SITE}", "x: 1\n", release(), layers=[layer])
    assert spec["values"] == {"x": 1}
