"""What `build --flux` says when it fails, and what it leaves behind."""

import os
import signal
import subprocess
import time

import pytest

from support.fleets import (
    LAB,
    Fleet,
    adding,
    app,
    cluster_files,
    git_source,
    owner,
    unsettled,
    variables,
    with_function,
)
from support.harness import config_map, ref, release, snapshot, to_yaml, write
from support.programs import need

ONE = to_yaml(config_map("one", {"a": "b"}))
LISTED = "resources:\n- one.yaml\n"
TARGET = "  target: {kind: ConfigMap, name: one}\n"
BOTH = ("clusters/b", LAB)
GOOD_PATCH = f"patches:\n- patch: '- {{op: add, path: /data/fine, value: x}}'\n{TARGET}"
# By name: the kustomization, other files, where the fault is, and how its cause starts.
FAULTS = {
    "bad-yaml": (LISTED, {"one.yaml": f"{ONE}  c: [\nd: 1\n"}, "one.yaml:", "bad YAML"),
    "bad-listing": ("resources:\n- one.yaml\n x: [", {}, "kustomization.yaml:3", "bad YAML"),
    "missing": (f"{LISTED}- gone.yaml\n", {}, "kustomization.yaml:3", "there is no file gone.yaml"),
    "typo": (LISTED, {"one.yaml": ONE.replace("kind", "knid")}, "one.yaml:1", "this document"),
    "no-match": (
        f"{LISTED}{GOOD_PATCH}- path: patch.yaml\n",
        {"patch.yaml": config_map("other", {"a": "c"})},
        "kustomization.yaml:6",
        "the patch of ConfigMap apps/other matches no object",
    ),
    "duplicate": (
        f"{LISTED}- two.yaml\n",
        {"two.yaml": f"{to_yaml(config_map('two', ''))}---\n{ONE}"},
        "two.yaml:9",
        "ConfigMap apps/one is in the build twice: also at apps/duplicate/one.yaml:1",
    ),
    "json-patch": (
        f"{LISTED}{GOOD_PATCH}- patch: '- {{op: remove, path: /data/gone}}'\n{TARGET}",
        {},
        "kustomization.yaml:6",
        "error in remove for path: '/data/gone'",
    ),
    "no-patch": (
        f"{LISTED}{GOOD_PATCH}- patch: 'spec: {{replicas: 2}}'\n{TARGET}",
        {},
        "kustomization.yaml:6",
        "this is neither",
    ),
    "merge": (
        f"{LISTED}configMapGenerator:\n- {{name: fine}}\n- {{name: absent, behavior: merge}}\n",
        {},
        "kustomization.yaml:5",
        "there is no ConfigMap absent to merge",
    ),
    "exists": (
        f"{LISTED}configMapGenerator:\n- {{name: fine}}\n- {{name: one, namespace: apps}}\n",
        {},
        "kustomization.yaml:5",
        "ConfigMap apps/one exists already",
    ),
    "no-source": (
        LISTED + "replacements:\n- source: {name: one}\n  targets: [{select: {name: x}}]\n"
        "- source: {kind: Secret, name: absent}\n  targets: [{select: {name: x}}]\n",
        {},
        "kustomization.yaml:6",
        "the replacement's source Secret absent matches no object",
    ),
    "in-a-base": (
        "resources:\n- base\n",
        {"base/kustomization.yaml": f"{LISTED}nameprefx: a\n", "base/one.yaml": ONE},
        "base/kustomization.yaml:3",
        'unknown field "nameprefx"',
    ),
}


def test_one_run_names_every_fault_with_its_kustomization_its_line_and_the_cause_first(tmp_path):
    files = cluster_files(*map(owner, FAULTS))
    for name, (listing, others, _, _) in FAULTS.items():
        own = {"kustomization.yaml": listing, "one.yaml": ONE, **others}
        files |= {f"apps/{name}/{file}": content for file, content in own.items()}
    fleet = Fleet(tmp_path).commit(files)
    said = fleet.build().fails().err
    lines = {line.split("/", 1)[1].split(":")[0]: line for line in said.splitlines()}
    assert lines.keys() == FAULTS.keys() and len(lines) == said.count("\n"), said
    for name, (_, _, where, cause) in FAULTS.items():
        start = f"helm-inlay: error: Kustomization flux-system/{name}: apps/{name}/{where}"
        assert lines[name].startswith(start), said
        assert lines[name].removeprefix(start).lstrip("0123456789: ").startswith(cause), said
        assert len(lines[name]) < 300 and "/helm-inlay-" not in lines[name], said
    assert not fleet.out.exists()


def test_faults_of_the_fleet_itself_come_in_the_same_run_and_once_for_all_clusters(tmp_path):
    hidden = {"substituteFrom": [ref("outside", "Secret")]}
    owners = [
        owner("gone"),
        owner("patched", "./apps/one", patches=[adding("/spec/a/b/c", 1)]),
        owner("list", postBuild=hidden),
    ]
    child = owner("needy", patches=[adding("/spec/timeout", "${T}")])
    fleet = Fleet(tmp_path).commit(
        cluster_files(directory="clusters/b"),
        cluster_files(),
        {f"{name}/kustomization.yaml": "resources: [sync.yaml, ../all.yaml]" for name in BOTH},
        {"clusters/all.yaml": owners, "apps/list/list.yaml": child},
        app("one"),
        with_function(app("needy"), "apps/needy"),
    )
    lines = fleet.build().fails().err.splitlines()
    start = "helm-inlay: error: clusters/b, clusters/lab: Kustomization flux-system/"
    assert [line.removeprefix(start).split(": ")[:2] for line in lines] == [
        ["gone", "clusters/all.yaml:8"],
        ["patched", "clusters/all.yaml:26"],
        ["needy", "apps/list/list.yaml:1"],
    ]


@pytest.mark.parametrize(
    ("item", "said"),
    [
        ({**owner("one"), "spec": {"sourceref": {}}}, "its sourceRef lacks a kind or a name"),
        ({**owner("one"), "spec": "text"}, "its sourceRef lacks a kind or a name"),
        (owner("one", patches="text"), "`patches` must be a list"),
        (owner("one", postBuild={"substituteFrom": "text"}), "`substituteFrom` must be a list"),
    ],
)
def test_a_kustomization_that_flux_would_refuse_is_an_error_and_not_skipped(item, said, tmp_path):
    fleet = Fleet(tmp_path).commit(cluster_files(item), app("one"))
    fleet.build().fails(f"Kustomization flux-system/one: {LAB}/apps.yaml:1: {said}")


def test_a_source_that_holds_only_a_directory_is_recognised(tmp_path):
    files = {**cluster_files(owner("one")), **app("one")}
    fleet = Fleet(tmp_path).commit({f"k8s/{name}": content for name, content in files.items()})
    fleet.build(f"k8s/{LAB}").fails("if the source holds only k8s, set HELM_INLAY_ROOT")
    fleet.build(f"k8s/{LAB}", env={"HELM_INLAY_ROOT": fleet.root / "k8s"}).ok()
    assert fleet.rendered() == ["apps/one", LAB]


def test_a_cluster_whose_own_variables_never_settle_is_refused(tmp_path):
    files = cluster_files(postBuild=variables(A="${A}x"))
    Fleet(tmp_path).commit(files).build().fails("changes each time", f"{LAB}/sync.yaml:")


def test_the_summary_counts_paths_and_releases(tmp_path):
    theirs = owner("theirs", source=("GitRepository", "other"))
    owners = [owner("one"), owner("part"), unsettled("left"), theirs]
    fleet = Fleet(tmp_path).commit(
        cluster_files(*owners, git_source("other", "https://example.com/other")),
        app("one"),
        app("left"),
        {"apps/part/it.yaml": release("part", valuesFrom=[ref("s", "Secret")])},
    )
    assert fleet.build().ok().err.splitlines()[-1] == (
        "helm-inlay: 3 paths rendered, 1 left to Flux, 1 not followed; "
        "1 release wholly inline, 1 partly"
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_build_ends_its_programs_and_leaves_nothing(stop, tmp_path):
    need("kustomize")
    fleet = Fleet(tmp_path).commit(cluster_files(owner("one")), app("one"))
    fleet.build().ok()
    before = snapshot(fleet.out)
    # This kustomize never ends, so the command cannot be waiting for it.
    script = f"#!/bin/sh\necho $$ > {tmp_path}/pid.new\nmv {tmp_path}/pid.new {tmp_path}/pid\n"
    write(tmp_path, {"bin/kustomize": f"{script}exec sleep 600\n"})
    (tmp_path / "bin/kustomize").chmod(0o755)
    (scratch := tmp_path / "scratch").mkdir()
    env = {**os.environ, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "TMPDIR": str(scratch)}
    with subprocess.Popen(
        ["helm-inlay", "build", "--flux", "-o", fleet.out],
        cwd=fleet.root,
        env=env,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        while not (tmp_path / "pid").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(stop)
        assert (process.wait(60), process.stderr.read()) == (130, b"")
    state = ["ps", "-o", "stat=", "-p", (tmp_path / "pid").read_text().strip()]
    assert subprocess.run(state, capture_output=True).stdout[:1] in (b"", b"Z", b"R")
    assert (list(scratch.iterdir()), snapshot(fleet.out)) == ([], before)
    assert {path.name for path in tmp_path.iterdir()} <= {
        *("bin", "out", "pid", "repository", "scratch")
    }
