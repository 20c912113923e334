"""After random edits on both sides, an update and a render give what a fresh copy gives.

KPT_SEEDS=100-300 tries more of them. Upstream stores its package rendered for the odd seeds.
"""

import os
import random

import pytest

from support.harness import LOCAL, config_map, helm_values, parse, ref, release
from support.kpt import Upstream

FIRST, LAST = map(int, os.environ.get("KPT_SEEDS", "0-1").split("-"))
PATHS = [("a",), ("b",), ("m", "x"), ("m", "y"), ("n", "o", "p")]
FILES = ["one.values", "two.values"]
# Few values, so that one side often sets what the other has already.
VALUES = [1, 2, 3, "${VAR}"]


def put(data, path, value):
    for key in path[:-1]:
        data = data.setdefault(key, {})
    data[path[-1]] = value


def some_values(rng, choices=VALUES):
    values = {}
    for path in rng.sample(PATHS, rng.randint(0, 4)):
        put(values, path, rng.choice(choices))
    if rng.random() < 0.3:  # kpt itself stops at a key that is a list on one side only.
        values["list"] = rng.sample([1, 2, 3], 2)
    return values


def upstream_files(rng, spec):
    """Change some of the release's fields and of the files that it names."""
    choices = {
        "values": some_values(rng, [*VALUES, None]),
        "valuesFiles": rng.sample(FILES, rng.randint(0, 2)),
        "valuesFrom": rng.sample([ref("map"), ref("outside", "Secret")], rng.randint(0, 2)),
    }
    spec.update({key: value for key, value in choices.items() if rng.random() < 0.7})
    # The priority keeps this key inline, where it can be deleted by hand.
    inline = {"values": {"constant": 1, "unwanted": rng.randint(1, 2)}, "priority": 20}
    layers = [{"values": some_values(rng)}, inline]
    return {
        "release.yaml": release(**{key: value for key, value in spec.items() if value}),
        "inlay.yaml": helm_values("theirs", LOCAL, layers=layers),
        "map.yaml": config_map("map", f"a: {rng.randint(1, 3)}\n", annotations=LOCAL),
        **{name: some_values(rng, VALUES[:-1]) for name in FILES},
    }


def local_change(rng, number):
    """Return a function that makes one change in a rendered package."""
    kind = rng.choice(["layer", "layer", "set", "set", "delete"])
    layer = {"values": some_values(rng), "priority": rng.choice([0, 10])}
    path = rng.choice(PATHS)

    def change(package):
        if kind == "layer":
            package.write({"site.yaml": helm_values("site", LOCAL, layers=[layer])})
            return
        objects = parse(package.text())
        values = objects[0]["spec"].setdefault("values", {})
        if kind == "set":
            put(values, path, f"mine-{number}")
        else:
            values.pop("unwanted", None)
        package.write({"release.yaml": objects})

    return change


def deployed(package):
    spec = parse(package.text())[0]["spec"]
    holders = [item["data"] for item in parse(package.text())[1:]]
    return {key: value for key, value in spec.items() if value}, holders


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_an_update_gives_what_a_fresh_copy_gives(seed, tmp_path, monkeypatch):
    rng, spec, changes = random.Random(seed), {}, []
    upstream = Upstream(tmp_path, monkeypatch)
    upstream.publish(upstream_files(rng, spec), rendered=seed % 2)
    mine = upstream.get("mine")
    mine.run().ok()
    for version in range(2):
        for _ in range(rng.randint(0, 2)):
            changes.append(local_change(rng, len(changes)))
            changes[-1](mine)
            mine.run().ok()
        upstream.publish(upstream_files(rng, spec), rendered=seed % 2)
        upstream.update(mine)
        mine.run().ok()
        fresh = upstream.get(f"fresh-{version}")
        fresh.run().ok()
        for change in changes:
            change(fresh)
            fresh.run().ok()
        assert deployed(mine) == deployed(fresh)
    # A value that a layer has hidden so far must be right too.
    for package in (mine, fresh):
        package.write({"site.yaml": helm_values("site", LOCAL, layers=[])})
        package.run().ok()
    assert deployed(mine) == deployed(fresh)
