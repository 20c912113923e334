"""Real servers on loopback, which the tests start and stop."""

import json
import secrets
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import urllib3

from support.harness import parse, run
from support.programs import need


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if condition():
                return
        except (OSError, urllib3.exceptions.HTTPError):
            pass
        time.sleep(0.1)
    raise TimeoutError(f"{what} did not come up")


@contextmanager
def process(command, log):
    with open(log, "wb") as output:
        child = subprocess.Popen([str(word) for word in command], stdout=output, stderr=output)
    try:
        yield child
    finally:
        child.kill()
        child.wait()


def kubeconfig(path, contexts):
    """`contexts` maps each name to its cluster and user. The first is the current one."""
    config = {"apiVersion": "v1", "kind": "Config", "current-context": next(iter(contexts))}
    config["clusters"] = [{"name": n, "cluster": cluster} for n, (cluster, _) in contexts.items()]
    config["users"] = [{"name": n, "user": user} for n, (_, user) in contexts.items()]
    config["contexts"] = [{"name": n, "context": {"cluster": n, "user": n}} for n in contexts]
    Path(path).write_text(json.dumps(config))
    return str(path)


class ApiServer:
    """etcd and kube-apiserver with Flux's CRDs, and no controllers."""

    def __init__(self, folder, stack):
        need("etcd", "kube-apiserver", "kubectl", "flux", "openssl")
        self.folder = folder = Path(folder)
        client, peer, self.port = free_ports(3)
        self.tokens = {user: secrets.token_hex(16) for user in ("admin", "reader", "nobody")}
        groups = {"admin": ",system:masters"}
        rows = (
            f"{token},{user},{user}{groups.get(user, '')}\n" for user, token in self.tokens.items()
        )
        (folder / "tokens.csv").write_text("".join(rows))
        run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes",
            "-subj", "/O=system:masters/CN=holder",
            "-keyout", folder / "client.key", "-out", folder / "client.crt").ok()  # fmt: skip
        policy = {
            "apiVersion": "audit.k8s.io/v1",
            "kind": "Policy",
            "omitStages": ["ResponseComplete"],
        }
        rules = [{"level": "Metadata", "users": ["reader"]}]
        (folder / "audit.json").write_text(json.dumps({**policy, "rules": rules}))
        clients, peers = f"http://127.0.0.1:{client}", f"http://127.0.0.1:{peer}"
        self.url = f"https://127.0.0.1:{self.port}"
        etcd = [
            "etcd", "--data-dir", folder / "etcd", "--unsafe-no-fsync",
            "--listen-client-urls", clients, "--advertise-client-urls", clients,
            "--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers,
            "--initial-cluster", f"default={peers}",
        ]  # fmt: skip
        server = [
            "kube-apiserver", "--etcd-servers", clients, "--cert-dir", folder / "certs",
            "--bind-address", "127.0.0.1", "--secure-port", self.port,
            "--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none",
            "--service-cluster-ip-range", "10.0.0.0/24", "--authorization-mode", "RBAC",
            "--token-auth-file", folder / "tokens.csv", "--client-ca-file", folder / "client.crt",
            "--service-account-issuer", self.url,
            "--service-account-key-file", folder / "client.key",
            "--service-account-signing-key-file", folder / "client.key",
            "--audit-policy-file", folder / "audit.json", "--audit-log-path", folder / "audit.log",
        ]  # fmt: skip
        stack.enter_context(process(etcd, folder / "etcd.log"))
        self._command, self._running = server, stack.enter_context(ExitStack())
        self._running.enter_context(process(server, folder / "apiserver.log"))
        self.authority = str(folder / "certs/apiserver.crt")
        self.cluster = {"server": self.url, "certificate-authority": self.authority}
        self.configs = {
            user: kubeconfig(
                folder / f"kubeconfig-{user}", {"lab": (self.cluster, {"token": token})}
            )
            for user, token in self.tokens.items()
        }
        self.env = {"KUBECONFIG": self.configs["admin"], "KUBECACHEDIR": folder / "cache"}
        self._wait_until_ready()
        self.http = urllib3.PoolManager(maxsize=8, ca_certs=self.authority)
        components = "source-controller,kustomize-controller,helm-controller"
        flux = parse(run("flux", "install", "--export", "--components", components).ok().out)
        self.define(*(item for item in flux if item["kind"] == "CustomResourceDefinition"))
        self.kubectl(
            "create", "clusterrolebinding", "reader", "--clusterrole=cluster-admin", "--user=reader"
        )
        self.namespace("apps")

    def _wait_until_ready(self):
        wait_for(
            lambda: run("kubectl", "get", "--raw", "/readyz", env=self.env).code == 0,
            "kube-apiserver",
        )

    @contextmanager
    def stopped(self):
        """Kill kube-apiserver, and start it again on the same etcd afterwards."""
        self._running.close()
        try:
            yield
        finally:
            self._running.enter_context(process(self._command, self.folder / "apiserver.log"))
            self._wait_until_ready()

    def kubectl(self, *arguments, stdin=""):
        return run("kubectl", *arguments, stdin=stdin, env=self.env).ok().out

    def apply(self, *objects):
        listing = {"apiVersion": "v1", "kind": "List", "items": objects}
        self.kubectl(
            "apply", "--server-side", "--force-conflicts", "-f", "-", stdin=json.dumps(listing)
        )

    def define(self, *definitions):
        self.apply(*definitions)
        names = [f"crd/{definition['metadata']['name']}" for definition in definitions]
        self.kubectl("wait", "--for=condition=Established", *names)

    def define_kind(self, group, kind, plural, scope="Namespaced"):
        schema = {
            "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        }
        version = {"name": "v1", "served": True, "storage": True, "schema": schema}
        spec = {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [version],
        }
        head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
        self.define({**head, "metadata": {"name": f"{plural}.{group}"}, "spec": spec})

    def namespace(self, name):
        self.put(
            "/api/v1/namespaces",
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}},
        )

    def put(self, collection, item):
        """Server-side apply without starting kubectl. Returns whether the server took it."""
        headers = {
            "Authorization": f"Bearer {self.tokens['admin']}",
            "Content-Type": "application/apply-patch+yaml",
        }
        url = f"{self.url}{collection}/{item['metadata']['name']}?fieldManager=test&force=true"
        body = "".join(
            c if c.isprintable() else f"\\U{ord(c):08x}"
            for c in json.dumps(item, ensure_ascii=False)
        )
        return self.http.request("PATCH", url, body=body.encode(), headers=headers).status < 300

    def requests(self):
        """The method and path of each request that the user `reader` has made."""
        log = self.folder / "audit.log"
        events = map(json.loads, log.read_text().splitlines() if log.exists() else [])
        return [(event["verb"], event["requestURI"]) for event in events]


@contextmanager
def api_server(folder):
    with ExitStack() as stack:
        yield ApiServer(folder, stack)


def passwords(folder):
    """A registry's `auth`, which lets in `tester` with the password `open-sesame`."""
    bcrypt = "$2b$04$QYEkbKChfiH1AmKcqv8M2eA2BlcNbVtVFzqDA5nixmciXkbAPR2Lq"
    (folder / "users").write_text(f"tester:{bcrypt}\n")
    return {"htpasswd": {"realm": "test", "path": str(folder / "users")}}


@contextmanager
def registry(folder, auth=None):
    """Yields the registry's host and port."""
    need("docker-registry")
    (port,) = free_ports(1)
    config = {"version": "0.1", "storage": {"filesystem": {"rootdirectory": str(folder / "data")}}}
    config |= {"http": {"addr": f"127.0.0.1:{port}"}, **({"auth": auth} if auth else {})}
    (folder / "registry.json").write_text(json.dumps(config))
    with process(["docker-registry", "serve", folder / "registry.json"], folder / "registry.log"):
        wait_for(
            lambda: urllib3.request("GET", f"http://127.0.0.1:{port}/v2/", retries=False),
            "the registry",
        )
        yield f"127.0.0.1:{port}"


@contextmanager
def git_daemon(folder):
    """Serves each repository in the folder. Yields the URL that their names follow."""
    (port,) = free_ports(1)
    daemon = Path(run("git", "--exec-path").ok().out.strip(), "git-daemon")
    command = [
        daemon,
        "--listen=127.0.0.1",
        f"--port={port}",
        "--export-all",
        f"--base-path={folder}",
    ]
    with process(command, folder / "daemon.log"):
        wait_for(
            lambda: socket.create_connection(("127.0.0.1", port)).close() or True, "git daemon"
        )
        yield f"git://127.0.0.1:{port}"


S3_ENV = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "not-a-real-key"}


@contextmanager
def s3(folder):
    """Yields the endpoint's host and port, and a client with the bucket `values` made."""
    import botocore.session

    need("weed")
    key, password = S3_ENV.values()
    identity = {
        "name": key,
        "credentials": [{"accessKey": key, "secretKey": password}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [
        f"-{part}.port{suffix}"
        for part in ("s3", "master", "volume", "filer")
        for suffix in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        "weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3",
        f"-s3.config={folder / 's3.json'}", "-master.volumeSizeLimitMB=8", "-volume.max=16",
        "-volume.minFreeSpace=0", "-master.telemetry=false", "-s3.port.iceberg=0",
        *(f"{name}={port}" for name, port in ports.items()),
    ]  # fmt: skip
    endpoint = f"127.0.0.1:{ports['-s3.port']}"
    with process(command, folder / "weed.log"):
        wait_for(
            lambda: urllib3.request("GET", f"http://{endpoint}/", retries=False), "the S3 server"
        )
        client = botocore.session.get_session().create_client(
            "s3",
            "us-east-1",
            endpoint_url=f"http://{endpoint}",
            aws_access_key_id=key,
            aws_secret_access_key=password,
        )
        client.create_bucket(Bucket="values")
        yield endpoint, client
