"""A small repository for the tests of `explain` and `diff`: two clusters that share two bases."""

import fcntl
import os
import pty
import struct
import subprocess
import termios

from support.edited_fleets import SOURCE, block, config_map, kustomization, release
from support.harness import commit, run, write
from support.programs import need

CLUSTERS = ["clusters/lab", "clusters/prod"]
CHARTS = """\
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts, namespace: apps}
spec: {interval: 1h, url: "https://charts.example.com"}
"""


def app(name, values, more="", chart=""):
    chart = (
        chart or f"chart: {name}, version: 1.0.0, sourceRef: {{kind: HelmRepository, name: charts}}"
    )
    return release(
        name, f"interval: 1h\nchart: {{spec: {{{chart}}}}}\n{more}{block('values', values)}"
    )


def cluster_files(name):
    variables = "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}\n"
    return {
        f"clusters/{name}/sync.yaml": SOURCE + kustomization("flux-system", f"clusters/{name}"),
        f"clusters/{name}/apps.yaml": kustomization("apps", f"overlays/{name}", variables),
        f"clusters/{name}/config.yaml": kustomization("config", f"config/{name}"),
        f"config/{name}/settings.yaml": config_map("settings", f"ZONE: {name}\n", "flux-system"),
        f"config/{name}/site.yaml": config_map("site", f"values.yaml: |\n  site: {name}\n"),
        f"config/{name}/charts.yaml": CHARTS,
        f"overlays/{name}/kustomization.yaml": "resources: [../../bases/shop, ../../bases/cart]\n",
    }


FILES = {
    **cluster_files("lab"),
    **cluster_files("prod"),
    "bases/shop/kustomization.yaml": "resources: [release.yaml]\n",
    "bases/shop/release.yaml": app(
        "shop",
        "image:\n  tag: one\nzone: ${ZONE}\n",
        "valuesFrom: [{kind: ConfigMap, name: site}]\n",
    ),
    "bases/cart/kustomization.yaml": "resources: [release.yaml]\n",
    "bases/cart/release.yaml": app("cart", "replicas: 1\n"),
}


class Repository:
    def __init__(self, folder):
        self.folder = folder
        commit(folder, FILES)

    def write(self, files):
        write(self.folder, files)
        return self

    def commit(self, files=None):
        commit(self.folder, files)
        return self

    def replace(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text
        return self.write({file: text.replace(old, new)})

    def run(self, *arguments, cwd=".", env=None):
        return run("helm-inlay", *arguments, cwd=self.folder / cwd, env=env)

    def place(self, file, text):
        """The `file:line` of the only line with this text."""
        lines = (self.folder / file).read_text().split("\n")
        (number,) = (number for number, line in enumerate(lines, 1) if text in line)
        return f"{file}:{number}"

    def on_terminal(self, columns, *arguments, **env):
        need("kustomize")
        screen, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
        env = {**os.environ, "TERM": "xterm", "COLUMNS": "", **env}
        command = ["helm-inlay", *arguments]
        subprocess.run(command, stdout=terminal, stderr=subprocess.PIPE, cwd=self.folder, env=env)
        try:
            os.set_blocking(screen, False)
            return os.read(screen, 65536).decode().replace("\r", "")
        finally:
            os.close(screen)
            os.close(terminal)
