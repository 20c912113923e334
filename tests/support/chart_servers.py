"""Chart repositories and registries on loopback, filled by the real helm."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support import servers
from support.harness import manifest, run, write

SOURCES = "source.toolkit.fluxcd.io/v1"


def chart(folder, name="app", version="1.0.0", files=None, **fields):
    """Write a chart. `fields` go into its Chart.yaml."""
    about = {"apiVersion": "v2", "name": name, "version": version, **fields}
    return write(folder, {"Chart.yaml": about, **(files or {})})


def package(charts, folder):
    """The archives of these chart folders, which `helm package` writes into `folder`."""
    lines = run("helm", "package", *charts, "--destination", folder).ok().out.splitlines()
    return [Path(line.partition("saved it to: ")[2]) for line in lines if "saved it to: " in line]


@dataclass
class Site:
    """`requests` has the path and the Authorization header of each request so far."""

    folder: Path
    url: str = ""
    requests: list = field(default_factory=list)

    @property
    def paths(self):
        return [path for path, _ in self.requests]

    def add(self, *charts, absolute=False):
        """Package these chart folders, and index all that is here."""
        package(charts, self.folder)
        run("helm", "repo", "index", self.folder, *(["--url", self.url] if absolute else [])).ok()

    def helm_repository(self, name="charts", namespace="apps"):
        spec = {"interval": "1h", "url": self.url}
        return manifest(SOURCES, "HelmRepository", name, namespace, spec=spec)


@contextmanager
def site(folder, authorization=None, tls=None):
    """Serve a folder's files, if given only to that header and over that SSL context."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    served = Site(Path(folder))

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            served.requests.append((self.path, self.headers["Authorization"]))
            if authorization in (None, self.headers["Authorization"]):
                super().do_GET()
            else:
                self.send_error(401)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        served.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield served
        finally:
            server.shutdown()


@contextmanager
def chart_repository(folder, *charts, **options):
    """Serve these chart folders as a repository with an index. Yields its `Site`."""
    with site(folder, **options) as served:
        if charts:
            served.add(*charts)
        yield served


@dataclass
class ChartRegistry:
    folder: Path
    host: str

    @property
    def url(self):
        return f"oci://{self.host}/charts"

    def add(self, *charts, env=None):
        """Push these chart folders. Returns the digest of each."""
        pushes = (
            run("helm", "push", archive, self.url, "--plain-http", env=env).ok()
            for archive in package(charts, self.folder / "archives")
        )
        return [(done.out + done.err).partition("Digest: ")[2].split()[0] for done in pushes]

    def helm_repository(self, name="charts", namespace="apps"):
        spec = {"interval": "1h", "type": "oci", "url": self.url, "insecure": True}
        return manifest(SOURCES, "HelmRepository", name, namespace, spec=spec)

    def oci_repository(self, chart, name="chart", namespace="apps", **spec):
        spec = {"interval": "1h", "url": f"{self.url}/{chart}", "insecure": True, **spec}
        return manifest(SOURCES, "OCIRepository", name, namespace, spec=spec)


@contextmanager
def chart_registry(folder, *charts, auth=None):
    """A registry that holds these chart folders. Yields its `ChartRegistry`."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    with servers.registry(Path(folder), auth) as host:
        registry = ChartRegistry(Path(folder), host)
        if charts:
            registry.add(*charts)
        yield registry
