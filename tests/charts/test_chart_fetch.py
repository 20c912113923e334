"""Charts from repositories, registries and sources. The real helm makes them, and picks too."""

import json
import shutil
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from helm_inlay.charts.fetch.fetcher import Fetcher
from helm_inlay.charts.fetch.repository_index import RepositoryIndex
from helm_inlay.model.errors import InlayError
from support import servers
from support.chart_servers import SOURCES, chart, chart_registry, chart_repository, site
from support.harness import commit, manifest, parse, run, snapshot, write
from support.proxy import faulty

CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
VERSIONS = ["1.0.0", "1.9.0", "1.10.0", "v1.11.0", "2.0.0+build.1", "2.1.0-rc.1"]
RANGES = ["", "1.0.0", "1.x", "~1.9", ">=2.0.0-0", "2.0.0+build.1", "v1.11.0"]
LOGIN = "Basic dGVzdGVyOm9wZW4tc2VzYW1l"  # tester:open-sesame


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    for name in ("HELM_INLAY_CACHE", "HELM_CONFIG_HOME", "HELM_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))


@pytest.fixture(scope="module")
def charts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("charts")
    files = {"values.yaml": "a: 1\n", "templates/t.yaml": "kind: Thing\n", "logo.png": "x"}
    return [chart(folder / version, "app", version, files) for version in VERSIONS]


@pytest.fixture(scope="module")
def repository(charts, tmp_path_factory):
    with chart_repository(tmp_path_factory.mktemp("site"), *charts) as served:
        yield served


@pytest.fixture(scope="module")
def registry(charts, tmp_path_factory):
    with chart_registry(tmp_path_factory.mktemp("registry")) as served:
        served.digests = dict(zip(VERSIONS, served.add(*charts), strict=True))
        yield served


def version_in(folder):
    return parse((folder / "Chart.yaml").read_text())[0]["version"]


def failure(call, *arguments):
    with pytest.raises(InlayError) as caught:
        call(*arguments)
    return str(caught.value)


@pytest.mark.parametrize("wanted", RANGES)
def test_a_repository_gives_what_helm_pulls(wanted, repository, tmp_path):
    run(
        "helm",
        "pull",
        "app",
        "--repo",
        repository.url,
        "--version",
        wanted,
        "--untar",
        cwd=tmp_path,
    ).ok()
    folder = Fetcher(False).from_repository(repository.helm_repository(), "app", wanted)
    assert snapshot(folder) == snapshot(tmp_path / "app")


@pytest.mark.parametrize("wanted", RANGES)
def test_a_registry_gives_what_helm_pulls(wanted, registry, tmp_path):
    flags = ["--version", wanted, "--untar", "--plain-http"]
    run("helm", "pull", f"{registry.url}/app", *flags, cwd=tmp_path).ok()
    folder = Fetcher(False).from_repository(registry.helm_repository(), "app", wanted)
    assert snapshot(folder) == snapshot(tmp_path / "app")
    assert Fetcher(True).dependency(registry.url + "/", "app", wanted) == folder


def test_an_oci_repository_gives_its_chart_even_with_verify(registry):
    def fetched(ref, **spec):
        source = registry.oci_repository("app", ref=ref, verify={"provider": "cosign"}, **spec)
        folder = Fetcher(False).from_oci(source)
        assert Fetcher(True).from_oci(source) == folder
        return folder

    copy = {"mediaType": CHART_LAYER, "operation": "copy"}
    assert version_in(fetched({"tag": "2.0.0+build.1"})) == "2.0.0+build.1"
    assert version_in(fetched({"digest": registry.digests["1.9.0"], "tag": "1.0.0"})) == "1.9.0"
    assert version_in(fetched({"semver": "*"})) == "v1.11.0"
    assert version_in(fetched({"semver": "*"}, layerSelector=copy)) == "2.0.0+build.1"
    # Flux applies its ignore list to a layer that it extracts, and not to one that it copies.
    assert (fetched({"tag": "1.0.0"}, layerSelector=copy) / "logo.png").exists()
    assert not (fetched({"tag": "1.0.0"}) / "logo.png").exists()
    assert "no layer x/y" in failure(
        lambda: fetched({"tag": "1.0.0"}, layerSelector={"mediaType": "x/y"})
    )


def test_threads_share_each_request_and_the_cache_answers_later_runs(repository):
    source, fetcher = repository.helm_repository(), Fetcher(False)
    repository.requests.clear()
    with ThreadPoolExecutor(8) as pool:
        asked = ["1.9.0", "~1.9", "1.9.x", "1.9.0"] * 4
        (folder,) = set(pool.map(lambda v: fetcher.from_repository(source, "app", v), asked))
    assert "did you mean 'app'" in failure(fetcher.from_repository, source, "apq", "1.9.0")
    assert "no version matches" in failure(fetcher.from_repository, source, "app", "9.x")
    assert Fetcher(False).dependency(repository.url, "app", "1.9.0") == folder
    assert Fetcher(True).from_repository(source, "app", "~1.9") == folder
    for unknown in ("1.0.0", "1.x"):
        assert "--offline" in failure(Fetcher(True).from_repository, source, "app", unknown)
    assert repository.paths == ["/index.yaml", "/app-1.9.0.tgz"]

    (folder / "values.yaml").write_text("")
    assert "not in the cache" in failure(Fetcher(True).from_repository, source, "app", "1.9.0")
    assert snapshot(Fetcher(False).from_repository(source, "app", "1.9.0"))["values.yaml"]


def test_a_range_follows_the_repository_and_offline_stays_with_its_last_answer(charts, tmp_path):
    with chart_repository(tmp_path / "site", charts[0]) as served:
        source = served.helm_repository()
        assert version_in(Fetcher(False).from_repository(source, "app", "1.x")) == "1.0.0"
        served.add(charts[1], absolute=True)
        assert version_in(Fetcher(True).from_repository(source, "app", "1.x")) == "1.0.0"
        assert version_in(Fetcher(False).from_repository(source, "app", "1.x")) == "1.9.0"
    assert version_in(Fetcher(True).from_repository(source, "app", "1.x")) == "1.9.0"


def test_an_archive_gets_the_query_and_a_failure_is_not_repeated(repository, tmp_path):
    shutil.copytree(repository.folder, tmp_path / "site/sub")
    (tmp_path / "site/sub/app-1.0.0.tgz").write_text("damaged")
    with site(tmp_path / "site") as served:
        fetcher = Fetcher(False)
        for wanted in ("1.0.0", "~1.0"):
            message = failure(fetcher.dependency, f"{served.url}/sub?key=1", "app", wanted)
            assert "not a tar archive" in message
    assert served.paths == ["/sub/index.yaml?key=1", "/sub/app-1.0.0.tgz?key=1"]


def test_a_silent_host_is_waited_for_once(monkeypatch):
    monkeypatch.setenv("HELM_INLAY_TIMEOUT", "0.2")
    seen, fetcher = set(), Fetcher(False)
    with (
        faulty(None, lambda handler: seen.add(handler.path) or handler.hang()) as url,
        ThreadPoolExecutor(3) as pool,
    ):
        urls = [url.replace("//", "//me:hunter2@") + f"/{number}" for number in range(6)]
        messages = list(pool.map(lambda u: failure(fetcher.dependency, u, "app", "1.0.0"), urls))
    assert len(seen) == 1
    assert all("timed out" in message and "hunter2" not in message for message in messages)


def test_helms_login_and_authority_serve_their_own_repository_only(repository, tmp_path):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test",
        "-addext", "subjectAltName=IP:127.0.0.1",
        "-keyout", key, "-out", certificate).ok()  # fmt: skip
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    folder = shutil.copytree(repository.folder, tmp_path / "site")
    index = (folder / "index.yaml").read_text()
    write(folder, {"index.yaml": index.replace("- app-1.9", f"- {repository.url}/app-1.9")})
    with site(folder, LOGIN, tls) as private:
        assert "SSL_CERT_FILE" in failure(Fetcher(False).dependency, private.url, "app", "1.0.0")
        login = ["--username", "tester", "--password", "open-sesame", "--ca-file", certificate]
        run("helm", "repo", "add", "private", private.url, *login).ok()
        for wanted in ("1.0.0", "1.9.0"):
            assert version_in(Fetcher(False).dependency(private.url, "app", wanted)) == wanted
    assert repository.requests[-1] == ("/app-1.9.0.tgz", None)


def test_a_redirect_to_another_origin_drops_the_login(repository):
    def redirect(handler):
        if handler.headers["Authorization"] != LOGIN:
            return handler.answer(401)
        return handler.answer(302, headers={"Location": repository.url + handler.path})

    repository.requests.clear()
    with faulty(None, redirect) as url:
        assert "helm repo add" in failure(Fetcher(False).dependency, url, "app", "1.0.0")
        Fetcher(False).dependency(url.replace("//", "//tester:open-sesame@"), "app", "1.0.0")
    assert repository.requests == [("/index.yaml", None), ("/app-1.0.0.tgz", None)]


def test_a_registry_is_asked_with_helms_login(charts, tmp_path):
    with chart_registry(tmp_path / "registry", auth=servers.passwords(tmp_path)) as private:
        source = private.helm_repository()
        assert "HTTP 401" in failure(Fetcher(False).from_repository, source, "app", "1.0.0")
        login = ["--username", "tester", "--password", "open-sesame", "--plain-http"]
        run("helm", "registry", "login", private.host, *login).ok()
        private.add(charts[0])
        assert version_in(Fetcher(False).from_repository(source, "app", "1.x")) == "1.0.0"


def test_a_helmignore_in_an_archive_hides_nothing(tmp_path):
    thing = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: kept}\n"
    files = {"templates/t.yaml": thing, ".helmignore": "templates/t.yaml\n"}
    chart(tmp_path / "app", files=files)
    (tmp_path / "site").mkdir()
    run("tar", "czf", "site/app-1.0.0.tgz", "app", cwd=tmp_path).ok()
    run("helm", "repo", "index", tmp_path / "site").ok()
    with site(tmp_path / "site") as served:
        folder = Fetcher(False).dependency(served.url, "app", "1.0.0")
    wanted = run("helm", "template", tmp_path / "site/app-1.0.0.tgz").items
    assert wanted and run("helm", "template", folder).items == wanted


LAYOUTS = {
    "helm": lambda index: yaml.safe_dump(index, default_flow_style=False),
    "crlf": lambda index: yaml.safe_dump(index).replace("\n", "\r\n"),
    "indented": lambda index: yaml.safe_dump(index, indent=4),
    "quoted": lambda index: yaml.safe_dump(index, default_style='"'),
    "flow": lambda index: yaml.safe_dump(index, default_flow_style=True),
    "json": json.dumps,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_of_an_index_is_read_and_a_tie_goes_to_the_last_made(layout, tmp_path):
    shared = [{"name": "app", "version": "9.0.0", "urls": ["wrong"]}]

    def entry(version, created):
        noise = {"annotations": {"x": "\N{GRINNING FACE}\n  app:\n  - version: 8.0.0\n"}}
        return {
            **noise,
            "dependencies": shared,
            "version": version,
            "urls": [version],
            "created": created,
        }

    entries = [
        entry("1.0.0+a", "2024-01-01T12:00:00.123456789+05:00"),
        entry("1.0.0+b", "2024-01-01T08:00:00Z"),
        entry("1.0.0+c", "2023-01-01T00:00:00Z"),
        entry("1.10", "2025-01-01T00:00:00Z"),
        None,
    ]
    charts = {"aaa": [entry("3.0.0", "")], "app": entries, "app-2": [entry("4.0.0", "")]}
    (tmp_path / "index").write_text(
        LAYOUTS[layout]({"apiVersion": "v1", "entries": charts, "z": {"zed": shared}})
    )
    with (tmp_path / "index").open("rb") as file:
        index = RepositoryIndex(file)
    picks = [index.choose("app", wanted).url for wanted in ("*", "1.0.0", "1.0.0+c", "1.10")]
    assert picks == ["1.0.0+b", "1.0.0+b", "1.0.0+c", "1.10"]
    assert index.choose("app-2", "*").version == "4.0.0"
    assert "no such chart" in failure(index.choose, "zed", "*")


@pytest.mark.parametrize("text", ["", "<html>a: b: c", "[]", "entries: [1]", '{"entries": 1}', "#"])
def test_a_page_that_is_no_index_is_a_clear_error(text, tmp_path):
    with site(write(tmp_path / "site", {"index.yaml": text})) as served:
        assert "its index.yaml is" in failure(Fetcher(False).dependency, served.url, "app", "*")


def test_a_git_source_is_served_without_links_or_ignored_files(tmp_path):
    work = chart(tmp_path / "git/charts/app", files={"values.yaml": "a: 1", "notes.txt": ""}).parent
    (work / "app/link.yaml").symlink_to("values.yaml")
    commit(work)
    with servers.git_daemon(tmp_path / "git") as url:
        spec = {"url": f"{url}/charts", "ref": {"branch": "main"}, "ignore": "*.txt", "verify": {}}
        source = manifest(SOURCES, "GitRepository", "charts", spec=spec)
        assert "--offline" in failure(Fetcher(True).from_source, source)
        folder = Fetcher(False).from_source(source)
        assert sorted(snapshot(folder)) == ["app/Chart.yaml", "app/values.yaml"]
        include = [{"repository": {"name": "library"}, "toPath": "lib/common"}]
        including = {**source, "spec": {**spec, "include": include}}
        assert Fetcher(False).from_source(including, "./app") == folder
        for path in ("", "lib", "lib/common/x"):
            assert "GitRepository library" in failure(Fetcher(False).from_source, including, path)
    assert Fetcher(True).from_source(source) == folder


def test_a_document_is_fetched_once_and_only_over_http(tmp_path):
    with site(write(tmp_path / "site", {"a.json": "{}"})) as served:
        assert "--offline" in failure(Fetcher(True).document, f"{served.url}/a.json")
        for offline, fragment in ((False, "#/a"), (False, "#/b"), (True, "")):
            assert Fetcher(offline).document(f"{served.url}/a.json{fragment}") == b"{}"
        assert served.paths == ["/a.json"]
        assert "HTTP 404" in failure(Fetcher(False).document, f"{served.url}/b.json")
    local = (tmp_path / "site/a.json").as_uri()
    assert "not an http" in failure(Fetcher(False).document, local)
    with faulty(None, lambda handler: handler.answer(302, headers={"Location": local})) as url:
        assert "not an http" in failure(Fetcher(False).document, url)


def test_a_page_that_stands_in_for_a_document_is_not_kept(tmp_path):
    with site(write(tmp_path / "site", {"a.json": "<html>Back soon</html>"})) as served:
        assert "not valid JSON" in failure(Fetcher(False).document, f"{served.url}/a.json")
        write(served.folder, {"a.json": "{}"})
        assert Fetcher(False).document(f"{served.url}/a.json") == b"{}"


def test_a_proxy_is_used_with_its_login(monkeypatch):
    def proxy(handler):
        seen = [handler.path, handler.headers["Proxy-Authorization"]]
        return handler.answer(200, json.dumps(seen).encode())

    def only_loopback(host, *arguments, lookup=socket.getaddrinfo):
        assert host == "127.0.0.1"
        return lookup(host, *arguments)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    with faulty(None, proxy) as url:
        monkeypatch.setenv("http_proxy", url.replace("//", "//tester:open-sesame@"))
        monkeypatch.setenv("no_proxy", "other.invalid")
        wanted = "http://charts.invalid/a.json"
        assert json.loads(Fetcher(False).document(wanted)) == [wanted, LOGIN]


def test_a_cache_that_cannot_be_written_does_not_stop_a_fetch(repository, tmp_path, monkeypatch):
    monkeypatch.setenv("HELM_INLAY_CACHE", str(write(tmp_path, {"file": ""}) / "file/cache"))
    assert version_in(Fetcher(False).dependency(repository.url, "app", "~1.9")) == "1.9.0"
