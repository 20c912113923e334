"""A followed value under Flux's real controllers. Every interval is an hour."""

from support.controllers import echo_release, ready_condition
from support.fleets import Fleet, cluster_files, owner
from support.following import NETWORKS, tenant_of
from support.harness import config_map, run

ENTRY = {"apiVersion": NETWORKS, "kind": "Network", "name": "main", "follow": True}
ENTRY |= {"sourcePath": "/status/id", "targetPath": "id"}


def test_a_followed_value_from_the_install_to_the_pruning(controllers, tmp_path):
    server, source = controllers.server, controllers.artifact_source("rendered")
    server.define_kind("example.com", "Network", "networks")
    apps = owner("app", source=("OCIRepository", "rendered"), prune=True, postBuild={})
    fleet = Fleet(tmp_path).commit(cluster_files(apps))

    def publish(*objects):
        fleet.commit({"apps/app/all.yaml": list(objects)}).build("--source", "rendered").ok()
        controllers.push(fleet.out, source)
        server.apply(source, apps)
        controllers.reconcile("ocirepository", "rendered")
        assert ready_condition(controllers.reconcile("kustomization", "app"))["status"] == "True"

    def followed():
        return controllers.list("configmaps", "-l", "helm-inlay.dev/follow")

    release = echo_release(values={"inline": 1}, valuesFromResource=[ENTRY])
    publish(release)
    with tenant_of(server, tmp_path) as tenant:
        command = "helm-inlay", "follow", "--manifests", "--image=image:1", "--source=rendered"
        tenant.apply_printed(run(*command, cwd=fleet.root))
        follower = tenant.start()
        follower.wait_to_log("Network main does not exist")

        def is_held_back():
            ready = ready_condition(controllers.get("helmrelease", "app", "apps"))
            return ready.get("reason") == "ValuesError"

        controllers.wait_for(is_held_back, "the release to lack its value")
        assert not controllers.helm_revisions()

        for value in ("007", "008"):
            tenant.set_id("main", value, "apps")
            controllers.wait_for_values({"inline": 1, "id": value})
        assert controllers.helm_revisions() == [1, 2]

        # The new label makes Flux apply the ConfigMap again.
        (before,) = followed()
        apps["spec"]["commonMetadata"] = {"labels": {"new": "label"}}
        publish(release)
        (after,) = followed()
        assert after["metadata"]["labels"]["new"] == "label"
        assert (after["metadata"]["uid"], after["data"]) == (
            before["metadata"]["uid"],
            before["data"],
        )
        assert len(follower.lines("updated")) == 2
        assert controllers.helm_revisions() == [1, 2]

        publish(config_map("other", "a: 1"))
        controllers.wait_for(lambda: not controllers.list("helmreleases"), "the uninstall")
        tenant.set_id("main", "009", "apps")
        tenant.once().ok()
        assert not followed()
