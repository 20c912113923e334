"""`helm-inlay lock`, against a real API server."""

import pytest

from support import flux
from support.fixtures import NETWORK, live, network
from support.harness import (
    LOCAL,
    commit,
    helm_values,
    kustomize,
    manifest,
    parse,
    release,
    resource_list,
    run,
    secret,
    write,
)
from support.servers import api_server, kubeconfig

LOCK = "helm-inlay.lock.yaml"


def lock(folder, env, *flags):
    return run("helm-inlay", "lock", *flags, folder, env=env)


def test_a_locked_build_is_the_same_with_the_server_stopped(build, tmp_path, tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("stopped")) as server:
        server.define_kind("network.example.com", "NetworkProvider", "networkproviders")
        server.apply(
            network("a", networkID="0$$1", more={"z": 1.5, "a": None}),
            network("b", networkID="2", more={}),
        )
        template = {
            "metadata": {"name": "${{ each.metadata.name }}", "namespace": "apps"},
            "spec": {},
        }
        layers = [
            live("${{ each.metadata.name }}"),
            live("gone", optional=True),
            {
                "valuesExpr": "[each.status.more, has(objects.gone), vars.n]",
                "targetPath": "computed",
            },
        ]
        objects = {"gone": {**live("gone")["object"], "optional": True}}
        online = build(
            [],
            env=server.env,
            vars={"n": 1},
            forEach={**NETWORK, "live": True},
            release=template,
            layers=layers,
            objects=objects,
        ).ok()
        lock(tmp_path, server.env).ok()
    assert online.spec("a")["values"] == {
        "id": "0$$1",
        "computed": [{"a": None, "z": 1.5}, False, 1],
    }
    assert (
        kustomize(tmp_path, env=server.env).ok().out == kustomize(tmp_path).ok().out == online.out
    )
    lock(tmp_path, server.env).fails("cannot connect")
    assert kustomize(tmp_path).ok().out == online.out
    run("helm-inlay", "build", tmp_path, "--var", "n=2").fails(f"{LOCK} lacks")


def test_check_fails_when_a_selected_field_changes_and_only_then(build, cluster, tmp_path):
    def state(ready, other):
        cluster.apply(
            network(
                "drift",
                networkID="1",
                conditions=[{"type": "Ready", "status": ready, "time": other}],
                other=other,
            )
        )

    state("yes", "unselected-1")
    by_cel = {
        **live("drift", None, "ready"),
        "valuesExpr": "status.conditions.filter(c, c.type == 'Ready')[0].status",
    }
    build(layers=[live("drift"), by_cel], env=cluster.env).ok()
    lock(tmp_path, cluster.env, "--check").fails()
    assert not (tmp_path / LOCK).exists()
    lock(tmp_path, cluster.env).ok()
    text = (tmp_path / LOCK).read_text()
    assert "unselected" not in text
    state("yes", "unselected-2")
    lock(tmp_path, cluster.env, "--check").ok()
    state("no", "unselected-2")
    assert '"yes" -> "no"' in lock(tmp_path, cluster.env, "--check").fails().out
    assert (tmp_path / LOCK).read_text() == text
    assert kustomize(tmp_path, env=cluster.env).values["ready"] == "yes"


def test_a_report_shows_no_secret_that_stands_in_what_is_read(build, cluster, tmp_path):
    def state(pin):
        inner = manifest("v1", "Secret", "extra", stringData={"pin": pin})
        cluster.apply(network("holder", networkID=[f"postgres://u:{pin}@db", inner]))

    state("hunter2-old")
    build(layers=[live("holder")], env=cluster.env).ok()
    assert "hunter2" not in lock(tmp_path, cluster.env).ok().out
    state("hunter2-new")
    for form in ("text", "markdown", "json"):
        done = lock(tmp_path, cluster.env, "--check", "-o", form).fails()
        assert "hunter2" not in done.out + done.err
        assert "hidden" in done.out


def test_two_contexts_never_share_a_value(build, cluster, tmp_path):
    context = cluster.cluster, {"token": cluster.tokens["reader"]}
    config = kubeconfig(tmp_path / "config", {"one": context, "two": context})
    one, two = ({"KUBECONFIG": config, "HELM_INLAY_CONTEXT": name} for name in ("one", "two"))
    cluster.apply(network("twice", networkID="first"))
    build(layers=[live("twice")], env=one).ok()
    lock(tmp_path, one).ok()
    kustomize(tmp_path, env=two).fails("lacks", "in the context 'two'")
    kustomize(tmp_path, env=cluster.env).fails("lacks", "in the context 'lab'")
    cluster.apply(network("twice", networkID="second"))
    lock(tmp_path, two).ok()
    assert [kustomize(tmp_path, env=env).values["id"] for env in (one, two)] == ["first", "second"]
    kustomize(tmp_path).fails("several contexts")


def test_the_lock_holds_no_secret(build, cluster, tmp_path):
    cluster.apply(secret("mixed", "host: public\npassword: hunter2\n"))
    source = {"object": {"kind": "Secret", "name": "mixed", "live": True}}
    revealed = {
        **source,
        "valuesExpr": "fromYaml(base64.decode(data['values.yaml'])).host",
        "targetPath": "host",
        "secret": "reveal",
    }
    build(layers=[revealed, {**source, "secret": "emit"}], env=cluster.env).ok()
    assert "never locked" in lock(tmp_path, cluster.env).ok().err
    assert [read["value"] for read in parse((tmp_path / LOCK).read_text())[0]["reads"]] == [
        "public"
    ]
    kustomize(tmp_path, env=cluster.env).fails("never locked")


def test_each_kustomization_that_reads_gets_its_own_lock(build, cluster, tmp_path):
    for name, resources in (("base", ["release.yaml"]), ("overlay", ["../base"])):
        listing = {"resources": resources, "transformers": ["inlay.yaml"]}
        write(
            tmp_path / name,
            {
                "kustomization.yaml": listing,
                "release.yaml": release(),
                "inlay.yaml": helm_values(layers=[live("main", target=name)]),
            },
        )
    lock(tmp_path / "overlay", cluster.env).ok()
    assert sorted(path.parent.name for path in tmp_path.rglob(LOCK)) == ["base", "overlay"]
    assert kustomize(tmp_path / "overlay").values == {"base": "net-0042", "overlay": "net-0042"}


def test_a_kpt_package_is_locked_without_being_rendered(cluster, tmp_path):
    for folder in (tmp_path, tmp_path / "sub"):
        pipeline = {"mutators": [{"exec": "helm-inlay", "configMap": {"name": "main"}}]}
        spec = helm_values(folder.name, LOCAL, layers=[live("${{ vars.name }}")])
        write(
            folder,
            {
                "Kptfile": manifest("kpt.dev/v1", "Kptfile", "p", None, pipeline=pipeline),
                "all.yaml": [release(folder.name), spec],
            },
        )
    lock(tmp_path, cluster.env).ok()
    assert "net-0042" not in (tmp_path / "all.yaml").read_text()
    run("kpt", "fn", "render", "--allow-exec", tmp_path).ok()
    assert "id: net-0042" in (tmp_path / "sub/all.yaml").read_text()
    lock(tmp_path, cluster.env, "--check").ok()


FORMAT_ONE = {
    **manifest("helm-inlay.dev/v1", "HelmValuesLock", "lock", None, LOCAL),
    "version": 1,
    "reads": [
        {
            "context": "lab",
            "from": "network.example.com/v1 NetworkProvider apps/main",
            "select": "/status/networkID",
            "value": "$$1",
            "verbatim": True,
        },
        {
            "context": "lab",
            "from": "network.example.com/v1 NetworkProvider apps/gone",
            "select": "/status/networkID",
            "absent": True,
        },
    ],
}


@pytest.mark.parametrize(
    ("change", "message"),
    [({}, ""), ({"version": 3}, "upgrade helm-inlay"), ({"reads": [{}]}, "damaged")],
)
def test_a_lock_of_format_one_works_as_an_item_and_any_other_is_refused(change, message, tmp_path):
    spec = helm_values(layers=[live("main"), live("gone", optional=True)])
    result = run(
        "helm-inlay", stdin=resource_list([release(), FORMAT_ONE | change], spec), cwd=tmp_path
    )
    assert result.fails(message) if message else result.values == {"id": "$$1"}


def fleet_that_reads(folder, cluster, name):
    """Each of two clusters applies `apps`, which gathers an app with a spec and one without.

    The spec names its context, so both get the same read.
    """
    cluster.apply(network(name, networkID="first"))
    files = {
        "apps/kustomization.yaml": {"resources": ["a", "b"]},
        "apps/a/kustomization.yaml": {"resources": ["r.yaml"], "transformers": ["inlay.yaml"]},
        "apps/a/r.yaml": release("a"),
        "apps/a/inlay.yaml": helm_values("a", layers=[live(name)], context="lab"),
        "apps/b/kustomization.yaml": {"resources": ["r.yaml"]},
        "apps/b/r.yaml": release("b"),
    }
    for site in ("lab", "prod"):
        source = "GitRepository", "flux-system"
        files[f"clusters/{site}/apps.yaml"] = flux.kustomization("apps", "./apps", source)
    commit(folder, files)
    return folder


@pytest.mark.parametrize("directory", [".", "clusters/lab", "apps", "apps/a"])
def test_a_lock_covers_a_cluster_or_the_repository(directory, cluster, tmp_path):
    name = f"covered-{len(directory)}"
    folder = fleet_that_reads(tmp_path, cluster, name)

    def lock_here(*flags):
        return run("helm-inlay", "lock", *flags, directory, cwd=folder, env=cluster.env)

    assert f"apps/a/{LOCK} is missing" in lock_here("--check").fails().out
    assert "covers" in lock_here().ok().err
    assert [str(path.relative_to(folder)) for path in folder.rglob(LOCK)] == [f"apps/a/{LOCK}"]
    assert lock_here("--check").ok().out == f"apps/a/{LOCK} is up to date\n"
    cluster.apply(network(name, networkID="second"))
    assert '"first" -> "second"' in lock_here("--check").fails().out


@pytest.mark.parametrize("has_spec", [True, False], ids=["a spec", "a short form"])
def test_a_lock_counts_from_whichever_directory_the_build_starts(has_spec, cluster, tmp_path):
    name = f"anywhere-{int(has_spec)}"
    folder = fleet_that_reads(tmp_path / "repository", cluster, name)
    if not has_spec:
        entry = {**NETWORK, "name": name, "sourcePath": "/status/networkID", "targetPath": "id"}
        files = {
            "a/r.yaml": release("a", valuesFromResource=[entry]),
            "a/kustomization.yaml": {"resources": ["r.yaml"]},
        }
        write(folder / "apps", files)
    # It is made while no cluster applies the directory.
    (folder / "clusters").rename(tmp_path / "clusters")
    lock(folder / "apps/a", cluster.env).ok()
    (folder / "clusters").mkdir()
    (tmp_path / "clusters/lab").rename(folder / "clusters/lab")
    write(folder, {"all/kustomization.yaml": {"resources": ["../apps"]}})
    if not has_spec:
        listing = {"resources": ["../apps"], "transformers": ["inlay.yaml"]}
        write(folder / "all", {"kustomization.yaml": listing, "inlay.yaml": helm_values()})
    cluster.apply(network(name, networkID="second"))

    def inlay(*arguments):
        return run("helm-inlay", *arguments, cwd=folder, env=cluster.env).ok()

    results = [inlay("build", place) for place in ("apps/a", "apps", "all")]
    results += [
        inlay("build", "--flux", "clusters/lab"),
        kustomize(folder / "all", env=cluster.env),
    ]
    assert [result.spec("a")["values"] for result in results] == [{"id": "first"}] * 5
    assert "id: first" in inlay("explain", ".", "a").out
    drifted = run("helm-inlay", "lock", "--check", cwd=folder, env=cluster.env).fails()
    assert drifted.out.startswith(f"apps/a/{LOCK} has drifted")


def test_a_read_is_dropped_only_if_no_cluster_can_need_it(cluster, tmp_path):
    folder = fleet_that_reads(tmp_path, cluster, "dropped")
    lock(folder, cluster.env).ok()
    write(folder, {"apps/a/inlay.yaml": helm_values("a", layers=[live("main")], context="lab")})

    def reads(*arguments):
        run("helm-inlay", "lock", *arguments, cwd=folder, env=cluster.env).ok()
        return [read["value"] for read in parse((folder / "apps/a" / LOCK).read_text())[0]["reads"]]

    assert reads("clusters/lab") == reads("--cluster", "clusters/lab") == ["first", "net-0042"]
    assert reads() == ["net-0042"]
