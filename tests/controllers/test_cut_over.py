"""The steps of docs/pipelines.md, from Git to the rendered tree and back."""

import json
import re
import shutil

import pytest

from support.controllers import echo_release, ready_condition
from support.fleets import LAB, OURS, Fleet, adding, app, git_source, owner, setting
from support.harness import commit, config_map, git, parse, ref, run, secret, to_yaml
from support.programs import ROOT

RENDERED = ("OCIRepository", "rendered")
SWITCHED = (ROOT / "examples/pipelines/bootstrap.yaml").read_text()
VALUES = 'text: a\nnumber: 1000000\nlist: [1, {b: null}]\nbare: ${ID}\nquoted: "${ID}"\nempty: {}'
WHOLLY_INLINE = "text: a\nmap: {b: 1}"


class Bootstrapped:
    """A bootstrapped cluster with its repository. `owners` gives the Kustomizations of a source."""

    def __init__(self, controllers, owners, *files, **own_fields):
        self.controllers, self.owners = controllers, owners
        folder, url = controllers.repository()
        self.fleet = Fleet(folder.parent)
        self.artifact = controllers.artifact_source("rendered")
        self.sync = [git_source(url=url), owner("flux-system", f"./{LAB}", **own_fields)]
        (listing,) = parse(SWITCHED)
        del listing["patches"]
        own = {
            f"{LAB}/flux-system/kustomization.yaml": listing,
            f"{LAB}/flux-system/gotk-components.yaml": config_map("components", "a: 1"),
            f"{LAB}/flux-system/gotk-sync.yaml": self.sync,
            f"{LAB}/apps.yaml": owners(OURS),
        }
        self.fleet.commit(own, *files)
        controllers.server.apply(*self.sync)
        self.settle(self.fetch_git())

    def fetch_git(self):
        """Let Flux see main, as it would after its interval. Returns the revision."""
        source = self.controllers.reconcile("gitrepository", "flux-system")
        return source["status"]["artifact"]["revision"]

    def render_and_push(self):
        self.fleet.build().ok()
        return self.controllers.push(self.fleet.out, self.artifact)

    def settle(self, revision):
        """Wait until every Kustomization has applied the revision, and every release is ready."""

        def has_settled():
            items = self.controllers.list("kustomizations,helmreleases")
            return all(ready_condition(item).get("status") == "True" for item in items) and all(
                item["status"]["lastAppliedRevision"] == revision
                for item in items
                if item["kind"] == "Kustomization"
            )

        self.controllers.wait_for(lambda: self.controllers.list("helmreleases"), "a release")
        self.controllers.wait_for(has_settled, f"the cluster to follow {revision}")
        for item in self.controllers.list("helmreleases"):
            self.controllers.reconcile("helmrelease", item["metadata"]["name"], "apps")

    def add_the_source(self):
        """Steps 1 and 2."""
        self.render_and_push()
        self.fleet.commit({f"{LAB}/rendered.yaml": self.artifact})
        self.settle(self.fetch_git())
        self.flux("reconcile", "source", "oci", "rendered")

    def flux(self, *arguments):
        run("flux", *arguments, env=self.controllers.server.env).ok()

    def switch(self, suspended=(), by_hand=None):
        """Steps 3 to 5, with Kustomizations to suspend, or a patch of the cluster's own."""
        git(self.fleet.root, "switch", "-c", "switch")
        self.fleet.commit(
            {
                f"{LAB}/apps.yaml": self.owners(RENDERED),
                f"{LAB}/flux-system/kustomization.yaml": SWITCHED,
            }
        )
        revision = self.render_and_push()
        self.flux("reconcile", "source", "oci", "rendered")
        for name in suspended:
            self.flux("suspend", "kustomization", name)
        if by_hand:
            self.patch_own(by_hand)
        git(self.fleet.root, "switch", "main")
        git(self.fleet.root, "merge", "switch")
        self.fetch_git()
        for name in suspended:
            self.controllers.wait_for(lambda n=name: "_inlay/" in self.path_of(n), "the new path")
            self.flux("resume", "kustomization", name)
        self.settle(revision)

    def patch_own(self, spec):
        target = "-n", "flux-system", "patch", "kustomization", "flux-system"
        patch = json.dumps({"spec": spec})
        self.controllers.server.kubectl(*target, "--type", "merge", "-p", patch)

    def revert(self):
        git(self.fleet.root, "revert", "--no-edit", "HEAD")
        return self.fetch_git()

    def go_back(self):
        revision = self.revert()
        self.render_and_push()
        self.controllers.reconcile("ocirepository", "rendered")
        self.settle(revision)

    def objects(self):
        """Each object's kind and name by its UID, so one that was made anew counts as another."""
        kinds = "configmaps,secrets,helmreleases,kustomizations,gitrepositories,ocirepositories"
        return {
            item["metadata"]["uid"]: f"{item['kind']}/{item['metadata']['name']}"
            for item in self.controllers.list(kinds)
        }

    def releases(self):
        names = [item["metadata"]["name"] for item in self.controllers.list("helmreleases")]
        return {n: (self.controllers.helm_revisions(n), self.controllers.values(n)) for n in names}

    def path_of(self, name):
        return self.controllers.get("kustomization", name)["spec"]["path"]


def echo_app(name, values, *references, **listing):
    release = echo_release(name, valuesFrom=[*references, ref(name)])
    return app(name, values=values, **listing) | {f"apps/{name}/release.yaml": release}


def pruned(before, after):
    """The objects that are gone, with `*` for a hash suffix."""
    return sorted(re.sub(r"-\w{10}$", "-*", before[uid]) for uid in before.keys() - after.keys())


def three_apps(controllers):
    """One goes wholly inline, one needs a holder, and one has a patch that moves its path."""

    def owners(source):
        return [
            owner("inline", source=source),
            owner("held", source=source, postBuild={"substitute": {"ID": "004"}}),
            owner("moved", source=source, patches=[setting("patched: true")]),
        ]

    others = to_yaml(secret("login", "password: x"), config_map("named", "named: 1"))
    references = ref("login", "Secret"), ref("named")
    return Bootstrapped(
        controllers,
        owners,
        echo_app("inline", WHOLLY_INLINE),
        echo_app("held", VALUES, *references, resources=["release.yaml", "others.yaml"]),
        {"apps/held/others.yaml": others},
        echo_app("moved", WHOLLY_INLINE),
    )


def test_there_and_back_makes_no_helm_revision_and_prunes_only_value_config_maps(controllers):
    cluster = three_apps(controllers)
    cluster.add_the_source()
    releases, from_git = cluster.releases(), cluster.objects()
    assert [revisions for revisions, _ in releases.values()] == [[1], [1], [1]]
    assert releases["moved"][1] == {"text": "a", "map": {"b": 1}, "patched": True}

    cluster.switch()
    from_tree = cluster.objects()
    assert cluster.path_of("moved") == f"./_inlay/{LAB}/flux-system/moved"
    assert "valuesFrom" not in controllers.get("helmrelease", "moved", "apps")["spec"]
    assert cluster.releases() == releases
    assert pruned(from_git, from_tree) == [f"ConfigMap/{n}-*" for n in ("held", "inline", "moved")]

    cluster.go_back()
    assert cluster.path_of("moved") == "./apps/moved"
    assert cluster.releases() == releases
    assert pruned(from_tree, cluster.objects()) == ["ConfigMap/held-inlay"]
    assert sorted(cluster.objects().values()) == sorted(from_git.values())


def test_the_way_back_works_without_the_registry(controllers):
    cluster = three_apps(controllers)
    cluster.add_the_source()
    releases = cluster.releases()
    cluster.switch()
    revision = cluster.revert()
    cluster.patch_own({"sourceRef": {"kind": "GitRepository", "name": "flux-system"}})
    cluster.settle(revision)
    assert cluster.path_of("moved") == "./apps/moved"
    assert cluster.releases() == releases


@pytest.mark.parametrize("suspended", [[], ["copy"]])
def test_a_moved_path_that_another_kustomization_shares(suspended, controllers):
    def owners(source):
        patch = {"target": {"kind": "ConfigMap"}, "patch": to_yaml(config_map("any", "text: b"))}
        return [
            owner("app", source=source),
            owner("copy", "./apps/app", source, namePrefix="copy-", patches=[patch]),
        ]

    cluster = Bootstrapped(controllers, owners, echo_app("app", "text: a"))
    cluster.add_the_source()
    releases = {"app": ([1], {"text": "a"}), "copy-app": ([1], {"text": "b"})}
    assert cluster.releases() == releases
    cluster.switch(suspended)
    assert cluster.releases() == releases
    cluster.go_back()
    assert cluster.releases() == releases


def test_there_and_back_with_a_branch_makes_no_helm_revision(controllers, tmp_path):
    cluster = three_apps(controllers)
    releases, root, branch = cluster.releases(), cluster.fleet.root, tmp_path / "rendered"

    def render_and_push():
        cluster.fleet.build().ok()
        if branch.exists():
            git(branch, "rm", "-rq", ".")
        sha = commit(shutil.copytree(cluster.fleet.out, branch, dirs_exist_ok=True))
        git(branch, "push", root, "HEAD:refs/heads/rendered")
        return f"rendered@sha1:{sha}"

    source, own = cluster.sync
    switched = git_source(url=source["spec"]["url"], branch="rendered")
    git(root, "switch", "-c", "switch")
    cluster.fleet.commit({f"{LAB}/flux-system/gotk-sync.yaml": [switched, own]})
    revision = render_and_push()
    git(root, "switch", "main")
    git(root, "merge", "switch")
    cluster.fetch_git()
    cluster.settle(revision)
    assert cluster.path_of("moved") == f"./_inlay/{LAB}/flux-system/moved"
    assert cluster.releases() == releases

    git(root, "revert", "--no-edit", "HEAD")
    render_and_push()
    cluster.fetch_git()
    cluster.settle(f"main@sha1:{git(root, 'rev-parse', 'main')}")
    assert cluster.path_of("moved") == "./apps/moved"
    assert cluster.releases() == releases


def test_patches_of_the_clusters_own_kustomization_apply_once_if_switched_by_hand(controllers):
    files = {f"{LAB}/release.yaml": echo_release(values={"list": ["a"]})}
    patches = [adding("/spec/values/list/-", "b")]
    cluster = Bootstrapped(controllers, lambda source: [], files, patches=patches)
    cluster.add_the_source()
    releases = {"app": ([1], {"list": ["a", "b"]})}
    assert cluster.releases() == releases

    # Applying the Kustomization without its patches would not remove them.
    controllers.server.apply(owner("flux-system", f"./{LAB}"))
    assert controllers.get("kustomization", "flux-system")["spec"]["patches"] == patches

    source = {"kind": "OCIRepository", "name": "rendered"}
    cluster.switch(by_hand={"sourceRef": source, "patches": None, "images": None})
    assert "patches" not in controllers.get("kustomization", "flux-system")["spec"]
    assert cluster.releases() == releases

    revision = cluster.revert()
    controllers.server.apply(cluster.sync[1])
    cluster.settle(revision)
    assert cluster.releases() == releases
