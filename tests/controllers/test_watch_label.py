"""helm-controller upgrades a release as soon as a holder changes. The interval is an hour."""

from support.controllers import echo_release
from support.fleets import Fleet, app, cluster_files, owner
from support.harness import config_map, ref

WATCH = "reconcile.fluxcd.io/watch"
RENDERED = ("OCIRepository", "rendered")


def test_a_change_to_a_holder_alone_upgrades_the_release(controllers, tmp_path):
    source = controllers.artifact_source("rendered")
    apps = owner("app", source=RENDERED, postBuild={"substitute": {"ID": "x"}})
    fleet = Fleet(tmp_path).commit(cluster_files(apps))

    def publish(values):
        files = app("app", values=values)
        fleet.commit(files, {"apps/app/release.yaml": echo_release(valuesFrom=[ref("app")])})
        fleet.build("--source", "rendered").ok()
        controllers.push(fleet.out, source)
        controllers.server.apply(source, apps)
        controllers.reconcile("ocirepository", "rendered")

    publish("inline: 1\nheld: [${ID}, a]\n")
    controllers.wait_for_values({"inline": 1, "held": ["x", "a"]})
    before = controllers.get("helmrelease", "app", "apps")
    assert before["spec"]["values"] == {"inline": 1}
    assert controllers.get("configmap", "app-inlay", "apps")["metadata"]["labels"][WATCH]

    publish("inline: 1\nheld: [${ID}, b]\n")
    controllers.wait_for_values({"inline": 1, "held": ["x", "b"]})
    after = controllers.get("helmrelease", "app", "apps")
    assert after["metadata"]["generation"] == before["metadata"]["generation"]
    assert controllers.helm_revisions() == [1, 2]


def test_without_the_label_a_change_waits_for_the_next_reconciliation(controllers):
    def set_values(text):
        plain, watched = config_map("plain", text), config_map("watched", text, labels=label)
        controllers.server.apply(plain, watched)

    label = {WATCH: "Enabled"}
    set_values("a: 1")
    for name in ("plain", "watched"):
        controllers.server.apply(echo_release(name, valuesFrom=[ref(name)]))
        controllers.wait_for_values({"a": 1}, name)
    set_values("a: 2")
    controllers.wait_for_values({"a": 2}, "watched")
    assert controllers.values("plain") == {"a": 1}
    controllers.reconcile("helmrelease", "plain", "apps")
    assert controllers.values("plain") == {"a": 2}
