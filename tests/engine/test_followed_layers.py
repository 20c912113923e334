"""`follow: true` in a build. `STACKS=3000` judges more random stacks."""

import json
import os
import random

import pytest

from helm_inlay.engine import followed
from helm_inlay.krm.item import KUSTOMIZE_ID
from helm_inlay.model.errors import AbsentError, RunError, UserError
from support import flux
from support.chart_servers import chart
from support.fixtures import NETWORK, network
from support.fleets import Fleet, cluster_files, owner, variables
from support.harness import (
    commit,
    helm_values,
    inlay_here,
    kustomize,
    parse,
    ref,
    release,
    run,
    secret,
    write,
)
from support.kpt import Package
from support.stacks import make_case, outside_objects, path_of, tree_of

FOLLOWED = {**NETWORK, "name": "main", "live": True, "follow": True}
LAYER = {"object": FOLLOWED, "sourcePath": "/status/id", "targetPath": "net.id"}
SHORT = {
    **NETWORK,
    "name": "main",
    "sourcePath": "/status/id",
    "targetPath": "net.id",
    "follow": True,
}
LEAVES = ["004", 20_000_000, {}, None, ["x", {"a": None}], "${V}", "a$$b", "p,q=1", "yes", "", 1.5]
GROUP = 15
# These cannot be followed exactly, or only a person can put them in order.
MAY_REFUSE = (
    "cannot follow",
    "cannot be put above spec.values",
    "is not known, because",
    "cannot set",
)


def by(expression):
    return {"object": FOLLOWED, "valuesExpr": expression, "targetPath": "net.id"}


def filled(objects, live):
    """The objects once the follower has seen `live`."""
    return [
        {**item, "data": followed.read(item).data_for(live)} if followed.is_followed(item) else item
        for item in objects
    ]


def holder_in(objects):
    """The one followed ConfigMap, which the one release must name."""
    (holder,) = filter(followed.is_followed, objects)
    (found,) = (item for item in objects if item["kind"] == "HelmRelease")
    assert found["spec"]["valuesFrom"][-1]["name"] == holder["metadata"]["name"]
    assert found["metadata"]["namespace"] == holder["metadata"]["namespace"]
    assert "data" not in holder
    return holder


def random_layer(rng):
    field = rng.choice(["tree", "tree", "leaf", "leaf", "text", "absent"])
    layer = rng.choice([{"sourcePath": f"/status/{field}"}, {"valuesExpr": f"status.{field}"}])
    if field == "leaf" or rng.random() < 0.5:
        layer["targetPath"] = [path_of(rng) for _ in range(rng.randint(1, 2))]
    layer["optional"] = field == "absent" or rng.random() < 0.3
    return layer | ({"priority": rng.randint(-1, 3)} if rng.random() < 0.5 else {})


@pytest.mark.parametrize("group", range(int(os.environ.get("STACKS", "60")) // GROUP))
def test_flux_merges_the_same_values_as_with_a_live_read(group, cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(cluster.env["KUBECONFIG"]))
    cluster.namespace("apps")
    judged = 0
    for seed in range(group * GROUP * 4, (group + 1) * GROUP * 4):
        (folder := tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(write(folder, make_case(seed).files))
        if (judged := judged + is_judged(seed, cluster)) == GROUP:
            return
    pytest.fail(f"only {judged} stacks compared anything")


def is_judged(seed, cluster):
    rng, case, name = random.Random(f"follow {seed}"), make_case(seed), f"follow-{seed}"
    status = {"tree": tree_of(rng, LEAVES), "leaf": rng.choice(LEAVES)}
    cluster.apply(network(name, **status, text=json.dumps(tree_of(rng, LEAVES))))
    live = json.loads(cluster.kubectl("get", NETWORK["kind"], name, "-n", "apps", "-o", "json"))
    layers = [random_layer(rng) for _ in range(rng.randint(1, 2))]
    others = case.config["spec"]["layers"] if case.config else []

    def built(follow):
        source = {"object": {**FOLLOWED, "name": name, "follow": follow}}
        config = helm_values(layers=[*others, *(layer | source for layer in layers)])
        objects = inlay_here(case.items, config).objects
        return flux.build(objects, {"V": "plain"})

    try:
        before = built(follow=False)
    except RunError:
        return False
    outside = outside_objects(case, rng)
    if (wanted := flux.applied_values(cluster, before, outside)) == flux.REFUSED:
        return False
    try:
        after = built(follow=True)
    except RunError as failure:
        if any(reason in str(failure) for reason in MAY_REFUSE):
            return False
        raise
    got = flux.applied_values(cluster, filled(after, live), outside)
    # A targetPath entry that Flux refuses by itself may work by luck below an inline map.
    if (
        got
        == flux.REFUSED
        == flux.chart_values(cluster, flux.without_hashes(case.before), {"V": "plain"}, outside)
    ):
        return False
    assert repr(got) == repr(wanted), f"seed {seed}"
    return True


def test_a_target_path_entry_still_finds_the_maps_that_have_left_spec_values(cluster):
    entries = [ref("low", "Secret"), ref("set", "Secret", targetPath="a.b")]
    items = [
        release(values={"a": {"c": 1}}, valuesFrom=entries),
        secret("low", "a: 1"),
        secret("set", "x"),
    ]
    config = helm_values(layers=[{"object": FOLLOWED, "sourcePath": "/status", "priority": 2}])
    objects = filled(inlay_here(items, config).objects, {"status": {"d": 2}})
    assert flux.chart_values(cluster, objects) == {"a": {"b": "x", "c": 1}, "d": 2}


def test_only_a_required_layer_keeps_the_release_from_having_values(cluster):
    for optional, wanted in ((False, flux.REFUSED), (True, {"a": 1})):
        config = helm_values(layers=[LAYER | {"optional": optional}])
        objects = inlay_here([release(values={"a": 1})], config).objects
        assert flux.chart_values(cluster, objects) == wanted


def test_a_dollar_survives_substitution_and_a_name_takes_its_variable():
    layer = by("vars.sign + status.id + '$'") | {"object": FOLLOWED | {"name": "${SITE}-net"}}
    config = helm_values(layers=[layer], vars={"SITE": "paris", "sign": "$"})
    wanted = followed.read(
        holder_in(flux.build(inlay_here([release()], config).objects, {"a": "b"}))
    )
    assert wanted.object_.name == "paris-net"
    data = wanted.data_for({"status": {"id": "{a}"}})
    assert parse(data["values.yaml"]) == [{"net": {"id": "${a}$"}}]
    with pytest.raises(AbsentError):
        wanted.data_for(None)


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"layers": [LAYER | {"object": FOLLOWED | {"kind": "Secret"}}]}, "a Secret's value"),
        ({"layers": [LAYER | {"object": FOLLOWED | {"live": False}}]}, "needs `live: true`"),
        ({"layers": [LAYER | {"object": FOLLOWED | {"name": "${X}"}, "optional": True}]}, "X"),
        ({"layers": [LAYER], "context": "hub"}, "the context hub"),
        ({"layers": [LAYER], "anchors": True}, "anchor"),
        ({"layers": [LAYER | {"mergeLists": {"a": "b"}}]}, "cannot have mergeLists"),
        ({"layers": [LAYER | {"template": True}]}, "cannot have template"),
        ({"layers": [LAYER | {"sourcePath": "{.a[}"}]}, "a\\["),
        ({"layers": [by("values.a")]}, "the values so far"),
        ({"layers": [by("objects.a")]}, "only its own object"),
        ({"layers": [by("status.id + '${V}'")]}, "does not substitute"),
        ({"layers": [by("status.id +")]}, "column"),
        ({"layers": [by("status.id + vars.nope")]}, "vars.nope is not set"),
        (
            {"layers": [LAYER, {"valuesExpr": "values.net", "targetPath": "b"}]},
            "only in the cluster",
        ),
        (
            {
                "layers": [
                    LAYER,
                    {"valuesExpr": "has(values.net.x)", "targetPath": "b", "optional": True},
                ]
            },
            "only in the cluster",
        ),
        (
            {
                "layers": [
                    LAYER,
                    {"values": {"net": 1}, "priority": 2},
                    {"patch": [{"op": "remove", "path": "/net"}]},
                ]
            },
            "removes net",
        ),
    ],
)
def test_what_cannot_be_followed_exactly_is_an_error(spec, reason):
    with pytest.raises(UserError, match=reason):
        inlay_here([release()], helm_values(**spec))


@pytest.mark.parametrize("twice", [False, True], ids=["in the base", "in both"])
def test_an_overlay_may_rename_and_move_the_release(twice, tmp_path):
    again = {"transformers": ["inlay.yaml"]} if twice else {}
    files = {
        "base/kustomization.yaml": {"resources": ["release.yaml"], "transformers": ["inlay.yaml"]},
        "base/release.yaml": release(values={"net": {"mtu": 1}}),
        "base/inlay.yaml": helm_values(layers=[LAYER]),
        "top/kustomization.yaml": {
            "resources": ["../base"],
            "namePrefix": "p-",
            "namespace": "prod",
            **again,
        },
        "top/inlay.yaml": helm_values("top", layers=[{"values": {"b": 2}}]),
    }
    commit(tmp_path, files)
    for result in (kustomize(tmp_path / "top"), run("helm-inlay", "build", tmp_path / "top")):
        holder = holder_in(result.objects)
        assert holder["metadata"]["namespace"] == "prod"
        assert followed.read(holder).object_.namespace is None
        assert result.values == {"net": {"mtu": 1}} | ({"b": 2} if twice else {})


def test_a_later_run_restores_a_followed_layer_from_the_record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = inlay_here([release(annotations={KUSTOMIZE_ID: "x"})], helm_values(layers=[LAYER]))
    second = inlay_here(first.items, helm_values("later", layers=[{"values": {"b": 2}}]))
    assert holder_in(second.objects) == holder_in(first.objects)
    assert second.values == {"b": 2}


def test_each_generated_release_follows_its_own_object():
    layer = by("each.metadata.name + status.id")
    layer["object"] = FOLLOWED | {"name": "${{ each.metadata.name }}"}
    config = helm_values(
        forEach=NETWORK, release=release("${{ each.metadata.name }}"), layers=[layer]
    )
    objects = inlay_here([network("a"), network("b")], config).objects
    wanted = [followed.read(item) for item in objects if followed.is_followed(item)]
    assert [(w.object_.name, w.data_for({"status": {"id": "1"}})) for w in wanted] == [
        (name, {"values.yaml": f"net:\n  id: {name}1\n"}) for name in "ab"
    ]


def test_kpt_replaces_and_drops_the_config_map_with_its_layer(tmp_path):
    package = Package(tmp_path, layers=[LAYER])
    package.render()
    first = holder_in(parse(package.text()))
    package.spec(layers=[LAYER | {"sourcePath": "/status/other"}])
    package.render()
    assert holder_in(parse(package.text()))["metadata"]["name"] != first["metadata"]["name"]
    assert "(followed)" in run("helm-inlay", "explain", tmp_path).ok().out
    package.spec()
    package.render()
    assert "follow" not in package.text()


def test_kpt_refuses_to_undo_an_edit_by_hand(tmp_path):
    package = Package(tmp_path, layers=[LAYER])
    package.render()
    package.edit("  values:\n", "  values:\n    net: {id: mine}\n")
    package.run().fails("net", "changed by hand")


def test_a_fleet_shows_checks_and_locks_a_followed_value_without_a_cluster(tmp_path):
    source = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    schema = {
        "properties": {"net": {"required": ["id"], "properties": {"id": {"type": "integer"}}}}
    }
    template = '{{ required "id" .Values.net.id | kindOf }}'
    inside = {
        "values.yaml": "net: {}\nhosts: []\n",
        "values.schema.json": json.dumps(schema),
        "templates/a.yaml": f"# {template}\n{{{{ range .Values.hosts }}}}# a\n{{{{ end }}}}",
    }
    chart(tmp_path / "repository/charts/app", files=inside)

    def files(path):
        entry = SHORT | {"name": "${SITE}", "sourcePath": path}
        entries = [entry, entry | {"targetPath": "hosts[0]"}]
        made = release(values={"net": {"id": 0}}, valuesFromResource=entries)
        del made["spec"]["chartRef"]
        made["spec"]["chart"] = {"spec": {"chart": "./charts/app", "sourceRef": source}}
        listing = {"resources": ["release.yaml"], "transformers": ["inlay.yaml"]}
        parts = {"release": made, "inlay": helm_values(), "kustomization": listing}
        return {f"apps/app/{name}.yaml": part for name, part in parts.items()}

    applied = owner("app", postBuild=variables(SITE="paris"))
    fleet = Fleet(tmp_path).commit(cluster_files(applied), files("/status/id"))

    def command(*words):
        return run("helm-inlay", *words, cwd=fleet.root)

    fleet.build().ok()
    row, _ = command("explain", "-o", "json").ok().json["releases"][0]["values"]
    assert (row["path"], row["followed"]["object"]["name"]) == ("net.id", "paris")
    assert row["overrode"][0]["value"] == 0
    assert "No findings" in command("check").ok().out
    command("lock").ok()
    assert not list(fleet.root.rglob("helm-inlay.lock.yaml"))
    fleet.write(files("/status/other"))
    shown = command("diff").out
    assert "/status/id" in shown and "/status/other" in shown
