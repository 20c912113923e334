"""The annotation of a followed ConfigMap, which is a stored format that a tenant may write."""

import json

import pytest

from helm_inlay.engine import followed
from helm_inlay.model.errors import AbsentError, UserError
from support.harness import parse

OBJECT = {"apiVersion": "example.com/v1", "kind": "Network", "name": "main"}
GOOD = {"version": 1, "object": OBJECT, "sourcePath": "/status/id", "targetPath": ["id"]}
VERSION_1 = (
    '{"version":1,"object":{"apiVersion":"example.com/v1","kind":"Network","namespace":"net",'
    '"name":"main"},"valuesExpr":"vars.p + status.id","inputs":{"vars":{"p":"\\u0024"}},'
    '"format":"text","targetPath":["a.b","l[1]"],"optional":true,"lists":{"l":[1,2,3]}}'
)


def values(text, live):
    return parse(followed.parse(text).data_for(live)["values.yaml"])[0]


def test_version_1_still_opens():
    assert values(VERSION_1, {"status": {"id": "4"}}) == {"a": {"b": "$4"}, "l": [1, "$4", 3]}
    assert values(VERSION_1, {}) == values(VERSION_1, None) == {}


@pytest.mark.parametrize("live", [None, {}, {"status": {}}])
def test_a_required_value_that_is_missing_gives_no_data(live):
    with pytest.raises(AbsentError):
        values(json.dumps(GOOD), live)


def test_optional_does_not_hide_a_variable_that_is_not_set():
    text = VERSION_1.replace('"p":', '"q":')
    with pytest.raises(UserError, match="no key 'p'"):
        values(text, {"status": {"id": "4"}})


@pytest.mark.parametrize(
    "bad",
    [
        None, "", "[]", "null", "[" * 50_000, '{"version": NaN}', "9" * 9000, '"\\ud800"',
        {"version": 2}, {"version": True}, {"other": 1}, {"object": []}, {"valuesExpr": "1"},
        {"sourcePath": None}, {"sourcePath": "/~2"}, {"targetPath": "a"}, {"targetPath": ["a..b"]},
        {"targetPath": ["a[60000][60000]"]}, {"targetPath": ["a"] * 101}, {"inputs": {"self": {}}},
        {"object": {**OBJECT, "kind": "Secret"}}, {"object": {**OBJECT, "name": "../secrets/a"}},
        {"object": {**OBJECT, "namespace": "a/b"}}, {"object": {**OBJECT, "apiVersion": "../v1"}},
        {"object": {**OBJECT, "name": "${NAME}"}},
    ],
    ids=lambda bad: str(bad)[:40],
)  # fmt: skip
def test_a_bad_annotation_is_a_user_error(bad):
    with pytest.raises(UserError):
        followed.parse(json.dumps(GOOD | bad) if isinstance(bad, dict) else bad)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a: 1\n---\na: {b: 1}", "one document"),
        ("- 1", "must be a map"),
        ("a: " + "x" * 2**20, "MiB"),
    ],
    ids=["reset", "list", "large"],
)
def test_a_value_that_one_config_map_cannot_give_is_an_error(text, reason):
    with pytest.raises(UserError, match=reason):
        values(json.dumps(GOOD | {"targetPath": None}), {"status": {"id": text}})
