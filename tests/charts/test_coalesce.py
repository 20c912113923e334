"""A chart's `.Values` as we compute them, against the real Helm on seeded random charts."""

import json
import os
import random

import pytest

from helm_inlay.charts.chart.coalesce import coalesce
from helm_inlay.charts.chart.defaults import Defaults
from helm_inlay.charts.fetch.from_source import packaged
from helm_inlay.model.data import get
from support.chart_servers import chart
from support.harness import parse, run
from support.programs import need

ECHO = {"templates/a.yaml": "seen: {{ toJson .Values }}"}


@pytest.fixture(scope="module", autouse=True)
def helm_4_2():
    need("helm")
    version = run("helm", "version", "--template={{.Version}}").ok().out
    if tuple(map(int, version.removeprefix("v").split(".")[:2])) < (4, 2):
        pytest.skip("an older Helm treats nulls in another way")


def random_map(rng, depth=2):
    def value():
        if depth and rng.random() < 0.5:
            return random_map(rng, depth - 1)
        return rng.choice([None, True, False, rng.randrange(100), [1]])

    return {key: value() for key in rng.sample("abc", rng.randrange(4))}


def random_values(rng, keys):
    values = random_map(rng)
    for key in ("global", "tags", "exports"):
        if rng.random() < 0.5:
            values[key] = random_map(rng)
    return values | {key: random_values(rng, keys[key]) for key in keys if rng.random() < 0.6}


def random_chart(rng, folder, name, depth):
    """Returns the keys of its subcharts, each with those of its own."""
    keys, dependencies = {}, []
    for sub in [f"{letter}{depth}" for letter in "st"][: rng.randint(depth == 2, depth)]:
        key = rng.choice([sub, f"my{sub}"])
        keys[key] = random_chart(rng, folder / "charts" / sub, sub, depth - 1)
        optional = {
            "condition": rng.choice([f"{key}.a", "a.b,b", "global.c"]),
            "tags": rng.sample("abc", 2),
            "import-values": [rng.choice(["a", {"child": "b", "parent": rng.choice("ac.")}])],
        }
        chosen = {field: value for field, value in optional.items() if rng.random() < 0.5}
        alias = {"alias": key} if key != sub else {}
        dependencies.append({"name": sub, "version": "1.0.0", **alias, **chosen})
    files = {"values.yaml": json.dumps(random_values(rng, keys))}
    chart(folder, name, files=files, **({"dependencies": dependencies} if dependencies else {}))
    return keys


def seen_by_helm(folder, values):
    result = run("helm", "template", folder, "--values=-", stdin=json.dumps(values))
    return parse(result.ok().out)[0]["seen"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("CHARTS", "40"))))
def test_the_values_are_helms(tmp_path, seed):
    rng = random.Random(seed)
    values = random_values(rng, random_chart(rng, tmp_path, "top", 2))
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates/a.yaml").write_text(ECHO["templates/a.yaml"])
    seen = seen_by_helm(tmp_path, values)
    assert coalesce(packaged(tmp_path), values).values == seen
    defaults = Defaults(packaged(tmp_path), values)
    for path, value in defaults.in_effect():
        assert get(seen, path) == value
        assert defaults.source(path).file.endswith("values.yaml")


def test_a_subcharts_global_is_a_default_only_where_no_parent_has_one(tmp_path):
    chart(tmp_path, files={**ECHO, "values.yaml": "owner: null\n"})
    chart(tmp_path / "charts/db", "db", files={"values.yaml": "global: {a: 1, b: 2}\n"})
    values = {"global": {"a": 3}}
    assert seen_by_helm(tmp_path, values) == {**values, "db": {"global": {"a": 3, "b": 2}}}
    assert dict(Defaults(packaged(tmp_path), values).in_effect()) == {("db", "global", "b"): 2}
