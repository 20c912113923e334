"""`helm-inlay follow` against a real API server, as the account that `--manifests` prints."""

import json
import signal
import ssl
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import urllib3

from helm_inlay.follow.kinds import WATCHES_PER_NAMESPACE
from support import servers
from support.following import NETWORKS, following, tenant_of
from support.harness import config_map, manifest, secret

MARKER = "hunter2-marker"
ENDLESS = "'a'" + ".replace('a', 'aaaaaaaaaaaaaaaa')" * 9 + ".size()"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """These tests restart their server, and so do not share the others'."""
    with servers.api_server(tmp_path_factory.mktemp("cluster")) as server:
        server.define_kind("example.com", "Network", "networks")
        server.define_kind("example.com", "Region", "regions", "Cluster")
        yield server


@pytest.fixture
def tenant(server, tmp_path):
    with tenant_of(server, tmp_path) as tenant:
        yield tenant


@pytest.fixture
def follower(tenant):
    """A follower that has filled the ConfigMap `app` with the ID `first`."""
    tenant.install(tenant.following("app"))
    tenant.set_id("app", "first")
    follower = tenant.start()
    tenant.wait_for_id("app", "first")
    return follower


def test_there_is_no_value_until_the_object_exists_and_then_each_change_arrives(tenant):
    tenant.install(tenant.following("app"))
    follower = tenant.start()
    tenant.wait_for_event("app", "Network app does not exist")
    assert tenant.values("app") is None
    for value in ("007", 7, {"empty": {}}, "${KEPT}"):
        tenant.set_id("app", value)
        tenant.wait_for_id("app", value)
    assert len(tenant.events("app")) == len(follower.lines("error")) == 1
    assert [follower.probe(path) for path in ("/healthz", "/readyz", "/")] == [200, 200, 404]


def test_it_writes_only_when_the_value_changes_and_repairs_an_edit(tenant, follower):
    tenant.server.kubectl("label", "-n", tenant.namespace, "network/app", "other=change")
    tenant.set_id("app", "second")
    tenant.wait_for_id("app", "second")
    edit = json.dumps({"data": {"values.yaml": "id: edited", "more": "x"}})
    tenant.server.kubectl("patch", "-n", tenant.namespace, "cm/app", "-p", edit)
    tenant.wait_for_id("app", "second")
    assert list(tenant.get("configmaps/app")["data"]) == ["values.yaml"]
    servers.wait_for(lambda: len(follower.lines("updated")) == 3, "three writes")


def test_only_an_optional_value_goes_with_its_object(tenant, follower):
    tenant.server.apply(tenant.following("optional", {"name": "app"}, optional=True))
    tenant.wait_for_id("optional", "first")
    tenant.delete("network", "app")
    tenant.wait_for_event("app", "does not exist")
    servers.wait_for(lambda: tenant.values("optional") == {}, "no value")
    assert tenant.values("app") == {"id": "first"}


def test_the_last_value_stays_through_a_403(tenant, follower):
    tenant.server.apply(tenant.following("optional", {"name": "app"}, optional=True))
    tenant.wait_for_id("optional", "first")
    role = tenant.printed.find("Role")
    rules = [rule for rule in role["rules"] if rule["resources"] != ["networks"]]
    tenant.server.apply({**role, "rules": rules})
    servers.wait_for(lambda: tenant.once().code == 1, "the refusal")
    tenant.set_id("app", "second")
    for name in ("app", "optional"):
        follower.wait_to_log(f"/{name}:", "HTTP 403", "`get` on `networks`")
        tenant.wait_for_event(name, "HTTP 403")
        assert tenant.values(name) == {"id": "first"}
    tenant.server.apply(role)
    tenant.wait_for_id("app", "second")


def test_the_last_value_stays_through_a_restart_of_the_api_server(tenant, follower):
    tenant.server.apply(tenant.following("optional", {"name": "app"}, optional=True))
    tenant.wait_for_id("optional", "first")
    with tenant.server.stopped():
        servers.wait_for(lambda: follower.probe("/readyz") == 503, "not ready")
        assert follower.probe("/healthz") == 200
    assert tenant.values("app") == tenant.values("optional") == {"id": "first"}
    tenant.set_id("app", "second")
    for name in ("app", "optional"):
        tenant.wait_for_id(name, "second")
    servers.wait_for(lambda: len(follower.lines("updated")) == 4, "four writes")


@contextmanager
def relay(tenant, rewrite=lambda _, path: path, answer=lambda _: False):
    """Let followers reach the server through a relay. `rewrite` may delay or change a path.

    `answer` gets each request's handler, and says whether it has answered in the server's place.
    """
    server, codes = tenant.server, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
            if answer(self):
                return
            url = server.url + rewrite(self.command, self.path)
            with suppress(OSError, urllib3.exceptions.HTTPError):
                reply = server.http.request(
                    self.command, url, body=body, headers=dict(self.headers), preload_content=False
                )
                codes.append(reply.status)
                self.send_response_only(reply.status)
                self.end_headers()
                while chunk := reply.read1(65536):
                    codes.extend([410] * (b'"code":410' in chunk))
                    self.wfile.write(chunk)

        do_PATCH = do_POST = do_GET  # noqa: N815

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(server.authority, server.folder / "certs/apiserver.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.socket = tls.wrap_socket(listener.socket, server_side=True)
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        tenant.reach({**server.cluster, "server": f"https://127.0.0.1:{listener.server_port}"})
        try:
            yield codes
        finally:
            listener.shutdown()


def too_many_requests(handler, seconds, *, in_stream=False):
    """Answer as a watch cache that is not ready. A watch may get that as its only event."""
    status = {"kind": "Status", "code": 429, "details": {"retryAfterSeconds": seconds}}
    handler.send_response_only(200 if in_stream else 429)
    handler.send_header("Retry-After", str(seconds))
    handler.end_headers()
    content = {"type": "ERROR", "object": status} if in_stream else status
    handler.wfile.write(json.dumps(content).encode() + b"\n")
    return True


@pytest.mark.parametrize("in_stream", [False, True], ids=["status", "watch-event"])
def test_a_passing_429_is_waited_out_in_silence(tenant, in_stream):
    tenant.install(tenant.following("app"))
    tenant.set_id("app", "first")
    moments = {}

    def refuse_each_first_request(handler):
        is_watch = "watch=true" in handler.path
        seen = moments.setdefault((handler.command, handler.path.partition("?")[0], is_watch), [])
        seen.append(time.monotonic())
        return len(seen) == 1 and too_many_requests(handler, 1, in_stream=in_stream and is_watch)

    with relay(tenant, answer=refuse_each_first_request):
        follower = tenant.start()
        tenant.wait_for_id("app", "first")
        tenant.set_id("app", "second")
        tenant.wait_for_id("app", "second")
        assert not follower.lines("error") + tenant.events("app")
        assert all(seen[1] - seen[0] >= 1 for seen in moments.values())


@pytest.mark.parametrize("in_stream", [False, True], ids=["status", "watch-event"])
def test_a_lasting_429_is_reported(tenant, in_stream):
    tenant.install(tenant.following("app"))
    tenant.set_id("app", "first")
    over = threading.Event()

    def refuse_networks(handler):
        is_meant = "/networks" in handler.path and (not in_stream or "watch=true" in handler.path)
        return is_meant and not over.is_set() and too_many_requests(handler, 0, in_stream=in_stream)

    with relay(tenant, answer=refuse_networks):
        tenant.start()
        tenant.wait_for_event("app", "HTTP 429")
        over.set()
        tenant.set_id("app", "second")
        tenant.wait_for_id("app", "second")


def test_what_changed_before_a_watch_expired_is_not_missed(tenant):
    tenant.install(tenant.following("app"), tenant.following("pruned", {"name": "app"}))
    tenant.set_id("app", "first")
    changed, expired = threading.Event(), set()

    def expire_each_first_watch(_, path):
        collection, _, query = path.partition("?")
        if "watch=true" not in query or collection in expired:
            return path
        expired.add(collection)
        changed.wait(60)
        return f"{collection}?watch=true&resourceVersion=1"

    with relay(tenant, expire_each_first_watch) as codes:
        follower = tenant.start()
        tenant.wait_for_id("app", "first")
        tenant.delete("configmap", "pruned")
        tenant.server.apply(tenant.following("new", {"name": "app"}))
        tenant.set_id("app", "second")
        changed.set()
        tenant.wait_for_id("app", "second")
        tenant.wait_for_id("new", "second")
        assert codes.count(410) == 2
        assert not follower.lines("error")


@pytest.mark.parametrize(("meanwhile", "refusal"), [("newer write", 409), ("prune", 404)])
def test_a_late_write_undoes_nothing(tenant, meanwhile, refusal):
    tenant.install(tenant.following("app"))
    tenant.set_id("app", "stale")
    held, released = threading.Event(), threading.Event()

    def hold_writes(method, path):
        if method == "PATCH":
            held.set()
            released.wait(60)
        return path

    with relay(tenant, hold_writes) as codes:
        follower = tenant.start()
        assert held.wait(60)
        if meanwhile == "prune":
            tenant.delete("configmap", "app")
        else:
            tenant.set_id("app", "newer")
            tenant.reach(tenant.server.cluster)
            tenant.once().ok()
        released.set()
        servers.wait_for(lambda: refusal in codes, "the refusal")
        assert tenant.values("app") == (None if meanwhile == "prune" else {"id": "newer"})
        assert not follower.lines("updated")


def test_two_followers_write_each_change_once(tenant, follower):
    second = tenant.start()
    for value in range(8):
        tenant.set_id("app", value)
        tenant.wait_for_id("app", value)
    servers.wait_for(lambda: len(follower.lines("updated") + second.lines("updated")) == 9, "logs")
    assert not follower.lines("error") + second.lines("error")
    second.child.send_signal(signal.SIGSTOP)
    tenant.set_id("app", "last")
    tenant.wait_for_id("app", "last")
    second.child.send_signal(signal.SIGCONT)


def test_a_kind_that_is_defined_later_is_followed(tenant):
    target = {"apiVersion": "late.example.com/v1", "kind": "Policy"}
    tenant.install(tenant.following("app", target), tenant.following("may", target, optional=True))
    tenant.start()
    tenant.wait_for_event("app", "serves no kind Policy")
    servers.wait_for(lambda: tenant.values("may") == {}, "an empty value")
    tenant.server.define_kind("late.example.com", "Policy", "policies")
    tenant.server.apply(manifest(*target.values(), "app", tenant.namespace, status={"id": 1}))
    tenant.wait_for_id("app", 1)


def test_a_rotated_token_is_used(tenant, follower):
    account = tenant.printed.find("ServiceAccount")
    tenant.token_file.write_text("no-longer-valid")
    tenant.set_id("app", "second")
    follower.wait_to_log("HTTP 401")
    tenant.server.apply(account)
    tenant.renew_token()
    tenant.wait_for_id("app", "second")


def test_an_exec_plugin_that_failed_is_run_again(tenant):
    tenant.install(tenant.following("app"))
    tenant.set_id("app", "first")
    version, answer = "client.authentication.k8s.io/v1", tenant.folder / "answer"
    arguments = ["-c", f"print(open({str(answer)!r}).read())"]
    plugin = {"apiVersion": version, "command": sys.executable, "args": arguments}
    tenant.reach(tenant.server.cluster, {"exec": plugin})
    tenant.start().wait_to_log("cannot log in", "exit code 1")
    status = {"token": tenant.token_file.read_text().strip()}
    answer.write_text(
        json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})
    )
    tenant.wait_for_id("app", "first")


def test_once_fills_what_it_can_and_fails_for_a_missing_required_value(tenant):
    names = ("there", "missing")
    tenant.install(*map(tenant.following, names), tenant.following("may", optional=True))
    tenant.set_id("there", 1)
    tenant.once().fails("missing: error: Network missing does not exist")
    assert [tenant.values(name) for name in (*names, "may")] == [{"id": 1}, None, {}]
    tenant.set_id("missing", 2)
    tenant.once().ok()
    tenant.once(f"--namespace={tenant.other}").fails("`list` on `configmaps`")


def test_a_config_map_gains_no_read_although_rbac_would_allow_it(tenant):
    tenant.install(tenant.following("app"))
    tenant.reach(tenant.server.cluster, {"token": tenant.server.tokens["reader"]})
    region = manifest(NETWORKS, "Region", "eu", status={"id": MARKER})
    tenant.server.apply(secret("login", MARKER, namespace=tenant.namespace), region)
    tenant.set_id("theirs", MARKER, tenant.other)
    tenant.set_id("app", 1)
    core = {"apiVersion": "v1", "name": "login"}
    denied = {
        "secret": {**core, "kind": "Secret"},
        "plural": {**core, "kind": "secrets"},
        "slash": {**core, "kind": "Secret", "apiVersion": "/v1"},
        "name": {**core, "kind": "ConfigMap", "name": "../secrets/login"},
        "escaped": {**core, "kind": "ConfigMap", "name": "..%2Fsecrets%2Flogin"},
        "place": {**core, "kind": "ConfigMap", "namespace": f"{tenant.namespace}/secrets/login?"},
        "subresource": {**core, "kind": "PodProxyOptions"},
        "other": {"name": "theirs", "namespace": tenant.other},
        "scoped": {"kind": "Region", "name": "eu", "namespace": tenant.namespace},
    }
    whole = {"valuesExpr": "self"}
    tenant.server.apply(*(tenant.following(name, denied[name], **whole) for name in denied))
    before = len(tenant.server.requests())
    follower = tenant.start()
    for name in denied:
        tenant.wait_for_event(name, " ")
        assert tenant.values(name) is None
    assert MARKER not in json.dumps([tenant.get("events"), follower.lines()])
    paths = " ".join(path for _, path in tenant.server.requests()[before:])
    assert not [word for word in ("secrets", "regions", "pods", tenant.other) if word in paths]


def test_the_operator_can_allow_a_kind_of_another_namespace_or_of_the_cluster(tenant):
    theirs = tenant.following("theirs", {"namespace": tenant.other})
    allowed = (f"{tenant.other}/Network.example.com", "Region.example.com")
    flags = [f"--allow={tenant.namespace}={kind}" for kind in allowed]
    neighbour = following("theirs", namespace=tenant.other)
    tenant.install(theirs, tenant.following("us", {"kind": "Region"}), neighbour, flags=flags)
    tenant.server.apply(manifest(NETWORKS, "Region", "us", status={"id": "us"}))
    tenant.set_id("theirs", 1, tenant.other)
    more = {"apiVersion": "v1", "kind": "ConfigMap", "name": "theirs", "namespace": tenant.other}
    tenant.server.apply(tenant.following("more", more))
    tenant.start()
    tenant.wait_for_id("theirs", 1)
    tenant.wait_for_id("us", "us")
    tenant.wait_for_event("more", f"--allow {tenant.namespace}={tenant.other}/ConfigMap")


def test_an_event_quotes_nothing_of_the_object(tenant, follower):
    tenant.server.apply(tenant.following("broken", format="yaml"))
    tenant.set_id("broken", f"a: *{MARKER}\n")
    follower.wait_to_log("/broken: error")
    tenant.wait_for_event("broken", "the follower's log says why")
    assert MARKER not in json.dumps(tenant.get("events"))


def test_costly_expressions_hold_up_nobody_and_are_not_refused_for_good(tenant, follower):
    expression = f"status.id == 'first' ? string({ENDLESS}) : status.id"
    names = [f"costly-{number}" for number in range(5)]
    tenant.server.apply(
        *(tenant.following(n, {"name": "app"}, valuesExpr=expression) for n in names)
    )
    tenant.server.apply(tenant.following("cheap"))
    tenant.set_id("cheap", 1)
    tenant.wait_for_id("cheap", 1)
    for name in names:
        tenant.wait_for_event(name, "cannot be worked out")
    tenant.set_id("app", "second")
    for name in names:
        tenant.wait_for_id(name, "second")


def test_a_flood_of_kinds_stays_in_its_namespace(tenant):
    tenant.install(tenant.following("app"), following("app", namespace=tenant.other))
    follower = tenant.start()
    tenant.wait_for_event("app", "does not exist")
    flood = range(WATCHES_PER_NAMESPACE + 5)
    tenant.server.apply(*(tenant.following(f"k{n}", {"kind": f"K{n}"}) for n in flood))
    follower.wait_to_log("already follows")
    for namespace in (tenant.namespace, tenant.other):
        tenant.set_id("app", 1, namespace)
        tenant.wait_for_id("app", 1, namespace)
    tenant.server.kubectl("delete", "-n", tenant.namespace, "cm", "--all", "--wait=false")
    target = {"apiVersion": "v1", "kind": "ConfigMap", "name": "plain"}
    plain = config_map("plain", "a", namespace=tenant.namespace)
    tenant.server.apply(plain, tenant.following("new", target, sourcePath="/data/values.yaml"))
    tenant.wait_for_id("new", "a")
