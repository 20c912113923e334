"""Label selectors, judged by kubectl with a real server, and by kustomize's patch targets."""

import json
import os
import random
from urllib.parse import urlencode

import pytest

from helm_inlay.krm.selectors import Selector
from helm_inlay.model.errors import InlayError
from support.harness import config_map, run, write

COUNT = int(os.environ.get("SELECTORS", 600))
LABELS = {
    "none": {},
    "one": {"a": "b", "tier": "1"},
    "two": {"a": "c", "tier": "2", "in": "in"},
    "ten": {"a": "", "tier": "010", "example.com/k": "b"},
    "word": {"tier": "gold", "in": "notin"},
    "huge": {"tier": "9223372036854775808", "a": "1_0"},
}
TABLE = [
    "", "a=b", "a==b", "a!=b", " a = b ", "a=", "a!=,tier", "!a", "! a,tier", "example.com/k",
    "a in (b,c)", "a in(b)", "a notin (b)", "a in ()", "a in (b,)", "a in (,b)",
    "a in (b,,)", "a in (b,,,)", "a in (,,b)", "in in (in)",
    "tier>1", "tier<10", "tier>1,tier<011", "a>5",
    "a=b,", ",a", "a in (b c)", "a in b", "ain(b)", "a in (b", "a=b=c", "a=b c", "!a=b", "!!a",
    "tier>", "tier>=1", "tier>-1", "tier>1.5", "tier>9223372036854775808",
    "-a", "a=b-", "a=ü", "A.com/k", "a/b/c", "/k", "a=" + "b" * 64, "a=${V}",
]  # fmt: skip


def random_selector(rng):
    keys, values = ["a", "tier", "in", "example.com/k", "z"], ["b", "c", "1", "2", "", "in", "10"]
    words = []
    for _ in range(rng.randint(1, 3)):
        key, value = rng.choice(keys), rng.choice(values)
        listed = [word for v in rng.choices(values, k=rng.randint(0, 3)) for word in (",", v)][1:]
        words.append(",")
        words += rng.choice(
            [
                [key],
                ["!", key],
                [key, rng.choice(["=", "==", "!="]), value],
                [key, rng.choice("<>"), rng.choice(["1", "2", "10", value])],
                [key, rng.choice([" in", " notin"]), "(", *listed, ")"],
            ]
        )
    del words[0]
    if rng.random() < 0.4:
        at = rng.randrange(len(words) + 1)
        words[at : at + rng.randint(0, 1)] = [rng.choice([*"!=(),<>-_./ \té", "", "in", "b"])]
    return "".join(word + rng.choice(["", "", " "]) for word in words)


def ours(text):
    try:
        selector = Selector(text)
    except InlayError:
        return None
    return sorted(name for name, labels in LABELS.items() if selector.matches(labels))


def names(items):
    return sorted(item["metadata"]["name"] for item in items)


@pytest.fixture(scope="module")
def labelled(cluster):
    cluster.namespace("labelled")
    cluster.apply(*(config_map(n, {}, namespace="labelled", labels=v) for n, v in LABELS.items()))
    return cluster


@pytest.mark.parametrize("text", ["tier>1", "a=b,", "a in (b c)", "a notin (b),!in"])
def test_kubectl_selects_the_same(text, labelled):
    done = run("kubectl", "get", "cm", "-n", "labelled", "-l", text, "-ojson", env=labelled.env)
    assert ours(text) == (None if done.code else names(done.json["items"]))


def test_the_api_server_selects_the_same(labelled):
    rng, admin = random.Random(1), {"Authorization": f"Bearer {labelled.tokens['admin']}"}
    url = f"{labelled.url}/api/v1/namespaces/labelled/configmaps?"
    answers = {}
    for text in [*TABLE, *(random_selector(rng) for _ in range(COUNT))]:
        reply = labelled.http.request(
            "GET", url + urlencode({"labelSelector": text}), headers=admin
        )
        answers[text] = None if reply.status == 400 else names(reply.json()["items"])
    assert {
        text: (ours(text), wanted) for text, wanted in answers.items() if ours(text) != wanted
    } == {}
    assert COUNT / 10 < list(answers.values()).count(None) < COUNT * 0.7


@pytest.mark.parametrize("field", ["labels", "annotations"])
def test_kustomize_patches_the_same(field, tmp_path):
    """One build takes all that we accept. A selector that we refuse needs a build of its own."""

    def build(texts):
        patches = [
            {
                "target": {"kind": "ConfigMap", f"{field[:-1]}Selector": text},
                "patch": json.dumps([{"op": "add", "path": f"/data/{index}", "value": "x"}]),
            }
            for index, text in enumerate(texts)
        ]
        objects = [config_map(name, {"k": "v"}, **{field: v}) for name, v in LABELS.items()]
        listing = {"resources": ["objects.yaml"], "patches": patches}
        write(tmp_path, {"objects.yaml": objects, "kustomization.yaml": json.dumps(listing)})
        return run("kustomize", "build", tmp_path)

    rng = random.Random(field)
    texts = [
        *(TABLE if field == "labels" else []),
        *(random_selector(rng) for _ in range(COUNT // 10)),
    ]
    assert [text for text in texts if ours(text) is None and build([text]).code == 0] == []
    accepted = [text for text in texts if ours(text) is not None]
    items = build(accepted).objects
    assert len(accepted) > COUNT / 30
    assert {text: ours(text) for text in accepted} == {
        text: names(item for item in items if str(index) in item["data"])
        for index, text in enumerate(accepted)
    }


def test_a_bad_selector_is_an_error_that_says_where(inlay):
    inlay(target={"labelSelector": "a=b,"}).fails("'a=b,' is not a selector", "column 5")
