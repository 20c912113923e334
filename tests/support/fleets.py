"""Small Flux repositories, and the check that their rendered trees deploy what they do."""

import json
import re
import shutil
from pathlib import Path

from support import flux
from support.harness import commit, manifest, parse, ref, release, run, to_yaml, write
from support.same_fleet import Deployed, differences

URL = "https://example.com/fleet"
OURS = ("GitRepository", "flux-system")
LAB = "clusters/lab"
COMPONENT = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
_NAMES = [{"kind": "HelmRelease", "path": "spec/valuesFrom/name"}]


def owner(name, path=None, source=OURS, **spec):
    """A Flux Kustomization. Its path is apps/NAME unless one is given."""
    return flux.kustomization(name, path or f"./apps/{name}", source, **spec)


def git_source(name="flux-system", url=URL, branch="main", **spec):
    spec = {"interval": "1m", "url": url, "ref": {"branch": branch}, **spec}
    return manifest("source.toolkit.fluxcd.io/v1", "GitRepository", name, "flux-system", spec=spec)


def cluster_files(*objects, directory=LAB, source=None, **own):
    """A bootstrapped cluster. Keywords are fields of its own Kustomization."""
    sync = [source or git_source(), owner("flux-system", f"./{directory}", **own)]
    return {f"{directory}/sync.yaml": sync, f"{directory}/apps.yaml": list(objects)}


def app(name, folder=None, values="a: 1", **listing):
    """A release with a generated ConfigMap of values, which can go inline."""
    folder = folder or f"apps/{name}"
    generator = {"name": name, "namespace": "apps", "files": ["values.yaml=values.txt"]}
    return {
        f"{folder}/kustomization.yaml": {
            "resources": ["release.yaml"],
            "configMapGenerator": [generator],
            "configurations": ["names.txt"],
            **listing,
        },
        f"{folder}/release.yaml": release(name, valuesFrom=[ref(name)]),
        f"{folder}/values.txt": values,
        f"{folder}/names.txt": {"nameReference": [{"kind": "ConfigMap", "fieldSpecs": _NAMES}]},
    }


def adding(path, value, kind="HelmRelease", **target):
    patch = json.dumps([{"op": "add", "path": path, "value": value}])
    return {"target": {"kind": kind, **target}, "patch": patch}


def setting(text):
    """A patch of every release's values, in which variables stand as they are written."""
    head = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: any}\n"
    return {"target": {"kind": "HelmRelease"}, "patch": f"{head}spec:\n  values:\n    {text}\n"}


def variables(**values):
    return {"substitute": values}


def generator(name, *copies, sources=None):
    """An ArtifactGenerator with one artifact. Each copy is a pair."""
    spec = {
        "sources": sources or [{"alias": "repo", "kind": OURS[0], "name": OURS[1]}],
        "artifacts": [
            {"name": name, "copy": [{"from": f"@{a}", "to": f"@artifact/{b}"} for a, b in copies]}
        ],
    }
    version = "source.extensions.fluxcd.io/v1beta1"
    return manifest(version, "ArtifactGenerator", name, "flux-system", spec=spec)


def operated(kind, name, **spec):
    return manifest("fluxcd.controlplane.io/v1", kind, name, "flux-system", spec=spec)


def unsettled(name, path=None, **spec):
    """A Kustomization that is left to Flux, as its buildMetadata cannot be rendered."""
    return owner(name, path, buildMetadata=["transformerAnnotations"], **spec)


class Fleet:
    """A repository in `root`, and its rendered tree in `out`."""

    def __init__(self, folder, server=None):
        self.root, self.out, self.server = Path(folder, "repository"), Path(folder, "out"), server

    def commit(self, *parts):
        commit(self.root, {name: content for part in parts for name, content in part.items()})
        return self

    def build(self, *arguments, **options):
        command = "helm-inlay", "build", "--flux", *arguments, "-o", self.out
        return run(*command, cwd=self.root, **options)

    def holds(self, *clusters, **judge):
        """Flux must deploy the same from the tree. It gets the source less its `# inlay` lines."""
        plain = self.root.with_name("plain")
        shutil.rmtree(plain, ignore_errors=True)
        shutil.copytree(self.root, plain, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        for file in plain.rglob("kustomization.yaml"):
            file.write_text(re.sub(r"(?m)^.*# inlay\n", "", file.read_text()))
        for directory in clusters or [LAB]:
            found = differences(self.server, plain, self.out, directory, **judge)
            assert not found, "\n".join([directory, *found])

    def check(self, *parts, flags=(), **judge):
        """Commit, build and judge. Gives what the build said."""
        said = self.commit(*parts).build(*flags).ok().err
        self.holds(**judge)
        return said

    def rendered(self):
        return sorted(str(f.parent.relative_to(self.out)) for f in self.out.rglob("manifests.yaml"))

    def spec_of(self, name, place=LAB):
        items = parse((self.out / place / "manifests.yaml").read_text())
        found = (i for i in items if i["kind"] != "GitRepository" and i["metadata"]["name"] == name)
        return next(found)["spec"]

    def deployed(self, cluster=LAB, **options):
        return Deployed(self.out, cluster, **options)

    def write(self, files):
        write(self.root, files)


def with_function(files, folder):
    """The same app, with a spec that changes nothing but that Flux cannot run."""
    spec = {"apiVersion": "helm-inlay.dev/v1", "kind": "HelmValues", "metadata": {"name": "v"}}
    listing = to_yaml(files[f"{folder}/kustomization.yaml"]) + "transformers: [spec.txt] # inlay\n"
    return {**files, f"{folder}/kustomization.yaml": listing, f"{folder}/spec.txt": spec}
