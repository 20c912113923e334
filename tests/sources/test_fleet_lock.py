"""Three real API servers share one path, and each cluster gets only its own live values."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.fixtures import NETWORK, live, network
from support.fleets import Fleet, cluster_files, owner, variables
from support.harness import (
    LOCAL,
    helm_values,
    kustomize,
    manifest,
    parse,
    release,
    run,
    to_yaml,
    write,
)
from support.servers import api_server, free_ports, kubeconfig

LOCK = "apps/helm-inlay.lock.yaml"
SITES = ("dev", "stage", "prod")
OWN = {site: f"net-{site}" for site in SITES}
SAMPLES = Path(__file__).parents[1] / "data"


@pytest.fixture(scope="module")
def three(cluster, tmp_path_factory):
    with ExitStack() as stack:
        more = [stack.enter_context(api_server(tmp_path_factory.mktemp(s))) for s in SITES[1:]]
        for server in more:
            server.define_kind("network.example.com", "NetworkProvider", "networkproviders")
        servers = dict(zip(SITES, [cluster, *more], strict=True))
        for server in servers.values():
            server.kubectl("-n", "apps", "create", "role", "networks", "--verb=get",
                           "--resource=networkproviders.network.example.com")  # fmt: skip
            server.kubectl("-n", "apps", "create", "rolebinding", "networks", "--role=networks",
                           "--user=nobody")  # fmt: skip
        yield servers
        cluster.kubectl("-n", "apps", "delete", "role,rolebinding", "networks")


class Sites(Fleet):
    """A fleet whose clusters all apply `apps`."""

    def __init__(self, folder, servers):
        super().__init__(folder)
        self.servers = servers
        for site in servers:
            self.put(site, "site", networkID=OWN[site])

    def put(self, site, name, labels=None, **status):
        collection = "/apis/network.example.com/v1/namespaces/apps/networkproviders"
        assert self.servers[site].put(collection, network(name, labels=labels, **status))

    def create(self, sites=SITES, resources=("release.yaml",), **spec):
        files = {
            "apps/kustomization.yaml": {"resources": list(resources), "transformers": ["i.yaml"]},
            "apps/release.yaml": release(),
            "apps/i.yaml": helm_values(**(spec or {"layers": [live("site")]})),
        }
        for site in sites:
            apps = owner("apps", "./apps", postBuild=variables(SITE=site))
            files |= cluster_files(apps, directory=f"clusters/{site}")
        return self.commit(files)

    def env(self, user="admin", **contexts):
        """Each keyword is a context, with the site whose server it reaches."""
        found = {
            name: (server.cluster, {"token": server.tokens[user]})
            if (server := self.servers.get(site))
            else ({"server": f"https://127.0.0.1:{free_ports(1)[0]}"}, {})
            for name, site in (contexts or {site: site for site in SITES}).items()
        }
        return {"KUBECONFIG": kubeconfig(self.root.with_name("kubeconfig"), found)}

    def run(self, *arguments, env=None):
        return run("helm-inlay", *arguments, cwd=self.root, env=env)

    def bind(self, sites=SITES, user="admin"):
        flags = [f"--context=clusters/{site}={site}" for site in sites]
        self.run("lock", *flags, env=self.env(user)).ok()
        return self.text

    @property
    def text(self):
        return (self.root / LOCK).read_text()

    def offline(self, key="id", sites=SITES):
        self.build().ok()
        paths = {site: self.spec_of("apps", f"clusters/{site}")["path"] for site in sites}
        return {site: self.spec_of("app", path)["values"][key] for site, path in paths.items()}


@pytest.fixture
def fleet(three, tmp_path):
    return Sites(tmp_path, three)


def test_one_lock_gives_each_cluster_its_own_files_and_live_values(fleet):
    layers = [{"file": "../sites/${SITE}.yaml"}, live("site")]
    fleet.create(layers=layers).commit({f"sites/{site}.yaml": {"file": site} for site in SITES})
    env = fleet.env() | {"HELM_INLAY_CONTEXT": "dev"}
    fleet.run("lock", env=env).fails("--context clusters/prod=NAME")
    assert not (fleet.root / LOCK).exists()
    text = fleet.bind()
    assert fleet.offline() == OWN
    assert fleet.offline("file") == {site: site for site in SITES}
    fleet.run("lock", env=fleet.env()).ok()  # The contexts are remembered.
    assert fleet.text == text
    assert "from the lock of the cluster clusters/prod" in fleet.run("explain").ok().out


@pytest.mark.parametrize("user", ["admin", "nobody"])
def test_swapped_kubeconfigs_are_refused_also_with_few_rights(user, fleet):
    text = fleet.create().bind(user=user)
    assert ("uid:" in text) == (user == "admin")
    swapped = fleet.env(user, dev="prod", stage="stage", prod="dev")
    fleet.run("lock", env=swapped).fails("another server", "--rebind clusters/prod")
    fleet.run("lock", "--rebind", "clusters/prod", env=swapped).fails("server of the cluster")
    only_dev = fleet.env(user, dev="dev")
    fleet.run("lock", "--check", "clusters/prod", env=only_dev).fails("another server", code=2)
    fleet.run("lock", env=fleet.env("nobody")).ok()
    assert fleet.text == text


def test_one_server_for_two_clusters_is_locked_for_neither(fleet):
    fleet.create(["dev", "prod"])
    flags = ["--context=clusters/dev=a", "--context=clusters/prod=b"]
    env = fleet.env(a="dev", b="dev")
    fleet.run("lock", *flags, env=env).fails("reaches the server of")
    fleet.build(*flags, env=env).fails("reaches the server of")
    assert not (fleet.root / LOCK).exists()


def test_equal_context_names_are_told_apart(fleet):
    fleet.create()
    for site in SITES:
        fleet.run("lock", f"clusters/{site}", env=fleet.env(default=site)).ok()
    text = fleet.text
    fleet.run("lock", env=fleet.env(default="dev")).fails("another server")
    assert fleet.text == text
    assert fleet.offline() == OWN
    kustomize(fleet.root / "apps").fails("several clusters with the context 'default'")
    named = {"HELM_INLAY_CONTEXT": "clusters/prod"}
    assert kustomize(fleet.root / "apps", env=named).values == {"id": OWN["prod"]}


def test_a_copied_directory_and_a_rebuilt_cluster_get_nothing_until_they_are_bound(fleet):
    text = fleet.create(["dev"]).bind(["dev"])
    fleet.create(["dev", "prod"])
    fleet.build().fails("lacks", "clusters/prod")
    fleet.run("lock", "clusters/prod", env=fleet.env(dev="dev")).fails("server of the cluster")
    assert fleet.text == text
    text = fleet.bind(["prod"])
    rebuilt = fleet.env(dev="dev", prod="stage")
    fleet.run("lock", env=rebuilt).fails("--rebind clusters/prod")
    assert fleet.text == text
    fleet.run("lock", "--rebind", "clusters/prod", env=rebuilt).ok()
    assert fleet.offline(sites=["dev", "prod"]) == {"dev": OWN["dev"], "prod": OWN["stage"]}
    # A cluster that is rebuilt with its old address and certificates has another UID.
    (document,) = parse(fleet.text)
    document["servers"][0]["uid"] = "of-the-old-cluster"
    fleet.write({LOCK: document})
    fleet.run("lock", env=rebuilt).fails("--rebind clusters/dev")


def test_a_cluster_out_of_reach_keeps_its_reads_and_hides_no_drift(fleet):
    fleet.create().bind()
    fleet.commit()
    fleet.put("prod", "site", networkID="new")
    assert fleet.run("lock", "--check", env=fleet.env()).fails().out.count("reaches apps/app") == 1
    env = fleet.env(dev="down", stage="stage", prod="prod")
    answer = fleet.run("lock", "--check", "-o", "json", env=env).fails("clusters/dev", code=2).json
    (drift,) = answer["locks"][0]["drift"]
    assert (drift["old"], drift["new"]) == ({"value": "net-prod"}, {"value": "new"})
    assert drift["releases"] == [{"cluster": "clusters/prod", "release": "apps/app"}]
    comment = fleet.run("lock", "-o", "markdown", env=env).fails("cannot connect").out
    assert '| `"net-prod"` | `"new"` | `apps/app` |' in comment
    assert fleet.offline() == OWN | {"prod": "new"}
    assert "from the lock of the cluster clusters/prod" in fleet.run("diff").fails().out


@pytest.mark.parametrize("place", ["layer", "template"])
def test_a_member_without_a_status_keeps_its_reads_and_hides_no_drift(place, fleet):
    labels, value = {"group": place}, {"id": "${{ each.status.networkID }}"}
    a, b, c = (f"{place}-{letter}" for letter in "abc")
    for name in (a, b):
        fleet.put("prod", name, labels, networkID="old")
    fleet.create(
        ["prod"],
        forEach={**NETWORK, "live": True, "labelSelector": f"group={place}"},
        release={
            "metadata": {"name": "${{ each.metadata.name }}", "namespace": "apps"},
            "spec": {"values": value} if place == "template" else {},
        },
        layers=[live("${{ each.metadata.name }}")] if place == "layer" else [],
    ).bind(["prod"])
    fleet.put("prod", a, labels, networkID="new")
    fleet.put("prod", b, labels)
    fleet.put("prod", c, labels)
    said = fleet.run("lock", env=fleet.env()).fails(b, c).out
    assert f'"old" -> "new"\n    reaches apps/{a}\n' in said
    built = fleet.run("build", "apps").ok()
    assert [built.spec(name)["values"]["id"] for name in (a, b)] == ["new", "old"]


def test_a_path_with_a_kube_config_does_not_get_the_reads_of_the_cluster_that_declares_it(fleet):
    remote = owner("apps", "./apps", kubeConfig={"secretRef": {"name": "edge"}})
    fleet.create([]).commit(cluster_files(remote, directory="clusters/dev"))
    option = "clusters/dev -> flux-system/edge"
    fleet.run("lock", env=fleet.env(dev="dev")).fails(f"--context '{option}=NAME'")
    fleet.run("lock", f"--context={option}=prod", env=fleet.env()).ok()
    assert f"id: {OWN['prod']}" in fleet.run("explain").ok().out


def test_a_named_context_serves_every_cluster(fleet):
    fleet.create(layers=[live("site")], context="stage").bind([])
    assert fleet.offline() == dict.fromkeys(SITES, OWN["stage"])
    fleet.create()
    fleet.build("clusters/dev").fails("lacks")


def test_plain_kustomize_and_kpt_replay_the_lock_of_a_fleet(fleet, tmp_path):
    fleet.create().bind()
    env = {"HELM_INLAY_CONTEXT": "stage"}
    assert kustomize(fleet.root / "apps", env=env).values == {"id": OWN["stage"]}
    kustomize(fleet.root / "apps").fails("several contexts")
    pipeline = {"mutators": [{"exec": "helm-inlay"}]}
    files = {
        "Kptfile": manifest("kpt.dev/v1", "Kptfile", "p", None, pipeline=pipeline),
        "all.yaml": [release(), helm_values("v", LOCAL, layers=[live("site")])],
    }
    package = write(tmp_path / "package", files)
    shutil.copy(fleet.root / LOCK, package)
    run("kpt", "fn", "render", "--allow-exec", package, env=env).ok()
    assert f"id: {OWN['stage']}" in (package / "all.yaml").read_text()


OLD_LAYERS = [
    live("old"),
    live("old", "/status/more", "more"),
    live("gone", target="gone", optional=True),
    {**live("old", None, "sum"), "valuesExpr": "status.more.n + vars.n"},
]
OLD_STATUS = {"networkID": "0$$1", "more": {"n": 1, "list": [1.5, "yes"]}}


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_a_lock_of_an_old_release_serves_one_cluster_and_no_more(version, fleet):
    """Each sample is what that release wrote for these layers, in the context `lab`."""
    fleet.create(["dev"], layers=OLD_LAYERS, vars={"n": 2})
    fleet.write({LOCK: (SAMPLES / f"lock-{version}.yaml").read_text()})
    assert kustomize(fleet.root / "apps").values == {
        "id": "0$$1",
        "more": OLD_STATUS["more"],
        "sum": 3,
    }
    assert fleet.offline("sum", ["dev"]) == {"dev": 3}
    assert "from the lock of the context 'lab'" in fleet.run("explain").ok().out
    fleet.put("dev", "old", **OLD_STATUS)
    fleet.run("lock", "--check", env=fleet.env(lab="dev")).ok()

    fleet.create(["dev", "prod"], layers=OLD_LAYERS, vars={"n": 2})
    for clusters in ([], ["clusters/prod"]):
        fleet.build(*clusters).fails("does not say which cluster")
    fleet.build("clusters/dev", env={"HELM_INLAY_CONTEXT": "lab"}).ok()
    fleet.run("lock", "clusters/dev", "--context=clusters/dev=lab", env=fleet.env(lab="dev")).ok()
    assert [read["cluster"] for read in parse(fleet.text)[0]["reads"]] == ["clusters/dev"] * 4


def test_a_version_one_lock_serves_each_cluster_that_has_a_path_of_its_own(tmp_path):
    fleet = Fleet(tmp_path)
    for site in SITES:
        sample = (SAMPLES / "lock-0.2.0.yaml").read_text().replace("0$$1", site)
        listing = {"resources": ["release.yaml"], "transformers": ["i.yaml"]}
        files = {
            f"{site}/kustomization.yaml": listing,
            f"{site}/release.yaml": to_yaml(release()),
            f"{site}/i.yaml": helm_values(layers=[live("old")]),
            f"{site}/helm-inlay.lock.yaml": sample,
        }
        fleet.commit(files, cluster_files(owner("apps", f"./{site}"), directory=f"clusters/{site}"))
    fleet.build().ok()
    assert [fleet.spec_of("app", site)["values"]["id"] for site in SITES] == list(SITES)
