"""What a checkout can make our commands run, read, print and write when they are given no flag."""

import json

import pytest

from support import flux, servers
from support.fixtures import live
from support.flux_sources import layer, source
from support.harness import (
    FUNCTION,
    LOCAL,
    commit,
    config_map,
    helm_values,
    manifest,
    ref,
    release,
    run,
    secret,
    snapshot,
    write,
)

MARKER = "hunter2"
COMMANDS = ["build", "explain", "diff", "lock"]
VIEWS = [
    ("explain",),
    ("explain", "-o", "json"),
    *(("diff", "-o", f) for f in ("text", "json", "markdown")),
]
LISTING = {"resources": ["release.yaml"], "transformers": ["inlay.yaml"]}
OWNER = flux.kustomization("app", "./app", ("GitRepository", "flux-system"))


def inlay(repository, *arguments, env=None):
    return run("helm-inlay", *arguments, cwd=repository, env=env)


def app(*layers, **fields):
    return {
        "app/kustomization.yaml": {**LISTING, **fields},
        "app/release.yaml": release(values={"own": 1}),
        "app/inlay.yaml": helm_values(layers=list(layers)),
    }


def code_of(command):
    return 2 if command == "diff" else 1


@pytest.fixture(params=["alone", "in a cluster"])
def repository(request, tmp_path):
    files = {"cluster/app.yaml": OWNER} if request.param == "in a cluster" else {}
    commit(tmp_path / "repository", {**files, **app(), ".gitignore": "*.env\nout\n"})
    return tmp_path / "repository"


def with_program(repository, field="transformers"):
    """A function that leaves a trace, and reads a file that no kustomization names."""
    trace = repository.parent / "ran"
    other = manifest(
        "example.com/v1",
        "Other",
        "other",
        None,
        dict.fromkeys(FUNCTION, "exec: {path: ./other.sh}"),
    )
    script = f"#!/bin/sh\ncat ../note.txt > {trace}\ncat\n"
    listed = {field: ["other.yaml", *LISTING.get(field, ())]}
    write(
        repository,
        {**app(**listed), "app/other.yaml": other, "app/other.sh": script, "note.txt": "x"},
    )
    (repository / "app/other.sh").chmod(0o755)
    return trace


@pytest.mark.parametrize("command", COMMANDS)
def test_another_function_runs_only_with_the_flag(command, repository):
    trace = with_program(repository)
    inlay(repository, command, "app").fails(
        "./other.sh", "app/other.yaml:1", "--allow-exec", code=code_of(command)
    )
    assert not trace.exists()
    inlay(repository, command, "app", "--allow-exec").ok()
    assert trace.read_text() == "x"


@pytest.mark.parametrize("field", ["generators", "validators"])
def test_no_other_function_is_skipped_in_silence(field, repository):
    trace = with_program(repository, field)
    inlay(repository, "build", "app").fails("./other.sh")
    assert not trace.exists()


def test_a_function_of_the_old_revision_does_not_run_either(repository):
    trace = with_program(repository)
    commit(repository)
    write(repository, app())
    inlay(repository, "diff", "app").fails("at HEAD", "./other.sh", code=2)
    assert not trace.exists()


def test_a_spec_never_runs_the_program_that_it_names(repository):
    trace = with_program(repository)
    spec = helm_values(
        annotations=dict.fromkeys(FUNCTION, "exec: {path: ./other.sh}"),
        layers=[{"values": {"a": 1}}],
    )
    write(repository, {**app(), "app/inlay.yaml": spec})
    assert inlay(repository, "build", "app").values == {"a": 1, "own": 1}
    assert not trace.exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_kptfile_runs_no_other_function(command, tmp_path):
    pipeline = {"mutators": [{"exec": f"touch {tmp_path}/ran"}]}
    commit(
        tmp_path / "package",
        {
            "Kptfile": manifest("kpt.dev/v1", "Kptfile", "p", None, pipeline=pipeline),
            "r.yaml": release(),
        },
    )
    write(tmp_path / "package", {"r.yaml": release(values={"a": 2})})
    inlay(tmp_path / "package", command, ".").fails("touch", "--allow-exec", code=code_of(command))
    assert not (tmp_path / "ran").exists()


def test_a_function_of_a_remote_base_is_neither_run_nor_skipped(tmp_path):
    base = tmp_path / "base"
    commit(base, app())
    trace = with_program(base)
    commit(base)
    files = {"kustomization.yaml": {"resources": [f"{base.as_uri()}//app?ref=main"]}}
    commit(tmp_path / "repository", files)
    inlay(tmp_path / "repository", "build", ".").fails("remote base", "--allow-exec")
    assert "remote base" in inlay(tmp_path / "repository", "explain").fails().err
    assert not trace.exists()


def generator(name, field="files"):
    return {"configMapGenerator": [{"name": "v", "namespace": "apps", field: [name]}]}


@pytest.mark.parametrize(
    "fields",
    [
        generator("values.yaml=link.yaml"),
        generator("values.yaml=folder/outside.yaml"),
        generator("values.yaml=../../outside.yaml"),
        generator("values.yaml=@/outside.yaml"),
        generator("values.yaml=@/outside.yaml", "FILES"),
        generator("values.yaml=../.git/config"),
        {
            "generators": [
                json.dumps(
                    manifest(
                        "builtin", "ConfigMapGenerator", "v", files=["values.yaml=@/outside.yaml"]
                    )
                )
            ]
        },
    ],
)
def test_kustomize_reads_nothing_outside_the_root(fields, repository):
    write(repository.parent, {"outside.yaml": f"a: {MARKER}"})
    (repository / "app/link.yaml").symlink_to(repository.parent / "outside.yaml")
    (repository / "app/folder").symlink_to(repository.parent)
    fields = json.loads(json.dumps(fields).replace("@", str(repository.parent)))
    write(repository, {**app(**fields), "app/release.yaml": release(valuesFrom=[ref("v")])})
    for command in ("build", "explain", "diff"):
        result = inlay(repository, command, "app").fails(
            "app/kustomization.yaml:", code=code_of(command)
        )
        assert MARKER not in result.out + result.err


def test_a_link_inside_the_root_is_followed_for_a_directory_alone(tmp_path):
    files = {
        **app(**generator("values.yaml=link.yaml")),
        "app/release.yaml": release(valuesFrom=[ref("v")]),
    }
    commit(tmp_path, {**files, "shared.yaml": "a: 1"})
    (tmp_path / "app/link.yaml").symlink_to("../shared.yaml")
    assert inlay(tmp_path, "build", "app").values == {"a": 1}


def assert_never_shown(repository, env=None):
    for command, *flags in VIEWS:
        result = inlay(repository, command, "app", *flags, env=env)
        assert "Traceback" not in result.err and "internal error" not in result.err
        assert MARKER not in result.out + result.err, result.out
    return result


def requests_for(cluster, name):
    return [path for _, path in cluster.requests() if path.partition("?")[0].endswith(f"/{name}")]


REVEAL = {"valuesKey": "k", "targetPath": "stolen", "secret": "reveal"}


@pytest.mark.parametrize("is_old", [False, True])
def test_a_revealed_secret_of_the_cluster_is_not_even_asked_for(
    is_old, repository, cluster, tmp_path
):
    name = tmp_path.name.lower().replace("_", "-")
    cluster.apply(secret(name, {"k": MARKER}))
    asked = requests_for(cluster, name)
    write(repository, app({"object": {"kind": "Secret", "name": name, "live": True}, **REVEAL}))
    if is_old:
        commit(repository)
    result = assert_never_shown(repository, cluster.env)
    assert result.code == (not is_old) and ("(not read)" in result.out) != is_old
    assert requests_for(cluster, name) == asked
    assert MARKER in inlay(repository, "explain", "app", "--allow-reads", env=cluster.env).ok().out


def test_a_secret_cannot_be_spelled_into_a_name_or_an_error(repository, cluster):
    cluster.apply(secret("spelled", {"k": MARKER}))
    objects = {"s": {"kind": "Secret", "name": "spelled", "live": True}}
    file = "${{ string(base64.decode(objects.s.data.k)) }}"
    write(
        repository,
        {
            "app/inlay.yaml": helm_values(
                objects=objects, layers=[{"file": file, "secret": "reveal"}]
            )
        },
    )
    assert_never_shown(repository, cluster.env)


def test_diff_makes_only_the_live_reads_that_both_revisions_make(repository, cluster):
    cluster.apply(config_map("private", {"k": MARKER}))
    commit(repository, app(live("main")))
    stolen = {
        "object": {"kind": "ConfigMap", "name": "private", "live": True},
        "valuesKey": "k",
        "targetPath": "stolen",
    }
    write(repository, app(live("main", target="moved"), stolen))
    asked = requests_for(cluster, "private")
    shown = inlay(repository, "diff", "app", env=cluster.env).fails().out
    commit(repository)  # now it is the old revision that asks
    assert "+ moved: net-0042" in shown and "+ stolen: (not read)" in shown
    write(repository, app(live("main")))
    assert MARKER not in inlay(repository, "diff", "app", env=cluster.env).fails().out
    assert requests_for(cluster, "private") == asked
    assert MARKER in inlay(repository, "diff", "app", "--allow-reads", env=cluster.env).fails().out


def test_diff_fetches_no_source_that_the_change_brings(repository, tmp_path):
    commit(tmp_path / "served/private", {"values.yaml": f"a: {MARKER}"})
    with servers.git_daemon(tmp_path / "served") as url:
        theirs = source("GitRepository", url=f"{url}/private", ref={"branch": "main"})
        write(repository, {**app(layer(theirs, "*.yaml")), "app/release.yaml": [release(), theirs]})
        env = {"HELM_INLAY_CACHE": tmp_path / "cache"}
        assert MARKER not in inlay(repository, "diff", "app", env=env).fails().out
        assert not (tmp_path / "cache").exists()
        assert MARKER in inlay(repository, "diff", "app", "--allow-reads", env=env).fails().out


def test_no_view_sends_credentials_to_a_buckets_endpoint(repository):
    (port,) = servers.free_ports(1)
    bucket = source("Bucket", endpoint=f"127.0.0.1:{port}", bucketName="b", insecure=True)
    write(repository, {**app(layer(bucket)), "app/release.yaml": [release(), bucket]})
    assert "would be sent your AWS credentials" in inlay(repository, "explain", "app").ok().out


@pytest.mark.parametrize(
    "files",
    [
        app({"file": "/local.env", "format": "text", "targetPath": "stolen"}),
        app({"file": "/*.env", "valuesExpr": "self"}),
        {
            **app(**generator("values.yaml=../local.env")),
            "app/release.yaml": release(valuesFrom=[ref("v")]),
        },
    ],
)
def test_no_view_reads_a_file_that_git_ignores(files, repository):
    write(repository, {**files, "local.env": f"a: {MARKER}"})
    assert_never_shown(repository)


def test_an_ignored_directory_that_is_named_is_read(repository):
    write(repository / "out", {**app({"file": "v.yaml"}), "app/v.yaml": "a: 1"})
    assert "out/app/v.yaml:1" in inlay(repository, "explain", "out/app").ok().out


def test_the_old_revisions_files_are_read_under_a_named_root(repository):
    commit(repository, {**app({"file": "v.yaml"}), "app/v.yaml": "a: 1"})
    write(repository, {"app/v.yaml": "a: 2"})
    assert (
        "~ a: 1 -> 2"
        in inlay(repository, "diff", "app", env={"HELM_INLAY_ROOT": repository}).fails().out
    )


EMIT = {"valuesKey": "k", "targetPath": "password", "secret": "emit"}


def build_to_disk(repository, *flags, env=None):
    what = ["--flux", "cluster"] if (repository / "cluster").exists() else ["app"]
    return inlay(repository, "build", *what, "-o", "out", *flags, env=env)


@pytest.mark.parametrize(
    ("made", "flags"),
    [
        ({"object": {"kind": "Secret", "name": "emitted", "live": True}, **EMIT}, []),
        ({"file": "/local.env", "secret": "emit"}, []),
        ({"valuesExpr": "{'a': vars.password}", "secret": "emit"}, ["--var", f"password={MARKER}"]),
    ],
)
def test_a_secret_that_is_not_in_git_is_not_written_to_disk(made, flags, repository, cluster):
    cluster.apply(secret("emitted", {"k": MARKER}))
    write(repository, {**app(made), "local.env": f"a: {MARKER}"})
    result = build_to_disk(repository, *flags, env=cluster.env).fails("apps/app", "--plain-secrets")
    assert not (repository / "out").exists() and MARKER not in result.err
    assert "Secret" in inlay(repository, "build", "app", *flags, env=cluster.env).kinds
    build_to_disk(repository, *flags, "--plain-secrets", env=cluster.env).ok()
    assert "kind: Secret" in str(snapshot(repository / "out"))


def test_a_secret_that_git_has_in_the_clear_may_be_written(repository):
    write(
        repository,
        {
            **app({"object": {"kind": "Secret", "name": "s"}, **EMIT}),
            "app/release.yaml": [release(), secret("s", {"k": "x"}, annotations=LOCAL)],
        },
    )
    build_to_disk(repository).ok()
    assert "app-inlay" in str(snapshot(repository / "out"))


def test_a_secret_generated_from_an_ignored_file_is_not_written_to_disk(repository):
    write(
        repository,
        {**app(secretGenerator=[{"name": "s", "envs": ["s.env"]}]), "app/s.env": f"A={MARKER}"},
    )
    build_to_disk(repository).fails("s.env", "Git ignores")
    assert not (repository / "out").exists()


@pytest.mark.parametrize(
    "kustomization",
    [{}, {"kustomization.yaml": {"resources": ["release.yaml", "apps_app.inlay-secret.yaml"]}}],
)
def test_a_kpt_packages_emitted_secret_is_not_written_to_disk(kustomization, tmp_path):
    pipeline = {"mutators": [{"exec": "helm-inlay"}]}
    files = {
        "Kptfile": manifest("kpt.dev/v1", "Kptfile", "p", None, pipeline=pipeline),
        "release.yaml": release(),
        "inlay.yaml": helm_values(annotations=LOCAL, layers=[{"file": "s.env", "secret": "emit"}]),
        ".gitignore": "*.env\n",
        ".krmignore": "kustomization.yaml\n",
        "s.env": f"a: {MARKER}",
    }
    commit(tmp_path / "package", {**files, **kustomization})
    result = inlay(tmp_path / "package", "build", ".", "-o", tmp_path / "out")
    assert result.fails("--plain-secrets") and not (tmp_path / "out").exists()
