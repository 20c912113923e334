"""examples/pipelines/deliver.yaml, with its own commands, a real registry and a real cluster."""

import re
import shutil
import tempfile
import uuid
from pathlib import Path

import pytest

from support import servers
from support.fixtures import live, network
from support.fleets import (
    Fleet,
    app,
    cluster_files,
    git_source,
    owner,
    setting,
    unsettled,
    variables,
    with_function,
)
from support.github_actions import GitHub, workflow
from support.harness import commit, git, helm_values, parse, release, run, snapshot
from support.programs import ROOT

BRANCH = "helm-inlay/lock"


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    folder = tmp_path_factory.mktemp("registry")
    with servers.registry(folder, servers.passwords(folder)) as host:
        yield host


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path)


@pytest.fixture
def github(tmp_path, fleet, registry):
    github = GitHub(tmp_path, fleet.root)
    github.env = {"REGISTRY": f"{registry}/{uuid.uuid4().hex}", "REGISTRY_USER": "tester"}
    github.secrets = {"REGISTRY_PASSWORD": "open-sesame"}
    return github


def outcomes(jobs):
    return {name: job.has_passed for name, job in jobs.items()}


def address_of(job):
    assert job.has_passed, job.log
    return re.search(r"oci://[^`]+", job.summary)[0]


def pull(github, address):
    folder = Path(tempfile.mkdtemp(dir=github.folder))
    run("flux", "pull", "artifact", address, "-o", folder, "--creds", "tester:open-sesame").ok()
    return folder


def clusters_named(*names):
    return [cluster_files(owner("shop"), directory=f"clusters/{name}") for name in names]


def test_each_artifact_is_a_whole_tree_for_its_cluster_alone(github, fleet, cluster):
    """One path is shared, one moves in one cluster only, and one is left to Flux with an image."""
    shared = owner("shop", postBuild=variables(ZONE="z")), unsettled("left")
    logo = {"name": "logo", "namespace": "apps", "files": ["logo.png"]}
    source = git_source(ignore="/.git")  # This turns off Flux's default list, which has images.
    patched = owner("cart", patches=[setting("b: 2")])
    fleet.server = cluster
    fleet.commit(
        cluster_files(*shared, owner("cart"), directory="clusters/lab", source=source),
        cluster_files(*shared, patched, owner("own"), directory="clusters/eu/prod", source=source),
        with_function(app("shop", values="zone: ${ZONE}"), "apps/shop"),
        app("cart"),
        app("own"),
        {"apps/left/kustomization.yaml": {"configMapGenerator": [logo]}, "apps/left/logo.png": "x"},
    )
    jobs = github.run("deliver", "push")
    assert outcomes(jobs) == {"list": True, "clusters/eu/prod": True, "clusters/lab": True}
    for directory in ("clusters/eu/prod", "clusters/lab"):
        assert address_of(jobs[directory]) == f"oci://{github.env['REGISTRY']}/{directory}:latest"
        fleet.out = pull(github, address_of(jobs[directory]))
        assert snapshot(fleet.out) == snapshot(jobs[directory].home / "temp/rendered")
        fleet.holds(directory)
        assert (fleet.out / "apps/left/logo.png").exists()
    assert fleet.rendered() == ["apps/cart", "apps/shop", "clusters/lab"]


def test_the_example_clusters_follow_the_artifacts_that_are_pushed_for_them(github, fleet):
    commit(shutil.copytree(ROOT / "examples/flux", fleet.root))
    jobs, registry = github.run("deliver", "push"), workflow("deliver")["env"]["REGISTRY"]
    for directory in ("clusters/production", "clusters/staging"):
        spec = parse((fleet.root / directory / "sync.yaml").read_text())[0]["spec"]
        pushed = address_of(jobs[directory]).replace(github.env["REGISTRY"], registry)
        assert pushed == f"{spec['url']}:{spec['ref']['tag']}"


def test_a_broken_cluster_keeps_its_artifact_and_holds_back_no_other(github, fleet):
    fleet.commit(*clusters_named("a", "b"), app("shop"))
    addresses = [address_of(job) for job in list(github.run("deliver", "push").values())[1:]]
    broken = cluster_files(owner("shop"), owner("missing"), directory="clusters/a")
    fleet.commit(broken, app("shop", values="a: 2"))
    jobs = github.run("deliver", "push")
    assert outcomes(jobs) == {"list": True, "clusters/a": False, "clusters/b": True}
    texts = [(pull(github, one) / "apps/shop/manifests.yaml").read_text() for one in addresses]
    assert [parse(text)[0]["spec"]["values"] for text in texts] == [{"a": 1}, {"a": 2}]


def test_any_directory_stays_text_and_gets_a_name_of_its_own(github, fleet):
    names = "eu-1", "eu/1", "EU-1", "eu 1", "it's $(pwd)"
    fleet.commit(*clusters_named(*names), app("shop"))
    jobs = github.run("deliver", "push")
    addresses = {name: address_of(jobs[f"clusters/{name}"]) for name in names}
    assert len(set(addresses.values())) == len(names)
    for name, address in addresses.items():
        assert (pull(github, address) / "clusters" / name / "manifests.yaml").exists()


@pytest.mark.parametrize("script", ["", "exit 1", "echo '{'"])
def test_a_list_that_is_empty_or_missing_fails(github, fleet, script):
    fleet.commit(app("shop"))
    if script:
        github.put_on_path("helm-inlay", script)
    assert outcomes(github.run("deliver", "push")) == {"list": False}


def test_a_file_that_may_hide_a_cluster_fails_the_run_and_holds_back_no_other(github, fleet):
    hidden = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec: [\n"
    fleet.commit(*clusters_named("a"), app("shop"), {"sites/edge/sync.yaml": hidden})
    jobs = github.run("deliver", "push")
    assert outcomes(jobs) == {"list": False, "clusters/a": True}
    assert re.search(r"sites/edge/sync.yaml:\d+ cannot be parsed", jobs["list"].log)


class LiveFleet:
    """Two clusters that each lock a value. `near` and `far` are the contexts that they read."""

    def __init__(self, github, fleet, server):
        self.github, self.root, self.server = github, fleet.root, server
        self.name = uuid.uuid4().hex
        self.set_value("one")
        for site in ("far", "near"):
            fleet.write(cluster_files(owner(site), directory=f"clusters/{site}"))
            own = {
                "kustomization.yaml": {"resources": ["r.yaml"], "transformers": ["i.yaml"]},
                "r.yaml": release(),
                "i.yaml": helm_values(context=site, layers=[live(self.name)]),
            }
            fleet.write({f"apps/{site}/{name}": content for name, content in own.items()})
        fleet.commit()
        run("helm-inlay", "lock", cwd=self.root, env={"KUBECONFIG": self.reach("near", "far")}).ok()
        fleet.commit()

    def set_value(self, value):
        self.server.apply(network(self.name, networkID=f"net-{value}"))

    def reach(self, *sites):
        """Write a kubeconfig in which every other context leads to a closed port."""
        there = self.server.cluster, {"token": self.server.tokens["admin"]}
        gone = {"server": f"https://127.0.0.1:{servers.free_ports(1)[0]}"}, {}
        contexts = {site: there if site in sites else gone for site in ("near", "far")}
        return servers.kubeconfig(self.github.folder / "kubeconfig", contexts)

    def lock(self, *sites):
        self.github.secrets["KUBECONFIG"] = Path(self.reach(*sites)).read_text()
        (job,) = self.github.run("deliver", "schedule").values()
        assert self.server.tokens["admin"] not in job.log + job.summary
        return job

    def proposed(self):
        """The value in each file that the branch changes."""
        files = git(self.root, "diff", "--name-only", "main", BRANCH).splitlines()
        locks = {file: parse(git(self.root, "show", f"{BRANCH}:{file}"))[0] for file in files}
        return {file.split("/")[1]: lock["reads"][0]["value"] for file, lock in locks.items()}


def test_one_pull_request_follows_the_drift_until_it_is_gone(github, fleet, cluster):
    sites = LiveFleet(github, fleet, cluster)
    from_a_fork = {"number": 0, "head": BRANCH, "isOpen": True, "isCrossRepository": True}
    github.add("pulls", from_a_fork)
    assert sites.lock("near", "far").has_passed
    assert github.all("pulls") == [from_a_fork]

    for value in ("two", "three"):
        sites.set_value(value)
        job = sites.lock("near", "far")
        assert job.has_passed, job.log
        _, ours = github.all("pulls")
        assert ours["base"] == "main" and f'`"net-one"` | `"net-{value}"`' in ours["body"]
        assert sites.proposed() == {"far": f"net-{value}", "near": f"net-{value}"}

    tip = git(fleet.root, "rev-parse", BRANCH)
    assert sites.lock("near", "far").has_passed
    assert git(fleet.root, "rev-parse", BRANCH) == tip

    sites.set_value("one")
    assert sites.lock("near", "far").has_passed
    assert [pull["isOpen"] for pull in github.all("pulls")] == [True, False]


def test_a_cluster_out_of_reach_fails_the_job_and_hides_no_drift(github, fleet, cluster):
    sites = LiveFleet(github, fleet, cluster)
    sites.set_value("two")
    assert not sites.lock("near").has_passed
    (pull,) = github.all("pulls")
    assert sites.proposed() == {"near": "net-two"}
    assert "What fails keeps its locked reads" in pull["body"] and "clusters/far" in pull["body"]

    # With no cluster in reach, nothing says that the drift is gone.
    assert not sites.lock().has_passed
    assert github.all("pulls") == [pull]


def test_a_locked_fleet_is_delivered_without_a_cluster(github, fleet, cluster):
    LiveFleet(github, fleet, cluster)
    tree = pull(github, address_of(github.run("deliver", "push")["clusters/near"]))
    assert "id: net-one" in (tree / "apps/near/manifests.yaml").read_text()


def test_a_fleet_with_nothing_to_lock_needs_no_kubeconfig(github, fleet):
    fleet.commit(*clusters_named("a"), app("shop"))
    assert outcomes(github.run("deliver", "schedule")) == {"lock": True}
    assert github.all("pulls") == []
