"""`release` and `forEach`."""

import pytest

from support.harness import helm_values, kustomize, manifest, release, write

CLUSTERS = [
    manifest("x/v1", "Cluster", n, n, labels={"tier": t})
    for n, t in (("b", "gold"), ("a", "gold"), ("c", "tin"))
]
EACH = {"apiVersion": "x/v1", "kind": "Cluster"}
TEMPLATE = {"metadata": {"name": "${{ each.metadata.name }}-cni"}, "spec": {"interval": "1h"}}
ONE = {
    "metadata": {"name": "made", "namespace": "apps"},
    "spec": {"values": {"own": "${{ release.metadata.name }}"}},
}


def names(result):
    return [item["metadata"]["name"] for item in result.items if item["kind"] == "HelmRelease"]


@pytest.mark.parametrize(
    ("narrowed", "wanted"),
    [({}, "abc"), ({"labelSelector": "tier=gold"}, "ab"), ({"namespace": "c"}, "c")],
)
def test_there_is_one_release_for_each_match(narrowed, wanted, inlay):
    assert names(inlay(CLUSTERS, forEach=EACH | narrowed, release=TEMPLATE)) == [
        f"{name}-cni" for name in wanted
    ]


def test_no_match_is_an_error_unless_optional(inlay):
    inlay(forEach=EACH, release=TEMPLATE).fails("Flux would uninstall")
    assert names(inlay(forEach={**EACH, "optional": True}, release=TEMPLATE)) == ["app"]


def test_two_releases_cannot_share_a_name(inlay):
    inlay(CLUSTERS, forEach=EACH, release=ONE).fails("for Cluster b/b", "apps/made already")
    inlay([release("made")], release=ONE).fails("apps/made already")


def test_the_layers_apply_only_to_what_the_spec_makes_and_other_specs_apply_to_it(inlay):
    everywhere = helm_values("all", layers=[{"values": {"all": 1}}])
    result = inlay([release(), everywhere], release=ONE, layers=[{"values": {"mine": 1}}])
    assert [result.spec(name)["values"] for name in ("app", "made")] == [
        {"all": 1},
        {"all": 1, "mine": 1, "own": "made"},
    ]


def test_a_generated_release_takes_kustomizes_prefix_patches_and_later_runs(tmp_path):
    listing = {
        "generators": ["make.yaml"],
        "namePrefix": "p-",
        "patches": [
            {
                "target": {"kind": "HelmRelease"},
                "patch": "- {op: add, path: /spec/values/b, value: patch}",
            }
        ],
        "transformers": ["later.yaml"],
    }
    files = {
        "make.yaml": helm_values(
            release=ONE, layers=[{"values": {"a": "first", "b": "first", "c": "first"}}]
        ),
        "later.yaml": helm_values(layers=[{"values": {"a": "later", "b": "later"}}]),
    }
    result = kustomize(write(tmp_path, {"kustomization.yaml": listing, **files}))
    assert (names(result), result.kinds) == (["p-made"], ["HelmRelease"])
    assert result.values == {"a": "later", "b": "patch", "c": "first", "own": "made"}


def test_a_generator_never_takes_objects_that_it_cannot_see_for_absent(build):
    as_generator = {"transformers": [], "generators": ["inlay.yaml"]}
    result = build(
        CLUSTERS, kustomization=as_generator, forEach={**EACH, "optional": True}, release=TEMPLATE
    )
    result.fails("a generator sees no other objects")
    build(kustomization=as_generator, layers=[{"values": {}}]).fails("under `transformers:`")


def test_a_number_in_a_label_is_refused(inlay):
    inlay(release={**ONE, "metadata": {"name": "x", "labels": {"n": "${{ 1 }}"}}}).fails("string()")
