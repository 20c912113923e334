"""Values are read as the real Helm reads them, and reach it unchanged."""

import json
import random

import pytest

from helm_inlay.model.errors import InlayError
from helm_inlay.yamlio.edit import edit
from helm_inlay.yamlio.load import load_one
from helm_inlay.yamlio.values import read_values
from support import flux
from support.harness import kustomize, parse, release, write
from support.properties import PROPERTIES, scalars
from support.stacks import tree_of


def as_floats(values):
    return json.dumps(json.loads(json.dumps(values), parse_int=float), sort_keys=True)


def test_random_bare_scalars_get_helms_types(tmp_path):
    rng = random.Random(2)
    pieces = [*"0012789", *"-+._eExXobB", "f", "1e3", "00", ":", "9" * 10]
    words = sorted(
        {"".join(rng.choices(pieces, k=rng.randint(1, 6))).rstrip(":") for _ in range(6000)}
        - {"-", ""}
    )
    text = "".join(f"k{index}: {word}\n" for index, word in enumerate(words))
    wanted = flux.helm_sees(write(tmp_path, {"v.yaml": text}), tmp_path / "v.yaml")
    (ours,) = read_values(text, "v.yaml")
    assert [
        w for i, w in enumerate(words) if as_floats(ours[f"k{i}"]) != as_floats(wanted[f"k{i}"])
    ] == []


@pytest.mark.parametrize(
    "text",
    [
        "on: 1\n0755: 2\n1.5: 3\n1e3: 4\n1e6: 5\n0.1234567891: 6\n1.0e-5: 7\n100000.0: 8\n.inf: "
        "9\n",
        "a: 1\nb: 2\na: 3\n",
        'a: "it\\\'s"\n',
        'a: [--listen=:, x, y:]\nb: {name: A, value:}\nc: "é\\\'"\n',
        "a: &x 1\nb: &x 2\nc: *x\n",
        "&k a: 1\nb: *k\n",
        '"<<": {b: 1}\nc: ! 12\n',
        "a: 1\n---\n---\na: 2\nb: 3\n",
        "a: .inf\n",
        "a: {<<: 1}\n",
        "a: {{ .Values.b }}\n",
        "a:\n\tb: 1\n",
    ],
)
def test_a_file_means_what_it_means_to_helm(text, inlay, tmp_path):
    result = inlay(files={"v.yaml": text}, layers=[{"file": "v.yaml"}])
    wanted = flux.helm_sees(tmp_path, tmp_path / "v.yaml")
    if wanted == flux.REFUSED:
        result.fails("v.yaml:")
    else:
        assert as_floats(flux.helm_sees(tmp_path, *values_files(tmp_path, result))) == as_floats(
            wanted
        )


def values_files(folder, result):
    """What Flux would hand to Helm, as files, in order."""
    holders = {
        item["metadata"]["name"]: item["data"]
        for item in result.objects
        if item["kind"] == "ConfigMap"
    }
    texts = [holders[ref["name"]][ref["valuesKey"]] for ref in result.spec().get("valuesFrom", [])]
    files = {f"from-{i}.yaml": text for i, text in enumerate([*texts, result.values])}
    return [write(folder, files) / name for name in files]


def awkward_values(seed, count):
    rng = random.Random(seed)
    pieces = [piece for piece in PROPERTIES[scalars] if piece != "$"] + [
        "\x7f",
        "\0",
        "\ufeff",
        "\xa0",
        "<<",
        "w" * 600,
    ]

    def text():
        return "".join(rng.choices(pieces, k=rng.randint(0, 4)))

    numbers = [
        0,
        -1,
        10**6,
        2**53,
        2**53 + 2,
        2**63 - 1,
        2**64,
        0.1,
        -2.5e-9,
        1e21,
        1.5e300,
        1e-7,
        123456.789,
    ]
    return {
        "numbers": numbers,
        **{
            f"k{i}": rng.choice([text(), {text(): text()}, [text()], [{"a": [text()]}]])
            for i in range(count)
        },
    }


@pytest.mark.parametrize("seed", range(3))
def test_strings_keys_and_numbers_survive_kustomize_flux_and_helm(seed, build, cluster, tmp_path):
    values = awkward_values(seed, 700)
    wanted = flux.helm_sees(write(tmp_path, {"v.yaml": values}), tmp_path / "v.yaml")
    assert as_floats(wanted) == as_floats(values)
    result = build(layers=[{"file": "v.yaml"}])
    assert len(result.values) > 500
    got = flux.helm_sees(tmp_path, *values_files(tmp_path, result))
    assert {k: got.get(k) for k in wanted if as_floats(got.get(k)) != as_floats(wanted[k])} == {}
    applied = flux.build(result.objects, {"UNUSED": "x"})
    assert [item["spec"]["values"] for item in applied if "spec" in item] == [result.values]


def test_a_later_patch_can_change_a_values_type_and_keeps_nulls(build, cluster, tmp_path):
    build(files={"v.yaml": "a: x\nb:\nc: {}\n"}, layers=[{"file": "v.yaml"}]).ok()
    overlay = {
        "resources": [f"../{tmp_path.name}"],
        "patches": [{"patch": json.dumps(release(values={"a": 3}))}],
    }
    folder = write(tmp_path.with_name(tmp_path.name + "-overlay"), {"kustomization.yaml": overlay})
    assert flux.chart_values(cluster, kustomize(folder).objects) == {"a": 3, "b": None, "c": {}}


WRITTEN = """\
# About the release.
- kind: X # trailing
  base: &base
    z: 'quoted' # why z
    a: 0755
  merged:
    <<: *base
    own: 1
  alias: *base
  flow: {b: 1, c: [1, 2], e: }
  text: |
    kept
      as it is

  list:
  # first
  - a: 1
    b: 2
  - two # second
  empty:
"""


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        (lambda d: d["merged"].update(own=2), "own: 1", "own: 2"),
        (lambda d: d["merged"].update(z="mine"), "    own: 1\n", "    own: 1\n    z: mine\n"),
        (lambda d: d.update(kind="Y1"), "X # trailing", "Y1 # trailing"),
        (lambda d: d["flow"].pop("b"), "{b: 1, c", "{c"),
        (lambda d: d["flow"].update(n="a,b"), "e: }", 'e: , "n": "a,b"}'),
        (lambda d: d["list"].insert(0, 0), "  # first\n", "  - 0\n  # first\n"),
        (lambda d: d["flow"]["c"].insert(1, 0), "[1, 2]", "[1, 0, 2]"),
        (lambda d: d["list"].pop(), "  - two # second\n", ""),
        (lambda d: d["list"][0].pop("a"), "- a: 1\n    b: 2", "- b: 2"),
        (lambda d: d.update(empty={"a": 1}), "  empty:\n", "  empty:\n    a: 1\n"),
        (lambda d: d.pop("alias"), "  alias: *base\n", ""),
    ],
)
def test_an_edit_changes_only_its_own_lines(change, old, new):
    data = json.loads(json.dumps(load_one(WRITTEN, "")))
    change(data[0])
    assert edit(WRITTEN, data) == WRITTEN.replace(old, new)


def test_random_edits_give_the_data_that_was_asked_for_and_keep_the_rest():
    rng = random.Random(3)
    for _ in range(600):
        data = json.loads(json.dumps(load_one(WRITTEN, "")))
        for _ in range(rng.randint(1, 3)):
            node = data[0]
            while (
                inner := [
                    v
                    for v in (node.values() if isinstance(node, dict) else node)
                    if isinstance(v, dict | list)
                ]
            ) and rng.random() < 0.7:
                node = rng.choice(inner)
            value = rng.choice([tree_of(rng, [1, "x\ny\n", None]), "a: b", 5, [], ["p"], "l1\nl2"])
            places = (
                [k for k in node if k != "kind"] if isinstance(node, dict) else range(len(node))
            )
            if places and rng.random() < 0.7:
                node.pop(rng.choice(places)) if rng.random() < 0.5 else node.__setitem__(
                    rng.choice(places), value
                )
            else:
                node.update(new=value) if isinstance(node, dict) else node.insert(
                    rng.randint(0, len(node)), value
                )
        edited = edit(WRITTEN, data)
        assert parse(edited) == [data]
        assert edited.startswith("# About the release.\n- kind: X # trailing\n")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("a:\n  b: 1\n\tc: 2\n", ":3: .*not tabs"),
        ("a:\xa01\nb: 2\n", ":2: .*no-break space"),
        ("\ufeffa: 1\n\ufeffb: 2\n", ":2: .*byte order mark"),
        ("<<<<<<< HEAD\na: 1\n=======\n", ":2: .*merge conflict"),
        ("```yaml\na: 1\n```\n", ":1: .*Markdown fence"),
        ("a: 1\nb: ${{ c ? 1 : 2 }}\n", ":2: .*in quotes"),
    ],
)
def test_an_error_names_the_line_and_the_cause(text, wanted):
    with pytest.raises(InlayError, match=rf"v\.yaml{wanted}"):
        read_values(text, "v.yaml")
