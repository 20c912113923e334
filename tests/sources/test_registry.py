"""Logins and image indexes: we must read what `flux pull artifact` does."""

import base64
import json
import os
from urllib.parse import parse_qs

import pytest
import urllib3

from support import servers
from support.flux_sources import push, source
from support.harness import parse, run, write
from support.proxy import faulty

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
INDEX = "application/vnd.oci.image.index.v1+json"
RIGHT, WRONG = (base64.b64encode(text).decode() for text in (b"tester:open-sesame", b"tester:no"))


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    """Its host, and the digest of each tag of `values`."""
    folder = tmp_path_factory.mktemp("registry")
    with servers.registry(folder) as host:
        tags = ("latest", "other")
        yield (
            host,
            {t: push(host, f"values:{t}", folder / t, {"values.yaml": f"at: {t}"}) for t in tags},
        )


@pytest.fixture
def both(fetch, tmp_path):
    """The values that Flux pulls, or None if it fails, once we have done the same."""

    def call(host, tag="latest", env=None):
        (tmp_path / "pulled").mkdir(exist_ok=True)
        url = f"oci://{host}/values"
        flux = run("flux", "pull", "artifact", f"{url}:{tag}", "-o", tmp_path / "pulled", env=env)
        ours = fetch(source("OCIRepository", url=url, ref={"tag": tag}), env=env, optional=True)
        if flux.code:
            ours.fails("cannot fetch")
            return None
        assert [ours.values] == parse((tmp_path / "pulled/values.yaml").read_text())
        return ours.values

    return call


@pytest.fixture
def guarded(registry):
    """The registry's host behind a token service, which wants a password or a refresh token."""

    def gate(handler):
        given = handler.headers["Authorization"]
        if handler.command == "POST":
            form = parse_qs(handler.rfile.read(int(handler.headers["Content-Length"])).decode())
            is_right = (form["grant_type"], form["refresh_token"]) == (["refresh_token"], ["fresh"])
            return handler.answer(200 if is_right else 401, b'{"access_token": "granted"}')
        if handler.path.startswith("/token"):
            return handler.answer(
                200 if given == f"Basic {RIGHT}" else 401, b'{"token": "granted"}'
            )
        realm = f'Bearer realm="http://{handler.headers["Host"]}/token",service="test"'
        return given != "Bearer granted" and handler.answer(
            401, headers={"Www-Authenticate": realm}
        )

    def upstream(path):
        return urllib3.request("GET", f"http://{registry[0]}{path}", headers={"Accept": MANIFEST})

    with faulty(upstream, gate) as url:
        yield url.removeprefix("http://")


@pytest.mark.parametrize(
    ("named", "home", "passes"),
    [(RIGHT, WRONG, True), (WRONG, RIGHT, False), (None, RIGHT, False)],
)
def test_docker_config_replaces_the_home_file(named, home, passes, both, guarded, tmp_path):
    for folder, login in (("named", named), ("home/.docker", home)):
        auths = {guarded: {"auth": login}} if login else {}
        write(tmp_path / folder, {"config.json": json.dumps({"auths": auths})})
    env = {"HOME": tmp_path / "home", "DOCKER_CONFIG": tmp_path / "named"}
    assert bool(both(guarded, env=env)) == passes


@pytest.mark.parametrize(
    "config",
    [
        {"auths": {"HOST": {"identitytoken": "fresh"}}},
        {"auths": {"HOST": {"auth": WRONG, "identitytoken": "fresh"}}},
        {"auths": {"HOST": {"registrytoken": "granted"}}},
        {"auths": {"https://HOST/v2/": {"username": "tester", "password": "open-sesame"}}},
        {"credHelpers": {"HOST": "test"}},
        {"credsStore": "test", "auths": {"HOST": {}}},
    ],
)
def test_each_form_of_login_is_used(config, both, guarded, tmp_path):
    helper = """#!/bin/sh\nread host\necho '{"Username": "<token>", "Secret": "fresh"}'\n"""
    files = {"config.json": json.dumps(config).replace("HOST", guarded)}
    write(tmp_path, {**files, "docker-credential-test": helper})
    (tmp_path / "docker-credential-test").chmod(0o755)
    env = {"DOCKER_CONFIG": tmp_path, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert both(guarded, env=env) == {"at": "latest"}


@pytest.mark.parametrize(
    ("architectures", "wanted"),
    [(("arm64", "amd64"), "other"), ((None, "amd64"), "latest"), (("arm64", "s390x"), None)],
)
def test_an_image_index_gives_the_image_that_flux_takes(architectures, wanted, both, registry):
    host, digests = registry
    manifests = f"http://{host}/v2/values/manifests"
    images = []
    for architecture, digest in zip(architectures, digests.values(), strict=True):
        size = len(
            urllib3.request("GET", f"{manifests}/{digest}", headers={"Accept": MANIFEST}).data
        )
        platform = {"platform": {"os": "linux", "architecture": architecture}}
        images.append(
            {
                "mediaType": MANIFEST,
                "digest": digest,
                "size": size,
                **(platform if architecture else {}),
            }
        )
    index = json.dumps({"schemaVersion": 2, "mediaType": INDEX, "manifests": images})
    put = urllib3.request("PUT", f"{manifests}/index", body=index, headers={"Content-Type": INDEX})
    assert put.status == 201
    assert both(host, "index") == (wanted and {"at": wanted})


def test_every_page_of_tags_counts(fetch, registry):
    def pages(handler):
        if "tags/list" not in handler.path:
            return False
        if "last=" in handler.path:
            return handler.answer(200, b'{"tags": ["2.0.0", "3.0.0_x"]}')
        link = {"Link": '</v2/values/tags/list?last=1.0.0>; rel="next"'}
        return handler.answer(200, b'{"tags": ["1.0.0"]}', link)

    def upstream(path):
        url = f"http://{registry[0]}{path.replace('2.0.0', 'other')}"
        return urllib3.request("GET", url, headers={"Accept": MANIFEST})

    with faulty(upstream, pages) as url:
        of = source(
            "OCIRepository", url=url.replace("http", "oci") + "/values", ref={"semver": "*"}
        )
        assert fetch(of).values == {"at": "other"}
