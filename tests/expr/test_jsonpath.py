"""JSONPath, judged by kubectl. The manual lists the differences that the last tests pin."""

import json
import os
import random

import pytest

from helm_inlay.expr.source_path import select
from helm_inlay.model.errors import AbsentError, InlayError
from support.harness import manifest, run, write

COUNT = int(os.environ.get("JSONPATHS", 150))
PORTS = [
    {"name": "a", "port": 80, "on": True, "tags": ["x", "y"], "tls": {"port": 80}},
    {"name": "b", "port": 443, "on": False, "tags": ["y", "z", "x"], "tls": {"port": 8443}},
    {"name": "c\n)]", "port": 8080, "tags": ["w", "x"], "ratio": 0.5, "none": None},
]
SPEC = {
    "where": "keyword",
    "tls.crt": "pem",
    "a/b": "slash",
    "ports": PORTS,
    "grid": [[1, 2, 3], [4, 5]],
    "main": PORTS[1],
    "gaps": [{"list": []}, {"list": [1]}],
}
THING = manifest("example.com/v1", "Thing", "t", annotations={"example.com/a.b": "v"}, spec=SPEC)


@pytest.fixture
def kubectl(tmp_path, cluster):
    """Each path's matches, or None if kubectl refuses any of them."""
    file = write(tmp_path, {"thing.json": json.dumps(THING)}) / "thing.json"

    def call(*paths):
        template = "".join(path if path[0] == "{" else f"{{{path}}}" for path in paths)
        done = run("kubectl", "label", "--local", "-f", file, "x=y",
                   "-o", f"jsonpath-as-json={template}", env=cluster.env)  # fmt: skip
        return None if done.code else json.loads("[" + done.out.replace("]\n[", "],[") + "]")

    return call


def ours(path):
    return select(THING, path, "t")


ONE = [
    ".spec.where", "$.spec.where", "{.spec.where}", "{ @.spec.where }", ".spec.tls\\.crt",
    ".spec['tls\\.crt']", ".spec.a/b", ".metadata.annotations.example\\.com/a\\.b",
    "['spec.main.name']", ".spec.ports[1].name", ".spec.ports[-1].none", ".spec.grid[1][-2]",
    '.spec.ports[?(@.name=="b")].port', ".spec.ports[?(@.port > 443)].name",
    ".spec.ports[?(@.on==true)].name", ".spec.ports[?(@.on!=true)].name",
    ".spec.ports[?(@.name=='c\\n)]')].port", ".spec.ports[?(@.port==@.tls.port)].name",
    ".spec.ports[?(@.ratio<0.75)].port", ".spec.ports[?(@.none)].port", ".spec.grid[0][?(@>2)]",
    ".spec.ports[?(443==@.port)].name", ".spec.ports[?(@.tags[0]=='y')].name",
]  # fmt: skip
MANY = [
    ".spec.ports[*]['name','port']", ".spec.ports[*]['name', 'tls.port']", ".spec.ports[2,0].port",
    ".spec.ports[0,1:].port", ".spec.ports[*].tags[1,0]", ".spec.ports[::2].port",
    ".spec.ports[-2:].port", ".spec.ports[:-1].port", ".spec.ports[3:]", ".spec.ports.*.on",
    ".spec.ports..port", ".spec.ports[*].gone", ".spec.ports[*].tags[?(@!='x')]",
    ".spec.grid[*][*]", ".spec.gaps[0].list[*]", ".spec.main.tls.*",
]  # fmt: skip
REFUSED = [
    ".spec.where[*]", ".spec.where[0]", ".spec.main[*]", ".spec.main[?(@.name)]", ".spec.ports[:4]",
    ".spec.ports[2:1]", ".spec.ports[::0]", ".spec.grid[*][2]", ".spec.ports[*].port[*]",
    ".spec.ports[?(@.port=='80')]", ".spec.ports[?(@.name>1)]", ".spec.ports[?(@.on>false)]",
    ".spec.ports[?(@.tls=='x')]", ".spec.ports[?(@.none=='x')]", ".spec.ports[?(@.tags[*]=='x')]",
    ".spec.ports[?(@.name='a')]", ".spec.ports[?(@.name==a)]", ".spec.ports[", "....name",
]  # fmt: skip


def test_a_path_selects_what_kubectl_selects(kubectl):
    found = {path: [ours(path)] for path in ONE} | {path: ours(path) for path in MANY}
    assert found == dict(zip(found, kubectl(*found), strict=True))


@pytest.mark.parametrize("path", REFUSED)
def test_what_kubectl_refuses_is_an_error_that_optional_cannot_skip(path, kubectl):
    assert kubectl(path) is None
    with pytest.raises(InlayError) as caught:
        ours(path)
    assert not isinstance(caught.value, AbsentError)


def random_path(rng):
    """A path that mostly follows the data, and whether its result is a list."""
    root = rng.choice(["ports", "ports", "grid", "main"])
    path, value, plural = f".spec.{root}", SPEC[root], False
    while rng.random() < (0.9 if isinstance(value, dict | list) else 0.04):
        fits = rng.random() < 0.96
        if isinstance(value, list) == fits:
            one, other = rng.randint(-2, 1), rng.randint(-2, 2)
            left, right = rng.choice(
                [(".port", 443), (".name", "'b'"), (".on", "true"), (".tls.port", "@.port"),
                 (".tags[1]", '"y"'), (".gone", 1), ("", 2), ("", "'x'")]
            )  # fmt: skip
            test = rng.choice(["==", "!=", "<", ">=", " > ", "<="])
            filters = [f"[?(@{left}{test}{right})]"] * 3 + [f"[?(@{left or '.ratio'})]"]
            lists = ["[*]", "[*]", f"[{one}:]", f"[:{other or 3}]", f"[{one},{other}]", "[::2]"]
            step = rng.choice([f"[{one}]", *filters, *lists])
            plural |= step in lists
            value = value[0] if isinstance(value, list) else None
        else:
            key, other = rng.choices([*PORTS[0], "ratio", "gone"], k=2)
            step = rng.choice(
                [f".{key}", f".{key}", f"['{key}']", f"['{key}','{other}']", f"..{key}"]
            )
            plural |= ".." in step or "," in step
            value = value.get(key) if isinstance(value, dict) else None
        path += step
    return path, plural


def test_random_paths_select_what_kubectl_selects(kubectl):
    rng, found, refused = random.Random(1), {}, []
    for path, plural in dict(random_path(rng) for _ in range(COUNT)).items():
        try:
            found[path] = ours(path) if plural else [ours(path)]
        except AbsentError:
            # A single index beyond the end is absent for us, and an error for kubectl.
            assert kubectl(path) in (None, [[]]), path
        except InlayError as error:
            refused.append((path, "matches" in error.reason))
    for path in (path for path, several in refused if not several):
        # kubectl stops at an empty slice, and so may never meet what is wrong.
        assert kubectl(path) in ((None, [[]]) if ":" in path else (None,)), path
    assert len(found) > COUNT / 4 and len(refused) > COUNT / 20
    batch = kubectl(*found) or [(kubectl(path) or [None])[0] for path in found]
    for (path, matches), wanted in zip(found.items(), batch, strict=True):
        order = sorted if ".." in path else list  # kubectl walks a map in a random order
        assert wanted is not None, path
        assert order(map(canonical, matches)) == order(map(canonical, wanted)), path


def canonical(value):
    return json.dumps(value, sort_keys=True)


@pytest.mark.parametrize(
    ("path", "wanted"),
    [
        (".spec['tls.crt']", "pem"),
        (".spec.gaps[*].list[*]", [1]),
        (".spec.where.*", []),
        (".spec.ports[?(@.tags[2])].name", "b"),
        (".spec.ports[?(@.ratio<1)].port", 8080),
        (".spec.main..[?(@=='z')]", ["z"]),
    ],
)
def test_where_kubectl_loses_matches_or_has_no_answer_we_give_the_plain_one(path, wanted, kubectl):
    assert ours(path) == wanted
    assert kubectl(path) not in ([[wanted]], [wanted])


def test_a_quoted_key_that_could_mean_two_things_is_an_error():
    with pytest.raises(InlayError, match="both a key and a path"):
        select({"a.b": 1, "a": {"b": 2}}, "['a.b']", "t")
