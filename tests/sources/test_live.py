"""Reads from a real API server."""

import base64
import json
import sys
import threading
import time
from pathlib import Path

import pytest

from support import flux
from support.fixtures import NETWORK, live, network
from support.harness import manifest, parse, release, secret, write
from support.proxy import faulty
from support.servers import free_ports, kubeconfig


@pytest.fixture
def read(inlay, cluster):
    def call(*layers, config=None, env=None, items=None, **spec):
        environment = {"KUBECONFIG": config or cluster.configs["reader"], **(env or {})}
        return inlay(items, layers=list(layers), env=environment, **spec)

    return call


def test_a_status_field_reaches_the_chart(build, cluster, tmp_path):
    short = {
        **NETWORK,
        "name": "main",
        "sourcePath": "/status/networkID",
        "targetPath": "network.id",
    }
    result = build([release("networked", valuesFromResource=[short])], env=cluster.env)
    cluster.kubectl("apply", "--server-side", "-f", "-", stdin=result.ok().out)
    shown = flux.shown_values(cluster, "apps", "networked")
    assert flux.helm_sees(write(tmp_path, {"shown.yaml": shown}), tmp_path / "shown.yaml") == {
        "network": {"id": "net-0042"}
    }


def test_each_object_is_read_once_with_get_after_discovery_of_its_one_group(read, cluster):
    cluster.apply(*(network(f"n{i}", networkID=i) for i in range(5)))
    known = len(cluster.requests())
    layers = [live(f"n{i % 5}", target=f"v{i}") for i in range(30)]
    named = {"first": {**NETWORK, "name": "n0", "live": True}}
    result = read(*layers, {"valuesExpr": "objects.first.status"}, objects=named)
    assert result.values == {"networkID": 0, **{f"v{i}": i % 5 for i in range(30)}}
    base = "/apis/network.example.com/v1"
    assert sorted(cluster.requests()[known:]) == [
        ("get", base),
        *(("get", f"{base}/namespaces/apps/networkproviders/n{i}") for i in range(5)),
    ]


def test_a_kind_without_namespaces_and_the_values_from_short_form(read):
    entry = {
        "apiVersion": "v1",
        "kind": "Namespace",
        "name": "kube-system",
        "valuesExpr": "status.phase",
        "targetPath": "phase",
    }
    assert read(items=[release(valuesFrom=[entry])]).values == {"phase": "Active"}


def test_for_each_reads_every_page_and_no_member_again(read, cluster):
    cluster.namespace("many")
    for index in range(520):
        cluster.put(
            "/apis/network.example.com/v1/namespaces/many/networkproviders",
            network(f"m{index}", "many", {"set": "many"}, n=index),
        )
    known = len(cluster.requests())
    template = {
        "metadata": {"name": "${{ each.metadata.name }}"},
        "spec": {"values": {"n": "${{ each.status.n }}"}},
    }
    result = read(
        items=[], forEach={**NETWORK, "live": True, "labelSelector": "set=many"}, release=template
    )
    assert sorted(item["spec"]["values"]["n"] for item in result.objects) == list(range(520))
    assert [verb for verb, _ in cluster.requests()[known:]] == ["get", "list", "list"]


@pytest.mark.parametrize("variables", [None, {"V": "x"}])
def test_a_dollar_from_the_cluster_reaches_the_chart_unchanged(variables, read, cluster):
    cluster.apply(
        network("dollars", text="a$$b ${V}", encoded=base64.b64encode(b"e: ${V}").decode())
    )
    source = live("dollars")["object"]
    layers = [
        live("dollars", "/status/text", "a"),
        {"object": source, "valuesExpr": "status.text + '!'", "targetPath": "b"},
        {"object": source, "valuesExpr": "base64.decode(status.encoded)"},
        {"values": {"c": "<${{ objects.d.status.text }}>", "own": "${V}"}, "template": True},
    ]
    wanted = {
        "a": "a$$b ${V}",
        "b": "a$$b ${V}!",
        "c": "<a$$b ${V}>",
        "e": "${V}",
        "own": "x" if variables else "${V}",
    }
    assert (
        flux.chart_values(cluster, read(*layers, objects={"d": source}).objects, variables)
        == wanted
    )


def test_a_live_secret_is_not_asked_for_without_a_choice(read, cluster):
    cluster.apply(secret("token", {"k": "s3cr3t"}))
    known = len(cluster.requests())
    layer = {
        "object": {"kind": "Secret", "name": "token", "live": True},
        "valuesExpr": "base64.decode(data.k)",
        "targetPath": "a",
    }
    read(layer).fails("secret: emit")
    assert cluster.requests()[known:] == []
    assert flux.chart_values(cluster, read({**layer, "secret": "emit"}).objects) == {"a": "s3cr3t"}


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (live("gone"), "NetworkProvider apps/gone is not in the context 'lab'"),
        (live("main", "/status/later"), "its status is not there yet"),
        (
            {**live("main"), "object": {**live("main")["object"], "kind": "Unknown"}},
            "serves no kind Unknown",
        ),
        (
            {
                **live("main"),
                "object": {**live("main")["object"], "apiVersion": "none.example.com/v1"},
            },
            "none.example.com/v1",
        ),
    ],
)
def test_what_is_absent_is_named_or_skipped(layer, message, read):
    read(layer).fails(message)
    assert read({**layer, "optional": True}).values == {}


@pytest.mark.parametrize("name", ["../secrets/token", "..", "main?watch=1"])
def test_a_name_is_only_a_name(name, read, cluster):
    known = len(cluster.requests())
    read(live(name)).fails("layer 1")
    assert not [
        path for verb, path in cluster.requests()[known:] if verb != "get" or "secrets" in path
    ]


def test_every_kind_of_credentials_works_and_the_kubeconfig_is_left_alone(read, cluster, tmp_path):
    status = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "kind": "ExecCredential",
        "status": {"token": cluster.tokens["reader"]},
    }
    plugin = {
        "apiVersion": status["apiVersion"],
        "command": sys.executable,
        "args": ["-c", f"print({json.dumps(status)!r})"],
    }
    embedded = {
        f"client-{part}-data": base64.b64encode(
            (cluster.folder / f"client.{end}").read_bytes()
        ).decode()
        for part, end in (("certificate", "crt"), ("key", "key"))
    }
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    for user in ({"exec": plugin}, embedded):
        config = Path(kubeconfig(tmp_path / "config", {"lab": (cluster.cluster, user)}))
        before = config.read_bytes()
        assert read(live("main"), config=config, env={"TMPDIR": scratch}).values == {
            "id": "net-0042"
        }
        assert (config.read_bytes(), list(scratch.iterdir())) == (before, [])


def test_with_several_contexts_one_must_be_named(read, cluster, tmp_path):
    user = {"token": cluster.tokens["reader"]}
    config = kubeconfig(
        tmp_path / "config", {"a": (cluster.cluster, {}), "b": (cluster.cluster, user)}
    )
    read(live("main"), config=config).fails("several contexts (a, b)")
    assert read(live("main"), config=config, context="b").values == {"id": "net-0042"}
    assert read(live("main"), config=config, env={"HELM_INLAY_CONTEXT": "b"}).values == {
        "id": "net-0042"
    }
    read(live("main"), config=config, context="b", env={"HELM_INLAY_CONTEXT": "a"}).fails(
        "unset one"
    )
    read(live("main"), config=config, context="c").fails("no context 'c'")
    read(live("main", optional=True), config=tmp_path / "none").fails("no kubeconfig context")


def assert_fails_whole(result, message):
    """Even an optional layer fails the run, and the layer before it leaves no values."""
    result.fails(message)
    assert parse(result.out)[0]["items"] == [release()]


LAYERS = [{"values": {"a": 1}}, live("main", optional=True)]


def test_refusals_and_broken_connections_fail_even_an_optional_layer(read, cluster, tmp_path):
    token = {"token": cluster.tokens["reader"]}
    cases = {
        "HTTP 401": (cluster.cluster, {"token": "wrong"}),
        'grant the verb `get` on `networkproviders` (API group "network.example.com") '
        "in the namespace apps": (
            cluster.cluster,
            {"token": cluster.tokens["nobody"]},
        ),
        "TLS handshake failed": (
            {**cluster.cluster, "certificate-authority": str(cluster.folder / "client.crt")},
            token,
        ),
        "cannot connect": ({"server": f"https://127.0.0.1:{free_ports(1)[0]}"}, token),
    }
    for message, context in cases.items():
        assert_fails_whole(
            read(*LAYERS, config=kubeconfig(tmp_path / "config", {"lab": context})), message
        )


@pytest.fixture
def through(read, cluster, tmp_path):
    """Read through a server that applies `fault` to the requests whose path has `where`."""

    def upstream(path):
        return cluster.http.request(
            "GET",
            cluster.url + path,
            headers={"Authorization": f"Bearer {cluster.tokens['admin']}"},
        )

    def call(fault, layers=LAYERS, where="/networkproviders", timeout=0.5, **spec):
        with faulty(upstream, lambda handler: where in handler.path and fault(handler)) as url:
            config = kubeconfig(tmp_path / "config", {"lab": ({"server": url}, {})})
            return read(*layers, config=config, env={"HELM_INLAY_TIMEOUT": timeout}, **spec)

    return call


def drip(handler):
    handler.answer(200, b"", length=10**6)
    for _ in range(60):
        handler.hang(0.1)
        handler.connection.send(b" ")
    return True


FAULTS = {
    "429": (lambda h: h.answer(429, headers={"Retry-After": 0}), "HTTP 429"),
    "500": (lambda h: h.answer(500), "HTTP 500"),
    "503": (lambda h: h.answer(503), "HTTP 503"),
    "redirect": (lambda h: h.answer(302, headers={"Location": "/gone"}), "HTTP 302"),
    "hang": (lambda h: h.hang(), "timed out"),
    "hang-mid-reply": (lambda h: h.answer(200, b'{"kind":', length=99) and h.hang(), "timed out"),
    "stop-mid-reply": (
        lambda h: h.answer(200, b'{"kind":', length=99),
        "before the reply was whole",
    ),
    "not-json": (lambda h: h.answer(200, b"<html>"), "not a Kubernetes object"),
    "drip": (drip, "never ended"),
}


@pytest.mark.parametrize("where", ["/networkproviders", "/apis/"], ids=["object", "discovery"])
@pytest.mark.parametrize("name", FAULTS)
def test_an_outage_fails_even_an_optional_layer(name, where, through):
    fault, message = FAULTS[name]
    assert_fails_whole(through(fault, where=where), message)


def test_a_retry_waits_as_long_as_the_server_asks(through):
    moments = []

    def busy_once(handler):
        moments.append(time.monotonic())
        return len(moments) == 1 and handler.answer(429, headers={"Retry-After": 1})

    assert through(busy_once, timeout=10).values == {"a": 1, "id": "net-0042"}
    assert moments[1] - moments[0] >= 1


def test_independent_reads_are_under_way_together(through):
    together = threading.Barrier(4, timeout=20)
    layers = [live(f"absent-{i}", optional=True) for i in range(4)]
    assert through(lambda _: together.wait() < 0, layers, timeout=30).values == {}
    assert not together.broken


def test_a_list_that_breaks_off_is_not_a_shorter_list(through):
    def second_page_gone(handler):
        page = {
            "kind": "List",
            "metadata": {"continue": "x"},
            "items": [manifest("x", "y", "first")],
        }
        return (
            handler.answer(404)
            if "continue=" in handler.path
            else handler.answer(200, json.dumps(page).encode())
        )

    each = {**NETWORK, "live": True, "optional": True}
    assert_fails_whole(
        through(
            second_page_gone, [], forEach=each, release={"metadata": {"name": "x"}, "spec": {}}
        ),
        "the list of NetworkProvider",
    )
