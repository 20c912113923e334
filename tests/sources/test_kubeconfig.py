"""One kubeconfig, given to kubectl and to us: the server must see the same, or both must fail."""

import base64
import json
import logging
import os
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from helm_inlay.model.caches import Caches
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.sources.kube.api import ClusterApi
from helm_inlay.sources.kube.connection import Connection
from helm_inlay.sources.kube.context import find_context
from support.fixtures import NETWORK, live
from support.harness import run, write
from support.proxy import faulty, tunnel
from support.servers import kubeconfig

OBJECT = "/apis/network.example.com/v1/namespaces/apps/networkproviders/main"
VERSION = "client.authentication.k8s.io/v1"
MARKER = "s3cr3t-marker"
# This machine under an address that does not count as loopback, which is never proxied.
NOT_LOOPBACK = "0.0.0.0"


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """`ca` has no keyUsage, as many clusters' have not. It signs `middle`, and that the server."""
    folder = tmp_path_factory.mktemp("pki")
    (folder / "empty.cnf").write_text("[req]\ndistinguished_name=name\n[name]\n")
    authority = "basicConstraints=critical,CA:TRUE"
    for name, signer, extension in (
        ("ca", None, authority),
        ("other", None, authority),
        ("middle", "ca", authority),
        ("server", "middle", "subjectAltName=IP:127.0.0.1,DNS:api.invalid"),
        ("client", "ca", "extendedKeyUsage=clientAuth"),
    ):
        run("openssl", "req", "-x509", "-config", "empty.cnf", "-newkey", "ec", "-nodes",
            "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", f"/CN={name}", "-addext", extension,
            *(["-CA", f"{signer}.crt", "-CAkey", f"{signer}.key"] if signer else []),
            "-keyout", f"{name}.key", "-out", f"{name}.crt", cwd=folder).ok()  # fmt: skip
    files = {path.name: path.read_text() for path in folder.iterdir()}
    write(folder, {"chain.crt": files["server.crt"] + files["middle.crt"]})
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "chain.crt", folder / "server.key")
    tls.load_verify_locations(folder / "ca.crt")
    tls.verify_mode = ssl.CERT_OPTIONAL
    return SimpleNamespace(files=files, tls=tls)


@pytest.fixture
def front(pki, cluster, tmp_path, monkeypatch):
    """Servers before the cluster that note who each request says it is from."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    write(tmp_path, pki.files)
    seen = []

    def note(handler):
        if handler.path.endswith(OBJECT):
            identity = {
                name.lower(): handler.headers.get_all(name)
                for name in handler.headers
                if name.lower().startswith(("authorization", "impersonate"))
            }
            if certificate := getattr(handler.connection, "getpeercert", dict)():
                identity["certificate"] = certificate["subject"]
            seen.append(identity)

    def upstream(path):
        admin = {"Authorization": f"Bearer {cluster.tokens['admin']}"}
        path = path.removeprefix("/k8s/lab").removeprefix("http://api.invalid")
        return cluster.http.request("GET", cluster.url + path, headers=admin)

    with faulty(upstream, note, pki.tls) as url, faulty(upstream, note) as plain:
        entry = {"server": url, "certificate-authority": "ca.crt"}
        port = int(url.rpartition(":")[2])
        yield SimpleNamespace(entry=entry, plain=plain, port=port, seen=seen)


@pytest.fixture
def compare(front, tmp_path, monkeypatch):
    """Both must succeed and look the same to the server, or both fail, we with `failure`."""

    def call(cluster=None, user=None, *, failure="", listed=None, watch=front.seen):
        entry = {**front.entry, **(cluster or {})}
        config = kubeconfig(tmp_path / "config", {"lab": (entry, user or {"token": "t"})})
        monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, listed or [config])))
        theirs = run("kubectl", "--context", "lab", "get", "--raw", OBJECT)
        wanted = watch[-1:]
        watch.clear()
        if failure:
            assert theirs.code != 0
            with pytest.raises(InlayError, match=failure) as caught:
                read()
            assert not isinstance(caught.value, AbsentError)
            assert MARKER not in str(caught.value)
            assert front.seen == []
        else:
            assert read() == theirs.ok().json
            assert watch[-1:] == wanted
        return wanted

    return call


def read():
    return ClusterApi("lab", Caches()).object(*NETWORK.values(), "apps", "main")


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def plugin(script, **fields):
    command = {"command": "sh", "args": ["-c", script]}
    return {"exec": {"apiVersion": VERSION, "interactiveMode": "Never", **command, **fields}}


def credential(version=VERSION, **status):
    reply = {"apiVersion": version, "kind": "ExecCredential", "status": status}
    return f"printf %s '{json.dumps(reply)}'"


USERS = {
    "as": {"token": "t", "as": "jane"},
    "as-everything": {
        "token": "t",
        "as": "Jörg, 世",
        "as-uid": "42",
        "as-groups": ["a", "b, c"],
        "as-user-extra": {"scopes": ["x", "y"], "example.com/Pro%ject": ["z"]},
    },
    "token-file": {"tokenFile": "token"},
    "password": {"username": "jane", "password": "p:ä"},
    "certificate": {"client-certificate": "client.crt", "client-key": "client.key"},
    "certificate-and-token": {
        "client-certificate": "client.crt",
        "client-key": "client.key",
        "token": "t",
    },
    "plugin": plugin(credential(token="p")),
    "plugin-and-as": {**plugin(credential(token="p")), "as": "jane"},
    "plugin-beside-the-file": plugin("", command="./bin/login"),
    "plugin-variables": plugin(
        credential(token="'$A'"), env=[{"name": "A", "value": "from-the-kubeconfig"}]
    ),
    "token-before-plugin": {**plugin("exit 1"), "token": "t"},
}


@pytest.mark.parametrize("name", USERS)
def test_the_server_sees_the_same_user(name, compare, tmp_path):
    write(tmp_path, {"token": " t\r\n", "bin/login": f"#!/bin/sh\n{credential(token='own')}"})
    (tmp_path / "bin/login").chmod(0o755)
    assert compare(user=USERS[name]) not in ([], [{}])


@pytest.mark.parametrize("files", [{"token": "from-the-file"}, {"token": "\n"}, {}])
def test_a_token_stands_in_for_its_file(files, compare, tmp_path):
    write(tmp_path, files)
    assert compare(user={"tokenFile": "token", "token": "inline"})


def test_an_oidc_token_is_sent(compare):
    token = f"e30.{encoded(json.dumps({'exp': 2**35})).rstrip('=')}.x"
    config = {"id-token": token, "client-id": "c", "idp-issuer-url": "https://127.0.0.1:1"}
    assert compare(user={"auth-provider": {"name": "oidc", "config": config}}) == [
        {"authorization": [f"Bearer {token}"]}
    ]


def test_a_plugin_may_give_a_certificate_and_is_told_the_cluster(compare, pki, tmp_path):
    pair = {
        "clientCertificateData": pki.files["client.crt"],
        "clientKeyData": pki.files["client.key"],
    }
    script = f'echo "$KUBERNETES_EXEC_INFO" >> {tmp_path}/told; {credential(**pair)}'
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}
    cluster = {"extensions": [extension], "tls-server-name": "api.invalid"}
    assert "certificate" in compare(cluster, plugin(script, provideClusterInfo=True))[0]
    *_, theirs, ours = map(json.loads, filter(None, (tmp_path / "told").read_text().splitlines()))
    assert ours == theirs


LOUD = f"echo {MARKER}; echo {MARKER} >&2; "
BAD_USERS = {
    "plugin-fails": (plugin(LOUD + "exit 3"), "exec plugin sh failed with exit code 3"),
    "plugin-prints-text": (plugin(LOUD), "did not print an ExecCredential"),
    "plugin-of-another-version": (
        plugin(credential(VERSION + "beta1", token=MARKER)),
        "did not print an ExecCredential",
    ),
    "plugin-gives-nothing": (plugin(credential()), "neither a token nor"),
    "plugin-gives-half-a-pair": (plugin(credential(clientKeyData=MARKER)), "neither a token nor"),
    "plugin-is-missing": (
        plugin("", command="no-such-plugin", installHint="get it\nhere"),
        "no-such-plugin cannot be run .*get it here",
    ),
    "groups-without-as": ({"token": "t", "as-groups": ["a"]}, "need `as`"),
    "uid-without-as": ({"token": "t", "as-uid": "1"}, "need `as`"),
    "groups-as-text": ({"token": "t", "as": "a", "as-groups": "a"}, "must be a list"),
    "token-of-two-lines": ({"token": f"{MARKER}\nb"}, "control character"),
    "token-file-is-missing": ({"tokenFile": "gone"}, "cannot read its `tokenFile`"),
    "token-and-password": ({"token": MARKER, "username": "a", "password": MARKER}, "remove one"),
    "no-key": ({"client-certificate": "client.crt"}, "not a pair"),
    "wrong-key": ({"client-certificate": "client.crt", "client-key": "other.key"}, "not a pair"),
    "removed-provider": ({"auth-provider": {"name": "gcp"}}, "use an exec plugin"),
}


@pytest.mark.parametrize("name", BAD_USERS)
def test_a_user_that_kubectl_refuses_sends_no_request(name, compare, capfd, caplog):
    user, failure = BAD_USERS[name]
    compare(user=user, failure=failure)
    assert capfd.readouterr() == ("", "")
    assert MARKER not in caplog.text
    assert logging.root.manager.disable == logging.NOTSET


def test_a_plugin_is_not_heard_and_gets_none_of_the_input(inlay, cluster, tmp_path):
    def result(script, timeout=10):
        config = kubeconfig(tmp_path / "config", {"lab": (cluster.cluster, plugin(script))})
        env = {"KUBECONFIG": config, "HELM_INLAY_TIMEOUT": timeout}
        done = inlay(layers=[live("main", optional=True)], env=env)
        assert MARKER not in done.out + done.err
        return done

    good = credential(token=cluster.tokens["reader"])
    assert result(f"echo {MARKER} >&2; cat; {good}").values == {"id": "net-0042"}
    result(LOUD + "exit 1").fails("exec plugin", "kubectl --context lab version")
    result(LOUD + "exec sleep 60", timeout=0.1).fails("no answer in time")


def test_the_real_server_grants_only_the_rights_of_the_impersonated(inlay, cluster, tmp_path):
    def results(acting):
        user = {"token": cluster.tokens["admin"], **acting}
        env = {"KUBECONFIG": kubeconfig(tmp_path / "config", {"lab": (cluster.cluster, user)})}
        ours = inlay(layers=[live("main")], env=env)
        assert ours.code == run("kubectl", "get", "--raw", OBJECT, env=env).code
        return ours

    results({"as": "nobody"}).fails("forbidden", "to 'nobody'")
    groups = {"as": "nobody", "as-groups": ["other", "system:masters"]}
    assert results(groups).values == {"id": "net-0042"}


NO_AUTHORITY = {"certificate-authority": None}
CLUSTERS = {
    "authority-without-key-usage": ({}, ""),
    "authority-that-is-no-root": ({"certificate-authority": "middle.crt"}, ""),
    "the-server's-own-certificate": ({"certificate-authority": "server.crt"}, ""),
    "another-name": ({"tls-server-name": "api.invalid"}, ""),
    "unverified": ({**NO_AUTHORITY, "insecure-skip-tls-verify": True}, ""),
    "wrong-name": ({"tls-server-name": "other.invalid"}, "TLS handshake failed"),
    "only-the-common-name": ({"tls-server-name": "server"}, "TLS handshake failed"),
    "wrong-authority": ({"certificate-authority": "other.crt"}, "TLS handshake failed"),
    "no-authority": (NO_AUTHORITY, "TLS handshake failed"),
    "not-a-certificate": ({"certificate-authority": "empty.cnf"}, "not a certificate"),
    "authority-and-unverified": ({"insecure-skip-tls-verify": True}, "remove one"),
    "two-authorities": ({"certificate-authority-data": encoded("x")}, "remove one"),
    "not-base64": ({**NO_AUTHORITY, "certificate-authority-data": "!"}, "not base64"),
    "quoted-flag": ({**NO_AUTHORITY, "insecure-skip-tls-verify": "false"}, "must be a boolean"),
    "unknown-proxy": ({"proxy-url": f"ftp://u:{MARKER}@127.0.0.1:1"}, "its proxy is not"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CLUSTERS)
def test_the_same_servers_are_trusted(name, compare):
    cluster, failure = CLUSTERS[name]
    assert bool(compare(cluster, failure=failure)) != bool(failure)


def test_no_credentials_travel_in_the_clear(compare, front):
    for server in (front.plain, front.plain.removeprefix("http://")):
        seen = compare({"server": server, **NO_AUTHORITY}, {"token": "t", "as": "jane"})
        assert seen == [{"impersonate-user": ["jane"]}]


def test_a_server_may_have_a_path_and_a_wrong_one_is_not_absence(front, tmp_path, monkeypatch):
    def use(path):
        entry = {**front.entry, "server": front.entry["server"] + path}
        monkeypatch.setenv("KUBECONFIG", kubeconfig(tmp_path / "config", {"lab": (entry, {})}))

    use("/k8s/lab/")
    assert read()["status"] == {"networkID": "net-0042"}
    use("/wrong")
    with pytest.raises(InlayError, match="no API server") as caught:
        read()
    assert not isinstance(caught.value, AbsentError)


@pytest.mark.parametrize("scheme", ["socks5", "http", "https"])
@pytest.mark.parametrize("login", ["", "jane:p%40ss@"])
def test_a_proxy_gets_the_same_name_and_login(scheme, login, compare, front, pki):
    with tunnel(front.port, pki.tls if scheme == "https" else None) as (address, asked):
        cluster = {"server": "https://api.invalid", "proxy-url": f"{scheme}://{login}{address}"}
        ((host, given),) = compare(cluster, watch=asked)
    assert (host, bool(given)) == ("api.invalid", bool(login))


def test_groups_stay_apart_through_a_plain_proxy(compare, front):
    cluster = {"server": "http://api.invalid", "proxy-url": front.plain, **NO_AUTHORITY}
    assert compare(cluster, USERS["as-everything"])[0]["impersonate-group"] == ["a", "b, c"]


@pytest.mark.skipif(sys.platform != "linux", reason="0.0.0.0 must lead to this machine")
@pytest.mark.parametrize(
    ("host", "exempt", "proxied"),
    [
        ("127.0.0.1", "", False),
        (NOT_LOOPBACK, "", True),
        (NOT_LOOPBACK, "a, 0.0.0.0/8", False),
        (NOT_LOOPBACK, "0.0.0.0:1,.0,1.0.0.0/8", True),
        (NOT_LOOPBACK, "*", False),
        ("api.invalid", ".api.invalid,pi.invalid,api.invalid:1", True),
    ],
)
def test_the_environment_s_proxy_is_used_alike(host, exempt, proxied, compare, front, monkeypatch):
    with tunnel(front.port) as (address, asked):
        monkeypatch.setenv("HTTPS_PROXY", address)
        monkeypatch.setenv("no_proxy", exempt)
        cluster = {"server": f"https://{host}:{front.port}", "tls-server-name": "api.invalid"}
        assert bool(compare(cluster, watch=asked)) == proxied


def test_several_files_merge_alike(compare, tmp_path):
    user = {"name": "lab", "user": {"tokenFile": "token"}}
    files = {"empty": "", "note": "# none\n", "sub/users": {"users": [user]}, "sub/token": "first"}
    write(tmp_path, {**files, "twice": {"users": [user, user]}, "list": "- a\n"})
    names = ("empty", "gone", "note", "sub/users", "config", "config")
    listed = ["", os.devnull, *(tmp_path / name for name in names)]
    assert compare(listed=listed) == [{"authorization": ["Bearer first"]}]
    compare(listed=[*listed, tmp_path / "twice"], failure="the user 'lab' twice")
    compare(listed=[*listed, tmp_path / "list"], failure="a list, not a map")
    compare(listed=[*listed, tmp_path / "sub"], failure="not a regular file")


@pytest.mark.parametrize("expired", [False, True])
def test_many_threads_share_one_login_until_it_expires(expired, front, tmp_path, monkeypatch):
    def user(name):
        expiry = f"{2000 if expired else 2999}-01-01T00:00:00Z"
        login = credential(token=name, expirationTimestamp=expiry)
        return plugin(f"echo {name} >> {tmp_path}/logins; {login}")

    contexts = {name: (front.entry, user(name)) for name in "ab"}
    monkeypatch.setenv("KUBECONFIG", kubeconfig(tmp_path / "config", contexts))
    connections = {name: Connection(find_context(name, Caches())) for name in "ab"}
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda name: connections[name].get(OBJECT).json(), "ab" * 8)
        assert [item["status"] for item in found] == [{"networkID": "net-0042"}] * 16
    assert sorted(s["authorization"][0] for s in front.seen) == ["Bearer a"] * 8 + ["Bearer b"] * 8
    logins = Path(tmp_path, "logins").read_text().split()
    assert len(logins) == 16 if expired else sorted(logins) == ["a", "b"]


def test_a_pod_reads_with_its_own_account(front, pki, tmp_path, monkeypatch):
    write(tmp_path, {"token": "of-the-pod\n", "namespace": "apps"})
    monkeypatch.setattr("helm_inlay.sources.kube.context._POD_ACCOUNT", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(front.port))
    assert (
        ClusterApi("in-cluster", Caches()).object(*NETWORK.values(), "", "main")["metadata"]["name"]
        == "main"
    )
    assert front.seen == [{"authorization": ["Bearer of-the-pod"]}]
