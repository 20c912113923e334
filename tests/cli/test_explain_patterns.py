"""A `*` in the PATH of `explain` stands for any one key or item of a list."""

import pytest

from support.two_clusters import Repository, app

VALUES = """\
controllers:
  web: {image: {tag: a, name: w}, env: [{name: A}, {name: B}]}
  job: {image: {tag: b}}
  other: 1
"""


@pytest.fixture
def fleet(tmp_path):
    return Repository(tmp_path / "r").write({"bases/cart/release.yaml": app("cart", VALUES)})


def test_a_star_matches_each_key_that_has_the_rest_of_the_path(fleet):
    done = fleet.run("explain", "clusters/lab", "cart", "controllers.*.image.tag", "-o", "json")
    assert {row["path"]: row["value"] for row in done.ok().json["releases"][0]["values"]} == {
        "controllers.web.image.tag": "a",
        "controllers.job.image.tag": "b",
    }


@pytest.mark.parametrize("path", ["controllers.*.env.*.name", "controllers.web.env[*].name"])
def test_the_table_names_each_match_also_inside_a_list(fleet, path):
    rows = fleet.run("explain", "clusters/lab", "*", path).ok().out.splitlines()[1:]
    assert [row.split()[1:3] for row in rows] == [
        ["controllers.web.env[0].name:", "A"],
        ["controllers.web.env[1].name:", "B"],
    ]


def test_a_pattern_that_matches_nothing_is_an_error(fleet):
    fleet.run("explain", ".", "cart", "controllers.*.nope").fails("nothing sets controllers.*.nope")
