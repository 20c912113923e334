"""Registries and chart repositories take the same proxies as clusters. All are on loopback."""

import os
import socket

import pytest

from helm_inlay.model.errors import InlayError
from helm_inlay.sources.flux.registry import Registry
from helm_inlay.sources.http.client import Access, HttpClient
from helm_inlay.sources.http.reachable import ReachableServers
from support.proxy import faulty, tunnel


@pytest.fixture
def port(monkeypatch, tmp_path):
    """The port of a server that answers everything. 192.0.2.10 is another name for loopback."""

    def only_loopback(host, *arguments, lookup=socket.getaddrinfo):
        assert host in ("127.0.0.1", "192.0.2.10")
        return lookup("127.0.0.1", *arguments)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with faulty(None, lambda handler: handler.answer(200, b'{"tags": ["1.0.0"]}')) as url:
        yield int(url.rpartition(":")[2])


def get(url):
    return HttpClient(ReachableServers()).request(url, Access()).content()


@pytest.mark.parametrize(("login", "seen"), [("", None), ("jane:p%40ss@", (b"jane", b"p@ss"))])
def test_a_socks_proxy_gets_the_server_s_name_and_its_own_login(login, seen, port, monkeypatch):
    with tunnel(port) as (address, asked):
        monkeypatch.setenv("HTTP_PROXY", f"socks5://{login}{address}")
        assert b"1.0.0" in get("http://charts.invalid/index.yaml")
    assert asked == [("charts.invalid", seen)]


def test_a_registry_is_reached_through_a_socks_proxy(port, monkeypatch):
    with tunnel(port) as (address, asked):
        for name in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"socks5://{address}")
        client = HttpClient(ReachableServers())
        assert Registry("oci://registry.invalid/app", client, insecure=True).tags() == ["1.0.0"]
    assert set(asked) == {("registry.invalid", None)}


@pytest.mark.parametrize(
    ("exempt", "proxied"), [("", True), ("a, 192.0.2.0/24", False), ("192.0.2.0/29", True)]
)
def test_no_proxy_takes_address_ranges(exempt, proxied, port, monkeypatch):
    with faulty(None, lambda handler: handler.answer(200, b"proxied")) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy)
        monkeypatch.setenv("NO_PROXY", exempt)
        assert (get(f"http://192.0.2.10:{port}/index.yaml") == b"proxied") == proxied


@pytest.mark.parametrize("scheme", ["socks4", "ftp"])
def test_an_unknown_kind_of_proxy_is_refused_without_its_password(scheme, port, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"{scheme}://jane:hidden@127.0.0.1:{port}")
    with pytest.raises(InlayError, match="not an http, https or socks5 URL") as caught:
        get("http://charts.invalid/index.yaml")
    assert "hidden" not in str(caught.value)
