"""Files from Git repositories, OCI artifacts and buckets, on real servers."""

import base64
import hashlib
import io
import json
import os
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import urllib3

from support import servers
from support.flux_sources import layer, push, source
from support.harness import (
    commit,
    git,
    helm_values,
    kustomize,
    release,
    resource_list,
    run,
    write,
)
from support.proxy import faulty


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A served repository's URL, and its first commit."""
    folder = tmp_path_factory.mktemp("git")
    work = folder / "platform"
    first = commit(work, {"values.yaml": "at: first"})
    for tag in ("v1.0.0", "v1.10.0", "v1.9.0", "v2.0.0-rc.1"):
        commit(work, {"values.yaml": f"at: {tag}"})
        git(work, "tag", "-a", "-m", tag, tag)
    git(work, "update-ref", "refs/pull/1/head", commit(work, {"values.yaml": "at: pull"}))
    commit(work, {"values.yaml": "at: master"})
    git(work, "branch", "master")
    os.symlink(write(folder, {"outside.yaml": "at: outside"}) / "outside.yaml", work / "out.yaml")
    os.symlink("values.yaml", work / "in.yaml")
    commit(
        work,
        {
            "values.yaml": "at: main",
            "more/a.yaml": "a: 1",
            "more/b.yaml": "b: 1",
            "text": "$Id$\n",
            ".gitattributes": "text ident eol=crlf\n",
        },
    )
    with servers.git_daemon(folder) as url:
        yield f"{url}/platform", first


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with servers.registry(tmp_path_factory.mktemp("registry")) as host:
        yield host


@pytest.mark.parametrize(
    ("ref", "wanted"),
    [
        ({}, "master"),
        ({"branch": "main"}, "main"),
        ({"tag": "v1.0.0", "branch": "main"}, "v1.0.0"),
        ({"semver": ">=1.0.0", "branch": "main"}, "v1.10.0"),
        ({"semver": ">=1.0.0", "tag": "v1.0.0"}, "v1.0.0"),
        ({"semver": ">=1.0.0-0"}, "v2.0.0-rc.1"),
        ({"name": "refs/pull/1/head", "semver": "*"}, "pull"),
    ],
)
def test_a_git_ref_is_honoured_in_fluxs_order(ref, wanted, fetch, repository):
    assert fetch(source("GitRepository", url=repository[0], ref=ref)).values == {"at": wanted}


def test_a_commit_is_fetched_once_even_by_parallel_builds(repository, tmp_path):
    url, first = repository

    def build(address):
        of = source("GitRepository", url=address, ref={"commit": first})
        text = resource_list([release(), of], helm_values(layers=[layer(of)]))
        return run("helm-inlay", stdin=text, env={"HELM_INLAY_CACHE": tmp_path}).values

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(build, [url] * 4)) == [{"at": "first"}] * 4
    assert len(list(tmp_path.glob("*/"))) == 1
    assert build(f"git://127.0.0.1:{servers.free_ports(1)[0]}/gone") == {"at": "first"}


def test_paths_globs_and_links_stay_inside_the_source(fetch, repository):
    of = source("GitRepository", url=repository[0], ref={"branch": "main"})
    assert fetch(of, "more/*.yaml").values == {"a": 1, "b": 1}
    assert fetch(of, "/in.yaml").values == {"at": "main"}
    assert fetch(of, "text", format="text", targetPath="t").values == {"t": "$Id$\n"}
    assert fetch(of, "gone.yaml", optional=True).values == {}
    for path in ("out.yaml", "../x.yaml"):
        fetch(of, path, optional=True).fails("leads outside GitRepository apps/source")


def test_optional_hides_no_failure_of_the_source_and_no_password_is_shown(fetch, repository, inlay):
    fetch(source("GitRepository", url=repository[0], ref={"branch": "gone"}), optional=True).fails(
        "refs/heads/gone"
    )
    for url in ("--upload-pack=false", "ext::false"):
        fetch(source("GitRepository", url=url), optional=True).fails("must start with")
    inlay(layers=[layer(source("GitRepository"), optional=True)]).fails("not in the package")
    with faulty(None, lambda handler: handler.hang()) as url:
        of = source("GitRepository", url=url.replace("//", "//user:hunter2@"))
        result = fetch(of, optional=True, env={"HELM_INLAY_TIMEOUT": 0.5}).fails("timed out")
        assert "hunter2" not in result.err
        of = source("OCIRepository", url=url.replace("http", "oci") + "/values")
        fetch(of, optional=True, env={"HELM_INLAY_TIMEOUT": 0.5}).fails(
            "cannot fetch OCIRepository"
        )


def test_a_live_source_is_read_from_the_cluster(inlay, cluster, tmp_path, repository):
    # The CRD allows only http and ssh, so Git's own rewriting leads to the served repository.
    of = source("GitRepository", "live", url="ssh://git@127.0.0.1/platform", ref={"branch": "main"})
    cluster.apply(of)
    rewrite = {
        "GIT_CONFIG_COUNT": 1,
        "GIT_CONFIG_KEY_0": f"url.{repository[0]}.insteadOf",
        "GIT_CONFIG_VALUE_0": of["spec"]["url"],
    }
    reference = {**layer(of), "sourceRef": {**layer(of)["sourceRef"], "live": True}}
    assert inlay(
        layers=[reference], env={**cluster.env, **rewrite, "HELM_INLAY_CACHE": tmp_path}
    ).values == {"at": "main"}


def test_an_artifact_is_found_by_tag_semver_and_digest(fetch, registry, tmp_path):
    digests = {
        tag: push(registry, f"values:{tag}", tmp_path / tag, {"values.yaml": f"at: v{tag}"})
        for tag in ("latest", "1.2.0", "1.10.0")
    }
    refs = [
        {},
        {"tag": "1.2.0"},
        {"semver": "1.x"},
        {"semver": "1.x", "semverFilter": r"\.2\."},
        {"digest": digests["1.2.0"], "tag": "latest"},
    ]
    got = [
        fetch(
            source("OCIRepository", url=f"oci://{registry}/values", insecure=True, ref=ref)
        ).values["at"]
        for ref in refs
    ]
    assert got == ["vlatest", "v1.2.0", "v1.10.0", "v1.2.0", "v1.2.0"]
    fetch(
        source("OCIRepository", url=f"oci://{registry}/values", ref={"tag": "gone"}), optional=True
    ).fails("HTTP 404")


def test_a_registry_is_asked_with_the_users_docker_credentials(fetch, tmp_path):
    with servers.registry(tmp_path, servers.passwords(tmp_path)) as host:
        push(
            host,
            "private:latest",
            tmp_path / "files",
            {"values.yaml": "a: 1"},
            "--creds",
            "tester:open-sesame",
        )
        of = source("OCIRepository", url=f"oci://{host}/private", insecure=True)
        fetch(of, optional=True).fails("HTTP 401", "docker login")
        write(
            tmp_path,
            {
                "docker/config.json": json.dumps(
                    {"auths": {host: {"auth": base64.b64encode(b"tester:open-sesame").decode()}}}
                )
            },
        )
        assert fetch(of, env={"DOCKER_CONFIG": tmp_path / "docker"}).values == {"a": 1}


def test_a_registry_that_hands_out_tokens_is_asked_for_one(fetch, registry, tmp_path):
    push(registry, "public:latest", tmp_path / "files", {"values.yaml": "a: 1"})

    def challenge(handler):
        if handler.path.startswith("/token"):
            return handler.answer(200, b'{"token": "granted"}')
        realm = f'Bearer realm="http://{handler.headers["Host"]}/token",service="test"'
        return handler.headers["Authorization"] != "Bearer granted" and handler.answer(
            401, headers={"Www-Authenticate": realm}
        )

    def upstream(path):
        accept = "application/vnd.oci.image.manifest.v1+json"
        return urllib3.request("GET", f"http://{registry}{path}", headers={"Accept": accept})

    with faulty(upstream, challenge) as url:
        assert fetch(
            source("OCIRepository", url=url.replace("http", "oci") + "/public", insecure=True)
        ).values == {"a": 1}


@pytest.mark.parametrize(
    ("name", "link", "message"),
    [
        ("../escaped.yaml", "", "leads outside"),
        ("values.yaml", "../../../outside.yaml", "no file values.yaml"),
    ],
)
def test_an_archive_cannot_reach_outside_itself(name, link, message, fetch, tmp_path):
    member, blob = tarfile.TarInfo(name), io.BytesIO()
    member.type, member.linkname = tarfile.SYMTYPE if link else tarfile.REGTYPE, link
    with tarfile.open(fileobj=blob, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO())
    listing = json.dumps(
        {"layers": [{"digest": "sha256:" + hashlib.sha256(blob.getvalue()).hexdigest()}]}
    ).encode()
    write(tmp_path, {"outside.yaml": "a: 1"})
    with faulty(
        None, lambda h: h.answer(200, listing if "manifests" in h.path else blob.getvalue())
    ) as url:
        fetch(
            source("OCIRepository", url=url.replace("http", "oci") + "/bad", insecure=True)
        ).fails(message)
    assert not list(tmp_path.rglob("escaped.yaml"))


def test_four_sources_merge_in_order_and_build_the_same_from_the_lock_with_every_server_gone(
    tmp_path, tmp_path_factory
):
    env = {**servers.S3_ENV, "HELM_INLAY_CACHE": tmp_path / "cache"}
    with ExitStack() as stack:
        commit(
            tmp_path / "git/platform",
            {"values.yaml": "{a: platform, b: platform, c: platform, d: platform}"},
        )
        commit(
            tmp_path / "git/tenant",
            {"t/values.yaml": 'b: tenant\nc: tenant\nd: tenant\nid: "${V}"\n'},
        )
        url = stack.enter_context(servers.git_daemon(tmp_path / "git"))
        host = stack.enter_context(servers.registry(tmp_path_factory.mktemp("registry")))
        push(host, "values:latest", tmp_path / "artifact", {"values.yaml": "{c: oci, d: oci}"})
        endpoint, client = stack.enter_context(servers.s3(tmp_path_factory.mktemp("s3")))
        client.put_object(Bucket="values", Key="env/values.yaml", Body=b"d: bucket")
        for key, text in {
            ".sourceignore": "x.yaml",
            "env/x.yaml": "e: 1",
            "env/y.yaml": "e: 1",
        }.items():
            client.put_object(Bucket="values", Key=key, Body=text.encode())
        sources = [
            *(
                source("GitRepository", name, url=f"{url}/{name}", ref={"branch": "main"})
                for name in ("platform", "tenant")
            ),
            source("OCIRepository", url=f"oci://{host}/values", insecure=True),
            source(
                "Bucket", endpoint=endpoint, bucketName="values", insecure=True, ignore="y.yaml"
            ),
        ]
        files = ["values.yaml", "t/*.yaml", "values.yaml", "env/*.yaml"]
        layers = [*map(layer, sources, files), layer(sources[0], "gone.yaml", optional=True)]
        listing = {"resources": ["all.yaml"], "transformers": ["inlay.yaml"]}
        app = write(
            tmp_path / "app",
            {
                "kustomization.yaml": listing,
                "all.yaml": [release(), *sources],
                "inlay.yaml": helm_values(layers=layers),
            },
        )
        kustomize(app, env={**env, "AWS_SECRET_ACCESS_KEY": "wrong"}).fails(
            "cannot fetch Bucket", "AWS credentials"
        )
        online = kustomize(app, env=env)
        assert online.values == {"a": "platform", "b": "tenant", "c": "oci", "d": "bucket"}
        run("helm-inlay", "lock", app, env=env).ok()
        commit(tmp_path / "git/platform", {"unrelated.yaml": "a: 1"})
        run("helm-inlay", "lock", "--check", app, env=env).ok()
        client.put_object(Bucket="values", Key="env/values.yaml", Body=b"d: moved")
        assert (
            '"d: bucket" -> "d: moved"'
            in run("helm-inlay", "lock", "--check", app, env=env).fails().out
        )
    assert kustomize(app, env={"HELM_INLAY_CACHE": tmp_path / "empty"}).ok().out == online.out


def test_a_missing_client_says_what_to_install(tmp_path):
    of = source("Bucket", endpoint="127.0.0.1:1", bucketName="values")
    without = "import sys; sys.modules['botocore'] = None; import helm_inlay.__main__"
    run(
        sys.executable,
        "-c",
        without,
        stdin=resource_list([release(), of], helm_values(layers=[layer(of)])),
    ).fails("'.[bucket]'")
