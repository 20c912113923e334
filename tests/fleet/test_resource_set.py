"""A ResourceSet is expanded as flux-operator does it, or not at all."""

import itertools
import json
from pathlib import Path

import pytest

from helm_inlay.fleet.resource_sets.expansion import expand
from helm_inlay.fleet.resource_sets.input_providers import Provider, Values
from helm_inlay.fleet.resource_sets.inputs import SetContext
from helm_inlay.fleet.resource_sets.template import Placeholders
from helm_inlay.model.once import Once
from support import flux
from support.harness import manifest

DISABLED = {"fluxcd.controlplane.io/reconcile": "disabled"}


def thing(name="one", annotations=None, **spec):
    return manifest("example.com/v1", "Thing", name, "apps", annotations, spec=spec)


def expanded(spec, providers=()):
    context = SetContext("my-set", "apps", providers, Once())
    return expand(spec, context, Placeholders(lambda _: False))


def summary(**spec):
    expansion = expanded(spec)
    made = [
        (m.template[-1], m.input, m.data["metadata"]["name"], m.is_applied) for m in expansion.made
    ]
    return made, [template for template, _ in expansion.unfollowed]


def test_pasted_text_is_typed_as_gos_yaml_types_it():
    """Flux's substitution also pastes into the YAML that Go wrote, and parses it again."""
    shapes = ["@", "v@", "@0", "a: @", "*@", "a\nb: @\n", "@\nb", "\t@", "word " * 30 + "@ end"]
    texts = ["a", "12", "010", "1.50", "1e3", "yes", "null", "", " a", "a b", "it's", 'a"b', "a: b"]
    texts += ["a #b", "[a]", "é", "a\\t", "2024-01-02", "0x1F", "-", "https://example.com/a?b#c"]
    followed, written = {}, {}
    for n, (shape, (m, text)) in enumerate(itertools.product(shapes, enumerate(texts))):
        if shape == shapes[-1] and text in ("", " a", "a #b"):
            continue  # these depend on where the line folds, which a shorter placeholder moves
        template = thing(field=shape.replace("@", "<< inputs.x >>"))
        for made in expanded({"inputs": [{"x": text}], "resources": [template]}).made:
            followed[f"k{n}"] = made.data["spec"]["field"]
            written[f"k{n}"] = shape.replace("@", f"${{V{m}}}")
    assert len(followed) > 150
    (built,) = flux.build([thing(**written)], {f"V{m}": text for m, text in enumerate(texts)})
    assert json.dumps(followed, sort_keys=True) == json.dumps(built["spec"], sort_keys=True)


@pytest.mark.parametrize(
    ("text", "value", "result"),
    [
        ("<<inputs.x>>", 3, 3),
        ("<< inputs.x >>", True, True),
        ("v<< inputs.x >>", 1.5, "v1.5"),
        ("<< inputs.x.y >>", {"y": "deep"}, "deep"),
        ("<< inputs.x | quote >>", 3, "3"),
        ("<< inputs.x | quote >>", 'a: "b"\n', 'a: "b"\n'),
        ("a: << inputs.x | quote >>\n", "b", 'a: "b"\n'),
        ("<< inputs.x | int >>", "12", 12),
        ({"<< inputs.x >>": ["<< inputs.x >>"]}, 1, {"1": [1]}),
    ],
)
def test_plain_inputs_are_filled_in(text, value, result):
    (made,) = expanded({"inputs": [{"x": value}], "resources": [thing(field=text)]}).made
    assert repr(made.data["spec"]["field"]) == repr(result)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("<< inputs.x | upper >>", "ß"),
        ("<< if inputs.x >>a<< else >><< later >><< end >>", "a"),
        ("<< range inputs.x >><< break >><< end >>", ["a"]),
        ('<< define "a" >>a<< end >>', "a"),
        ("<< inputs .x >>", "a"),
        ("<< nindent inputs.x `a` >>", 2),
        ("<< nindent 999999999999 inputs.x >>", "a"),
        ("<< $a := 1 >><< range inputs.x >><< $a = list $a $a >><< end >>", [1] * 99),
        ("<< inputs.other >>", "a"),
        ("<< inputs.x >>", ["a"]),
        ("<< inputs.x >>", None),
        ("<< inputs.x >>", "a: b"),
        ("cat <<EOF", "a"),
    ],
)
def test_any_other_template_is_named_and_the_rest_is_followed(text, value):
    hard = thing("hard", field=text)
    assert summary(inputs=[{"x": value}], resources=[hard, thing()]) == (
        [(1, 0, "one", True)],
        [hard],
    )


def test_the_first_object_that_is_not_disabled_is_applied():
    templates = [thing("a", DISABLED), thing("<< inputs.x >>"), thing("b")]
    made, _ = summary(inputs=[{"x": "a"}, {"x": "b"}], resources=templates)
    assert made == [
        (0, 0, "a", False),
        (0, 1, "a", False),
        (1, 0, "a", True),
        (1, 1, "b", True),
        (2, 0, "b", False),
        (2, 1, "b", False),
    ]


@pytest.mark.parametrize(
    ("spec", "is_sure"),
    [
        ({}, True),
        ({"inputsFrom": [{"name": "p"}]}, False),
        ({"inputsFrom": [{"name": "p"}], "inputs": [{"x": "a"}]}, True),
        ({"inputStrategy": {"name": "Permute"}, "inputs": [{"x": "a"}]}, True),
        ({"later": True}, False),
        ({"inputStrategy": {"name": "Permute"}, "inputsFrom": [{"name": "p"}]}, False),
    ],
)
def test_a_fixed_object_is_followed_if_it_is_sure_to_be_made(spec, is_sure):
    varying = thing("<< inputs.x >>")
    assert summary(**spec, resources=[thing(), varying]) == (
        ([(0, 0, "one", True)], [varying]) if is_sure else ([], [thing(), varying])
    )


def test_an_object_that_an_earlier_template_may_beat_is_not_followed():
    hard = thing("o<< inputs.x | later >>")
    assert summary(inputs=[{"x": "NE"}], resources=[hard, thing(), thing("two")]) == (
        [(2, 0, "two", True)],
        [hard, thing()],
    )


def test_copies_junk_and_what_the_operator_refuses_are_named():
    copied = thing(annotations={"fluxcd.controlplane.io/copyFrom": "a/b"})
    assert summary(resources=[copied, 3], resourcesTemplate="text") == ([], [copied, "3", "text"])
    twice = [{"name": name, "resources": [thing()]} for name in "ab"]
    assert summary(steps=twice) == ([], [thing(), thing()])
    assert summary(steps=twice[:1], resources=[thing("b")]) == ([], [thing("b"), thing()])


RECORDED = json.loads((Path(__file__).parents[1] / "data/resource_sets.json").read_text())


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["name"])
def test_a_set_makes_what_the_operators_own_builder_made_of_it(case):
    given = case["providers"].items()
    providers = [Provider(name, "apps", {}, Values(data), Values(data)) for name, data in given]
    expansion = expanded(case["spec"], providers)
    assert not expansion.unfollowed
    made = [one.data for one in expansion.made if one.is_applied]
    assert json.dumps(made, sort_keys=True) == json.dumps(case["made"], sort_keys=True)
