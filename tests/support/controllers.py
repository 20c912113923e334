"""Flux's real controllers, run on loopback against an API server of their own.

The fixture `controllers` starts them once, and removes what a test has deployed when it ends.
There is no kubelet, so the chart makes only a ConfigMap, and nothing waits for a workload.
"""

import json
import shutil
import subprocess
import threading
import uuid
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import urllib3

from support import servers
from support.chart_servers import SOURCES, chart
from support.fleets import git_source, owner
from support.harness import commit, manifest, release, run

PROGRAMS = ("source-controller", "kustomize-controller", "helm-controller")
# In this order, each kind can be deleted while what it needs is still there.
_FLUX_KINDS = ("kustomizations", "helmreleases", "helmcharts,gitrepositories,ocirepositories")
_ECHO = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-seen}
data: {values: {{ toJson .Values | quote }}}
"""


def echo_release(name="app", **spec):
    """A HelmRelease of the chart whose values `Controllers.values` reads back."""
    no_wait = {action: {"disableWait": True} for action in ("install", "upgrade", "uninstall")}
    source = {"kind": "GitRepository", "name": "charts", "namespace": "flux-system"}
    item = release(name, chart={"spec": {"chart": "echo", "sourceRef": source}}, **no_wait, **spec)
    del item["spec"]["chartRef"]
    return item


def ready_condition(item):
    """The object's Ready condition, or an empty one if it is not about the present spec."""
    for condition in item.get("status", {}).get("conditions", []):
        is_current = condition.get("observedGeneration") == item["metadata"]["generation"]
        if condition["type"] == "Ready" and is_current:
            return condition
    return {}


@contextmanager
def git_http(folder):
    """Serves each repository below the folder for cloning, as Flux cannot use `git://`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            refs = self.upload_pack("/info/refs?service=git-upload-pack", b"", "--advertise-refs")
            self.answer("advertisement", b"001e# service=git-upload-pack\n0000" + refs)

        def do_POST(self):
            wanted = self.rfile.read(int(self.headers["Content-Length"]))
            self.answer("result", self.upload_pack("/git-upload-pack", wanted))

        def upload_pack(self, ending, stdin, *flags):
            repository = f"{folder}{self.path.removesuffix(ending)}"
            command = ["git", "upload-pack", "--stateless-rpc", *flags, repository]
            return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout

        def answer(self, kind, body):
            self.send_response(200)
            self.send_header("Content-Type", f"application/x-git-upload-pack-{kind}")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Controllers:
    """The three controllers, their API server (`server`), a registry and a Git server."""

    def __init__(self, folder, stack):
        self.folder = folder
        for name in ("cluster", "registry", "git", "storage", "tmp"):
            (folder / name).mkdir()
        self.server = stack.enter_context(servers.api_server(folder / "cluster"))
        self.server.namespace("flux-system")
        self._allow_ignore_rules()
        self.registry = stack.enter_context(servers.registry(folder / "registry"))
        self._git_url = stack.enter_context(git_http(folder / "git"))
        chart(folder / "git/charts/echo", "echo", files={"templates/seen.yaml": _ECHO})
        commit(folder / "git/charts")
        for program in PROGRAMS:
            self._start(program, stack)

    def _allow_ignore_rules(self):
        """The CRDs come from the `flux` program, and before Flux 2.9 they lack `spec.ignore`."""
        path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/ignore"
        rule = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        patch = [{"op": "add", "path": path, "value": {"type": "array", "items": rule}}]
        crd = "crd/kustomizations.kustomize.toolkit.fluxcd.io"
        self.server.kubectl("patch", crd, "--type=json", "-p", json.dumps(patch))

    def _start(self, program, stack):
        # Every listener's default is all interfaces. The empty environment keeps out the machine's
        # proxies and credentials, and any address for events.
        metrics, health, storage = (f"127.0.0.1:{port}" for port in servers.free_ports(3))
        command = [
            "env", "-i", f"KUBECONFIG={self.server.configs['admin']}",
            f"HOME={self.folder / 'tmp'}", f"TMPDIR={self.folder / 'tmp'}",
            "RUNTIME_NAMESPACE=flux-system", shutil.which(program),
            f"--metrics-addr={metrics}", f"--health-addr={health}",
        ]  # fmt: skip
        if program == "source-controller":
            command += [f"--storage-addr={storage}", f"--storage-adv-addr={storage}"]
            command += [f"--storage-path={self.folder / 'storage'}"]
        else:
            command += ["--requeue-dependency=1s"]
        stack.enter_context(servers.process(command, self.folder / f"{program}.log"))
        self.wait_for(
            lambda: urllib3.request("GET", f"http://{health}/readyz", retries=False).status == 200,
            f"{program} to start",
        )

    def repository(self):
        """A new folder that the Git server serves, and its URL."""
        name = f"{uuid.uuid4().hex}/repository"
        return self.folder / "git" / name, f"{self._git_url}/{name}"

    def add_chart_source(self):
        self.server.apply(git_source("charts", f"{self._git_url}/charts"))

    def artifact_source(self, name):
        """An OCIRepository for an artifact that nobody has pushed yet."""
        url = f"oci://{self.registry}/{uuid.uuid4().hex}"
        spec = {"interval": "1h", "url": url, "ref": {"tag": "latest"}, "insecure": True}
        return manifest(SOURCES, "OCIRepository", name, "flux-system", spec=spec)

    def push(self, folder, source):
        """Push the folder as that OCIRepository's artifact. Returns Flux's name of the revision."""
        pushed = run(
            "flux", "push", "artifact", f"{source['spec']['url']}:latest", "--path", folder,
            "--ignore-paths", ".git/", "--source", "test", "--revision", "test", "-o", "json",
        )  # fmt: skip
        return f"latest@{pushed.ok().json['digest']}"

    def deploy(self, files, name="test", path="./", **spec):
        """Let a new Kustomization apply these files. Returns its Ready condition, true or false."""
        folder, url = self.repository()
        commit(folder, files)
        source = ("GitRepository", name)
        self.server.apply(git_source(name, url), owner(name, path, source, **spec))
        self.reconcile("gitrepository", name)
        return ready_condition(self.reconcile("kustomization", name))

    def get(self, kind, name, namespace="flux-system"):
        """The object, or an empty map if there is none."""
        arguments = kind, name, "-n", namespace, "--ignore-not-found", "-o", "json"
        return json.loads(self.server.kubectl("get", *arguments) or "{}")

    def list(self, kinds, *flags):
        return json.loads(self.server.kubectl("get", kinds, "-A", *flags, "-o", "json"))["items"]

    def reconcile(self, kind, name, namespace="flux-system"):
        """Do as `flux reconcile` does, but return the object whether or not it is ready."""
        token = uuid.uuid4().hex
        request = f"reconcile.fluxcd.io/requestedAt={token}"
        manager = "--field-manager=flux"  # kustomize-controller removes what kubectl has set.
        self.server.kubectl(
            "annotate", "--overwrite", manager, "-n", namespace, kind, name, request
        )
        item = {}

        def is_handled():
            item.update(self.get(kind, name, namespace))
            is_over = ready_condition(item).get("status") in ("True", "False")
            return is_over and item["status"].get("lastHandledReconcileAt") == token

        self.wait_for(is_handled, f"{kind} {name} to be reconciled")
        return item

    def values(self, name="app", namespace="apps"):
        """The values that the chart of an `echo_release` saw, or None before it is installed."""
        seen = self.get("configmap", f"{name}-seen", namespace)
        return json.loads(seen["data"]["values"]) if seen else None

    def wait_for_values(self, values, name="app", namespace="apps"):
        """Wait, without asking for a reconciliation, until the release is ready with these."""

        def has_them():
            ready = ready_condition(self.get("helmrelease", name, namespace))
            return self.values(name, namespace) == values and ready.get("status") == "True"

        self.wait_for(has_them, f"{name} to have the values {values}")

    def helm_revisions(self, name="app"):
        """The numbers of the revisions in Helm's own storage."""
        stored = self.list("secrets", "-l", f"owner=helm,name={name}")
        return sorted(int(item["metadata"]["labels"]["version"]) for item in stored)

    def wait_for(self, condition, what):
        """On a timeout, fail with the state of each Flux object and the place of the logs."""
        with suppress(TimeoutError):
            return servers.wait_for(condition, what, seconds=60)
        states = self.server.kubectl("get", ",".join(_FLUX_KINDS), "-A")
        pytest.fail(f"Gave up waiting for {what}. The logs are in {self.folder}.\n{states}")

    def clear(self):
        """Remove Flux's objects, and the ConfigMaps and Secrets of the namespace `apps`."""
        for kinds in _FLUX_KINDS:
            self.server.kubectl("delete", kinds, "--all", "-A", "--timeout=60s")
        self.server.kubectl("delete", "configmaps,secrets", "--all", "-n", "apps")


@pytest.fixture(scope="session")
def running_controllers(tmp_path_factory):
    # No package has these programs, so this skips even under CI=true.
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        pytest.skip(f"not on PATH: {', '.join(missing)}")
    with ExitStack() as stack:
        yield Controllers(tmp_path_factory.mktemp("controllers"), stack)


@pytest.fixture
def controllers(running_controllers):
    running_controllers.add_chart_source()
    yield running_controllers
    running_controllers.clear()
