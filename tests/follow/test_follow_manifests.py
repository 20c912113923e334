"""What `helm-inlay follow --manifests` prints, and the command's bad arguments."""

import json

import pytest

from support.fleets import Fleet, cluster_files, owner
from support.following import following, print_manifests
from support.harness import config_map, manifest, release, run

READ = ["get", "list", "watch"]


def rules_in(printed):
    return {
        (role["metadata"].get("namespace"), *rule["apiGroups"], *rule["resources"]): rule["verbs"]
        for role in printed.items
        for rule in role.get("rules", ())
    }


def definition(kind, plural, scope):
    spec = {"group": "example.com", "names": {"kind": kind, "plural": plural}, "scope": scope}
    name = f"{plural}.example.com"
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec)


def test_rbac_has_only_the_followed_kinds_and_namespaces(tmp_path):
    service = {"apiVersion": "v1", "kind": "Service", "namespace": "infra"}
    objects = [following("a", service), following("b", {"kind": "Octopus"})]
    objects += [definition("Octopus", "octopi", "Cluster"), config_map("c", "", namespace="quiet")]
    flags = "--allow=apps=infra/Service", "--allow=*=Octopus.example.com"
    printed = print_manifests(tmp_path, objects, *flags)
    assert rules_in(printed) == {
        ("apps", "", "configmaps"): ["get", "list", "patch", "watch"],
        ("apps", "", "events"): ["create"],
        ("infra", "", "services"): READ,
        (None, "example.com", "octopi"): READ,
    }
    assert not printed.err


def test_a_release_that_follows_needs_its_kind_in_its_own_namespace(tmp_path):
    entry = {"apiVersion": "v1", "kind": "Service", "name": "db", "follow": True}
    entry |= {"sourcePath": "/spec/clusterIP", "targetPath": "db.host"}
    printed = print_manifests(tmp_path, [release("app", "shop", valuesFromResource=[entry])])
    assert rules_in(printed)["shop", "", "services"] == READ


def test_a_repository_cannot_allow_itself_more(tmp_path):
    objects = [
        following("a", {"namespace": "infra"}),
        following("b", {"apiVersion": "v1", "kind": "Node"}),
    ]
    printed = print_manifests(tmp_path, objects)
    printed.fails("--allow apps=infra/Network.example.com", "--allow apps=Node")
    assert not printed.out


def test_a_plural_that_no_crd_gives_is_named_as_assumed_and_can_be_set(tmp_path):
    assert "`networks`" in print_manifests(tmp_path / "a", [following("a")]).ok().err
    printed = print_manifests(
        tmp_path / "b", [following("a")], "--resource=Network.example.com=nets"
    )
    assert rules_in(printed)["apps", "example.com", "nets"] == READ
    assert not printed.err


def test_a_repository_that_follows_nothing_is_an_error(tmp_path):
    print_manifests(tmp_path, [config_map("plain", "")]).fails("follows anything")


def test_the_pod_meets_the_restricted_standard(cluster, tmp_path):
    printed = print_manifests(tmp_path, [following("a")])
    cluster.apply(printed.find("Namespace"), printed.find("ServiceAccount"))
    spec = printed.find("Deployment")["spec"]["template"]["spec"]
    pod = manifest("v1", "Pod", "follow", "helm-inlay", spec=spec)
    cluster.kubectl("create", "--dry-run=server", "-f", "-", stdin=json.dumps(pod))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "no kubeconfig context"),
        (["--manifests"], "needs --image"),
        (["--image=x"], "--image needs --manifests"),
        (["--allow=infra"], "apps=infra/Service"),
        (["--namespace="], "is not a namespace"),
        (["--namespace=a/b"], "is not a namespace"),
        (["--once", "--health=127.0.0.1:1"], "neither --once"),
    ],
)
def test_bad_arguments_get_a_clear_error(flags, message):
    run("helm-inlay", "follow", *flags).fails(message)


def test_a_release_that_goes_to_another_cluster_is_named(tmp_path):
    entry = {"apiVersion": "v1", "kind": "Service", "name": "db", "follow": True}
    entry |= {"sourcePath": "/spec/clusterIP", "targetPath": "db.host"}
    remote = owner("shop", kubeConfig={"secretRef": {"name": "edge"}})
    files = {"apps/shop/release.yaml": release(valuesFromResource=[entry])}
    fleet = Fleet(tmp_path).commit(cluster_files(remote), files)
    printed = run("helm-inlay", "follow", "--manifests", "--image=it", cwd=fleet.root).ok()
    assert "flux-system/edge, so install a follower there too" in printed.err
