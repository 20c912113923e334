"""A ResourceSet is expanded as flux-operator does it, or not at all."""

import itertools
import json

import pytest

from helm_inlay.fleet.clusters.resource_set import expand
from support import flux
from support.harness import manifest

DISABLED = {"fluxcd.controlplane.io/reconcile": "disabled"}


def thing(name="one", annotations=None, **spec):
    return manifest("example.com/v1", "Thing", name, "apps", annotations, spec=spec)


def summary(**spec):
    expansion = expand(spec)
    made = [(m.template, m.input, m.data["metadata"]["name"], m.applied) for m in expansion.made]
    return made, [template for template, _ in expansion.unfollowed]


def test_pasted_text_is_typed_as_gos_yaml_types_it():
    """Flux's substitution also pastes into the YAML that Go wrote, and parses it again."""
    shapes = ["@", "v@", "@0", "a: @", "*@", "a\nb: @\n", "@\nb", "\t@", "word " * 30 + "@ end"]
    texts = ["a", "12", "010", "1.50", "1e3", "yes", "null", "", " a", "a b", "it's", 'a"b', "a: b"]
    texts += ["a #b", "[a]", "é", "a\\n", "2024-01-02", "0x1F", "-", "https://example.com/a?b#c"]
    followed, written = {}, {}
    for n, (shape, (m, text)) in enumerate(itertools.product(shapes, enumerate(texts))):
        template = thing(field=shape.replace("@", "<< inputs.x >>"))
        for made in expand({"inputs": [{"x": text}], "resources": [template]}).made:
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
    (made,) = expand({"inputs": [{"x": value}], "resources": [thing(field=text)]}).made
    assert repr(made.data["spec"]["field"]) == repr(result)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("<< inputs.x | upper >>", "a"),
        ("<< if inputs.x >>a<< end >>", "a"),
        ("a <<- inputs.x >>", "a"),
        ("<< inputs.other >>", "a"),
        ("<< inputs.provider.name >>", "a"),
        ("<< inputs.x | int >>", "010"),
        ("<< inputs.x >>", ["a"]),
        ("<< inputs.x >>", None),
        ("<< inputs.x >>", "a\nb: c"),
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
        ({"inputStrategy": {"name": "Permute"}, "inputsFrom": [{"name": "p"}]}, False),
    ],
)
def test_a_fixed_object_is_followed_if_it_is_sure_to_be_made(spec, is_sure):
    varying = thing("<< inputs.x >>")
    assert summary(**spec, resources=[thing(), varying]) == (
        ([(0, 0, "one", True)], [varying]) if is_sure else ([], [thing(), varying])
    )


def test_an_object_that_an_earlier_template_may_beat_is_not_followed():
    hard = thing("o<< inputs.x | lower >>")
    assert summary(inputs=[{"x": "NE"}], resources=[hard, thing(), thing("two")]) == (
        [(2, 0, "two", True)],
        [hard, thing()],
    )


def test_text_templates_steps_copies_and_junk_are_named():
    copied = thing(annotations={"fluxcd.controlplane.io/copyFrom": "a/b"})
    assert summary(resources=[copied, 3], resourcesTemplate="text") == ([], [copied, "3", "text"])
    assert summary(steps=[{"name": "a", "resources": [thing()]}]) == ([], [thing()])
