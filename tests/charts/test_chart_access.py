"""Fetching works where `helm pull` does, also through a mirror, and no login goes astray."""

import json
import shutil

import pytest

from helm_inlay.charts.fetch.fetcher import Fetcher
from helm_inlay.charts.fetch.from_source import packaged
from helm_inlay.charts.fetch.repository_index import RepositoryIndex
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.flux.registry import Registry
from helm_inlay.sources.http.client import HttpClient
from helm_inlay.sources.http.reachable import ReachableServers
from support.chart_servers import chart, chart_registry, chart_repository, site
from support.harness import run, write
from support.proxy import faulty

LOGIN = "Basic dTpw"  # u:p


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    for name in ("HELM_INLAY_CACHE", "HELM_CONFIG_HOME", "HELM_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))


@pytest.fixture
def app(tmp_path):
    return chart(tmp_path / "app", files={"values.yaml": "a: 1\n"})


def values_at(url):
    return packaged(Fetcher(False).dependency(url, "app", "1.0.0")).values


def index_of(folder, url, **fields):
    entry = {"apiVersion": "v2", "name": "app", "version": "1.0.0", "urls": [url], **fields}
    return write(folder, {"index.yaml": {"apiVersion": "v1", "entries": {"app": [entry]}}})


def log_in(url, *flags):
    run("helm", "repo", "add", "s", url, "--username", "u", "--password", "p", *flags).ok()


@pytest.mark.parametrize("form", ['{}, Basic realm="A Registry"', 'Basic realm="a, Bearer b", {}'])
def test_a_registry_may_offer_two_challenges(form):
    def answer(handler):
        if handler.path.startswith("/token?service=s&"):
            return handler.answer(200, b'{"token": "t"}')
        if handler.headers["Authorization"] == "Bearer t":
            return handler.answer(200, b'{"tags": ["1.0.0"]}')
        bearer = f'Bearer realm="{url}/token",service="s"'
        return handler.answer(401, headers={"WWW-Authenticate": form.format(bearer)})

    with faulty(None, answer) as url:
        registry = Registry(url.replace("http", "oci") + "/app", HttpClient(ReachableServers()))
        registry._scheme = "http"
        assert registry.tags() == ["1.0.0"]


@pytest.mark.parametrize("flags", [[], ["--pass-credentials"]])
def test_the_archives_host_gets_the_login_only_if_helm_sends_it(flags, app, tmp_path):
    with (
        chart_repository(tmp_path / "archives", app) as archives,
        site(index_of(tmp_path / "index", f"{archives.url}/app-1.0.0.tgz"), LOGIN) as index,
    ):
        log_in(index.url, *flags)
        run("helm", "pull", "s/app", cwd=tmp_path).ok()
        assert values_at(index.url) == {"a": 1}
    assert archives.requests == [("/app-1.0.0.tgz", LOGIN if flags else None)] * 2


def test_a_stale_digest_in_an_index_stops_neither_helm_nor_us(app, tmp_path):
    with chart_repository(tmp_path / "site", app) as served:
        index_of(served.folder, "app-1.0.0.tgz", digest="0" * 64)
        run("helm", "pull", "app", "--repo", served.url, cwd=tmp_path).ok()
        assert values_at(served.url) == {"a": 1}


def test_a_tag_that_is_pushed_again_is_followed(app, tmp_path):
    with chart_registry(tmp_path / "registry", app) as registry:
        source = registry.oci_repository("app", ref={"tag": "1.0.0"})
        assert packaged(Fetcher(False).from_oci(source)).values == {"a": 1}
        registry.add(write(app, {"values.yaml": "a: 2\n"}))
        assert packaged(Fetcher(False).from_oci(source)).values == {"a": 2}
    assert packaged(Fetcher(True).from_oci(source)).values == {"a": 2}


@pytest.mark.parametrize("own_login", ["", "u:p@"])
def test_a_mirror_stands_in_and_gets_only_its_own_login(own_login, app, tmp_path, monkeypatch):
    with site(tmp_path / "origin") as origin, chart_repository(tmp_path / "mirror", app) as mirror:
        index_of(mirror.folder / "team", f"{origin.url}/files/app-1.0.0.tgz?signature=1")
        address = mirror.url.replace("//", f"//{own_login}")
        entries = (
            f"{origin.url}={address}/\n{origin.url}/files/={address} {origin.url}/te={address}"
        )
        monkeypatch.setenv("HELM_INLAY_MIRRORS", entries)
        assert values_at(origin.url.replace("//", "//me:secret@") + "/team?key=1") == {"a": 1}
        write(mirror.folder, {"schema.json": "{}"})
        assert Fetcher(False).document(f"{origin.url}/schema.json#/a")
    assert origin.requests == []
    assert mirror.paths == ["/team/index.yaml", "/app-1.0.0.tgz", "/schema.json"]
    assert {login for _, login in mirror.requests} == {LOGIN if own_login else None}


def test_passed_credentials_do_not_reach_the_mirror_of_an_archive(app, tmp_path, monkeypatch):
    with (
        site(tmp_path / "archives") as archives,
        chart_repository(tmp_path / "mirror", app) as mirror,
        site(index_of(tmp_path / "index", f"{archives.url}/app-1.0.0.tgz"), LOGIN) as index,
    ):
        log_in(index.url, "--pass-credentials")
        monkeypatch.setenv("HELM_INLAY_MIRRORS", f"{archives.url}={mirror.url}")
        assert values_at(index.url) == {"a": 1}
    assert mirror.requests == [("/app-1.0.0.tgz", None)]


def test_a_registry_has_a_mirror_too(app, tmp_path, monkeypatch):
    with site(tmp_path / "origin") as origin, chart_registry(tmp_path / "mirror", app) as mirror:
        url = origin.url.replace("http", "oci") + "/team"
        monkeypatch.setenv("HELM_INLAY_MIRRORS", f"{url}={mirror.url}")
        source = mirror.oci_repository("app", url=f"{url}/app", ref={"semver": "1.x"})
        assert values_at(url) == packaged(Fetcher(False).from_oci(source)).values == {"a": 1}
        assert (Fetcher(False).from_source(source) / "app/Chart.yaml").is_file()


@pytest.mark.parametrize("entry", ["a=b", "https://a", "oci://a=https://u:secret@b", "https://a="])
def test_a_bad_mirror_is_named_by_its_number(entry, monkeypatch):
    monkeypatch.setenv("HELM_INLAY_MIRRORS", f"oci://a=oci://b {entry}")
    with pytest.raises(InlayError, match="entry 2 of HELM_INLAY_MIRRORS") as caught:
        Fetcher(True)
    assert "secret" not in str(caught.value)


def test_a_list_of_repositories_that_is_no_map_is_an_error(app, tmp_path):
    home = write(tmp_path / "HELM_CONFIG_HOME", {"repositories.yaml": "- name: s\n"})
    with chart_repository(tmp_path / "site", app) as served:
        with pytest.raises(InlayError, match=r"repositories\.yaml: .* must be a map"):
            values_at(served.url)
        shutil.rmtree(home)
        assert values_at(served.url) == {"a": 1}


def test_a_bad_date_is_an_error_where_it_would_decide(tmp_path):
    dates = {"1.0.0+a": "2024-01-01T08:00:00Z", "1.0.0+b": "today", "2.0.0": "today"}
    entries = [{"version": version, "created": date} for version, date in dates.items()]
    (tmp_path / "index").write_text(json.dumps({"entries": {"app": entries}}))
    with (tmp_path / "index").open("rb") as file:
        index = RepositoryIndex(file)
    assert index.choose("app", "*").version == "2.0.0"
    with pytest.raises(InlayError, match="'today', which is no date"):
        index.choose("app", "1.x")
