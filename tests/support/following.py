"""Followers that run on a real API server, under the RBAC that `follow --manifests` prints."""

import json
import signal
import uuid
from contextlib import ExitStack, contextmanager

import urllib3

from helm_inlay.engine import followed
from support import servers
from support.fleets import cluster_files, owner
from support.harness import commit, manifest, parse, run

NETWORKS = "example.com/v1"


def following(name, target=None, namespace="apps", **fields):
    """A followed value's ConfigMap. By default it follows the ID of the Network of its name."""
    if not fields.keys() & {"valuesExpr", "sourcePath"}:
        fields["sourcePath"] = "/status/id"
    target = {"apiVersion": NETWORKS, "kind": "Network", "name": name, **(target or {})}
    text = followed.annotation_of({"object": target, "targetPath": ["id"], **fields})
    return manifest(
        "v1", "ConfigMap", name, namespace, {followed.ANNOTATION: text}, followed.LABELS
    )


def print_manifests(folder, objects, *flags):
    commit(folder, {**cluster_files(owner("app")), "apps/app/all.yaml": objects})
    return run("helm-inlay", "follow", "--manifests", "--image", "image:1", *flags, cwd=folder)


class RunningFollower:
    """This is one process, with its log and its health endpoint."""

    def __init__(self, child, log, port):
        self.child, self._log, self._port = child, log, port

    def lines(self, *words):
        return [
            line for line in self._log.read_text().splitlines() if all(w in line for w in words)
        ]

    def wait_to_log(self, *words):
        servers.wait_for(lambda: self.lines(*words), f"{words} in {self._log}", 60)

    def probe(self, path):
        return urllib3.request("GET", f"http://127.0.0.1:{self._port}{path}", retries=False).status


class Tenant:
    """A tenant has a new `namespace`, and another one called `other`."""

    def __init__(self, server, folder, stack):
        self.server, self.folder, self._stack = server, folder, stack
        self.namespace, self.other = (f"n{uuid.uuid4().hex[:12]}" for _ in range(2))
        server.namespace(self.namespace)
        server.namespace(self.other)
        self.token_file, self.kubeconfig = folder / "token", folder / "kubeconfig"

    def following(self, name, target=None, **fields):
        return following(name, target, self.namespace, **fields)

    def install(self, *objects, flags=()):
        """Apply these objects, and all that `--manifests` prints for them."""
        printed = print_manifests(self.folder / "repository", list(objects), *flags)
        self.apply_printed(printed, *objects)

    def apply_printed(self, printed, *objects):
        self.printed = printed
        self.server.apply(*printed.items, *objects)
        self.renew_token()
        self.reach(self.server.cluster)

    def renew_token(self):
        token = self.server.kubectl("create", "token", "-n", "helm-inlay", "helm-inlay-follow")
        self.token_file.write_text(token)

    def reach(self, cluster, user=None):
        user = user or {"tokenFile": str(self.token_file)}
        servers.kubeconfig(self.kubeconfig, {"lab": (cluster, user)})

    @property
    def arguments(self):
        """The printed arguments, without the health address, which is on every interface."""
        (container,) = self.printed.find("Deployment")["spec"]["template"]["spec"]["containers"]
        return [word for word in container["args"] if not word.startswith("--health")]

    def once(self, *flags):
        command = "helm-inlay", *self.arguments, *flags, "--once"
        return run(*command, env={"KUBECONFIG": self.kubeconfig})

    def start(self, *flags):
        (port,), log = servers.free_ports(1), self.folder / f"{uuid.uuid4().hex}.log"
        command = ["env", f"KUBECONFIG={self.kubeconfig}", "helm-inlay", *self.arguments, *flags]
        child = self._stack.enter_context(
            servers.process([*command, f"--health=127.0.0.1:{port}"], log)
        )
        follower = RunningFollower(child, log, port)
        self._stack.callback(_stop, follower)
        follower.wait_to_log("following")
        return follower

    def set_id(self, name, value, namespace=None):
        namespace = namespace or self.namespace
        network = manifest(NETWORKS, "Network", name, namespace, status={"id": value})
        assert self.server.put(f"/apis/{NETWORKS}/namespaces/{namespace}/networks", network)

    def delete(self, kind, name):
        self.server.kubectl("delete", "-n", self.namespace, kind, name)

    def get(self, path, namespace=None):
        url = f"{self.server.url}/api/v1/namespaces/{namespace or self.namespace}/{path}"
        headers = {"Authorization": f"Bearer {self.server.tokens['admin']}"}
        return json.loads(self.server.http.request("GET", url, headers=headers).data)

    def values(self, name, namespace=None):
        data = self.get(f"configmaps/{name}", namespace).get("data")
        return data and parse(data["values.yaml"])[0]

    def wait_for_id(self, name, value, namespace=None):
        expected = {"id": value}
        servers.wait_for(lambda: self.values(name, namespace) == expected, f"{name}={value}", 60)

    def events(self, name):
        found = self.get("events")["items"]
        return [event["message"] for event in found if event["involvedObject"]["name"] == name]

    def wait_for_event(self, name, words):
        servers.wait_for(lambda: words in "".join(self.events(name)), f"the Event {words!r}", 60)


def _stop(follower):
    """Every follower must have survived its test, and must stop cleanly."""
    assert follower.child.poll() is None
    follower.child.send_signal(signal.SIGTERM)
    assert follower.child.wait(60) == 0
    assert not follower.lines("Traceback") + follower.lines("internal error")


@contextmanager
def tenant_of(server, folder):
    with ExitStack() as stack:
        yield Tenant(server, folder, stack)
