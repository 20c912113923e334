"""A ResourceSet takes inputs from the Static providers of its cluster, in views and in the tree."""

import pytest

from support.fleets import LAB, Fleet, app, cluster_files, operated, owner, setting, variables
from support.harness import config_map, parse, ref, release, run, to_yaml

MOVED = f"_inlay/{LAB}/flux-system"
BY_NAME = [{"name": "sizes"}]
BY_LABEL = [{"selector": {"matchExpressions": [{"key": "tier", "operator": "Exists"}]}}]
OUTSIDE = {"substituteFrom": [ref("outside", "Secret")]}
CART = release("cart", values={"replicas": "<< inputs.size >>"})
CART_TEXT = to_yaml(release("cart", values={"replicas": 77})).replace("77", "<< inputs.size >>")
PATCHED = owner("one", patches=[setting("size: << inputs.size >>")])


def provider(size=2, **spec):
    spec = {"type": "Static", "defaultValues": {"size": size}, **spec}
    made = operated("ResourceSetInputProvider", "sizes", **spec)
    return {**made, "metadata": {**made["metadata"], "labels": {"tier": "a"}}}


def files(given=None, refs=BY_NAME, *, of_provider=None, **spec):
    """The provider's path is walked after the set's."""
    return {
        **cluster_files(owner("sets"), owner("sizes", **of_provider or {})),
        "apps/sets/it.yaml": operated("ResourceSet", "set", inputsFrom=refs, **spec),
        "apps/sizes/it.yaml": given or provider(),
    }


def inlay(fleet, *arguments):
    return run("helm-inlay", *arguments, cwd=fleet.root)


@pytest.mark.parametrize("refs", [BY_NAME, BY_LABEL])
@pytest.mark.parametrize("spec", [{"resources": [CART]}, {"resourcesTemplate": CART_TEXT}])
def test_a_change_of_a_provider_in_another_path_is_a_change_of_values(refs, spec, tmp_path):
    fleet = Fleet(tmp_path).commit(files(refs=refs, **spec))
    fleet.write({"apps/sizes/it.yaml": provider(9)})
    result = inlay(fleet, "diff")
    assert result.code == 1 and "replicas: 2 -> 9" in result.out
    assert ("that only the cluster has" in result.out + result.err) == (refs is BY_LABEL)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"refs": [{"name": "other"}]}, "other is not in this repository"),
        ({"given": provider(type="GitHubBranch")}, "sizes is not Static"),
        ({"given": provider(later=1)}, "spec.later"),
        (
            {"given": provider("${SIZE}"), "of_provider": {"postBuild": OUTSIDE}},
            "sizes has a variable that is not known",
        ),
        ({"resources": [release("cart", values={"a": "<< inputs.id >>"})]}, "UID"),
    ],
)
def test_what_git_does_not_tell_is_named(changes, reason, tmp_path):
    fleet = Fleet(tmp_path).commit(files(**{"resources": [CART], **changes}))
    result = inlay(fleet, "explain")
    assert reason in result.out + result.err and "apps/cart" not in result.out


def test_a_template_does_not_compute_with_an_unknown_variable(tmp_path):
    printed = release("printed", values={"a": "<< inputs.a | quote >>"})
    computed = release("computed", values={"a": "<< inputs.a | upper >>"})
    made = operated("ResourceSet", "set", inputs=[{"a": "${a}"}], resources=[printed, computed])
    result = inlay(Fleet(tmp_path).commit(cluster_files(made, postBuild=OUTSIDE)), "explain")
    assert "apps/printed" in result.out and "apps/computed" not in result.out
    assert "it computes with a variable" in result.out + result.err


@pytest.mark.parametrize("in_steps", [False, True])
@pytest.mark.parametrize("field", ["resources", "resourcesTemplate"])
def test_a_moved_path_is_named_by_an_entry_of_resources(field, in_steps, tmp_path):
    step = {field: [PATCHED] if field == "resources" else to_yaml(PATCHED)}
    spec = {"steps": [{"name": "a", **step}]} if in_steps else step
    fleet = Fleet(tmp_path).commit(files(**spec), app("one"))
    fleet.build().ok()
    written = fleet.spec_of("set", "apps/sets")
    edited = written["steps"][0] if in_steps else written
    assert edited["resources"] == [owner("one", f"./{MOVED}/one")]
    assert edited.get("resourcesTemplate") == step.get("resourcesTemplate")
    built = parse((fleet.out / MOVED / "one/manifests.yaml").read_text())
    assert [o["spec"]["values"] for o in built if "spec" in o] == [{"a": 1, "size": 2}]


@pytest.mark.parametrize(
    "changes",
    [
        {"refs": BY_LABEL},
        {"given": provider(schedule=[{"cron": "0 8 * * *"}])},
        {"given": provider("${SIZE}"), "of_provider": {"postBuild": variables(SIZE="2")}},
    ],
)
def test_a_set_is_not_written_out_if_its_inputs_must_stay_with_their_provider(changes, tmp_path):
    fleet = Fleet(tmp_path).commit(files(resources=[PATCHED], **changes), app("one"))
    assert "one is left for Flux" in fleet.build().ok().err
    assert fleet.spec_of("set", "apps/sets")["resources"] == [PATCHED]
    assert (fleet.out / "apps/one/release.yaml").exists()


def test_a_change_of_a_provider_reaches_a_release_through_a_config_map_of_the_set(tmp_path):
    holder = config_map("cart", {"values.yaml": "replicas: << inputs.size >>\n"})
    user = {
        f"{LAB}/user.yaml": owner("user"),
        "apps/user/it.yaml": release("cart", valuesFrom=[ref("cart")]),
    }
    fleet = Fleet(tmp_path).commit(files(resources=[holder]), user)
    fleet.write({"apps/sizes/it.yaml": provider(9)})
    result = inlay(fleet, "diff")
    assert result.code == 1 and "replicas: 2 -> 9" in result.out
