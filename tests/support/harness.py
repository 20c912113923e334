"""Build inputs, run the command and its hosts, and read what they print."""

import base64
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml

from support.programs import need

FUNCTION = {"config.kubernetes.io/function": "exec:\n  path: helm-inlay\n"}
LOCAL = {"config.kubernetes.io/local-config": "true"}
DISABLED = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
HASHED = {"internal.config.kubernetes.io/needsHashSuffix": "enabled"}
KUSTOMIZE = ["kustomize", "build", "--enable-alpha-plugins", "--enable-exec"]


class Loader(yaml.CSafeLoader):
    """PyYAML's own reader, which knows nothing of the code under test."""


for tag in ("value", "merge", "timestamp"):
    Loader.add_constructor(f"tag:yaml.org,2002:{tag}", Loader.construct_yaml_str)
Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?\de[-+]\d+$"), "-123456789")


def parse(text):
    return [document for document in yaml.load_all(text, Loader) if document is not None]


def to_yaml(*documents):
    """Block YAML with every string quoted, so that no reader can retype one."""

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data):
            return True

    def quoted(dumper, text):
        simple = (
            text.isascii() and text.replace("-", "").replace(".", "").replace("/", "").isalnum()
        )
        bare = simple and text[0].isalpha() and len(text) > 1
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if bare else '"')

    Dumper.add_representer(str, quoted)
    return yaml.dump_all(documents, Dumper=Dumper, sort_keys=False, width=10**9)


def manifest(api_version, kind, name, namespace="apps", annotations=None, labels=None, **fields):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations, "labels": labels}
    metadata = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def release(name="app", namespace="apps", annotations=None, labels=None, version="v2", **spec):
    spec = {"interval": "1h", "chartRef": {"kind": "OCIRepository", "name": "chart"}, **spec}
    api_version = f"helm.toolkit.fluxcd.io/{version}"
    return manifest(api_version, "HelmRelease", name, namespace, annotations, labels, spec=spec)


def config_map(name, data, **metadata):
    data = {"values.yaml": data} if isinstance(data, str) else data
    return manifest("v1", "ConfigMap", name, **metadata, data=data)


def secret(name, data, **metadata):
    data = {"values.yaml": data} if isinstance(data, str) else data
    encoded = {key: base64.b64encode(text.encode()).decode() for key, text in data.items()}
    return manifest("v1", "Secret", name, **metadata, data=encoded)


def ref(name, kind="ConfigMap", **fields):
    return {"kind": kind, "name": name, **fields}


def helm_values(name="values", annotations=FUNCTION, **spec):
    return manifest("helm-inlay.dev/v1", "HelmValues", name, None, annotations, spec=spec)


def resource_list(items, config=None):
    head = {"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList"}
    return to_yaml({**head, "items": items, **({"functionConfig": config} if config else {})})


def write(folder, files):
    """Each file's content is bytes, text, one object, or a list of objects."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict | list):
            content = to_yaml(*(content if isinstance(content, list) else [content]))
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def assert_expected(path, text):
    if os.environ.get("UPDATE"):
        path.write_text(text)
    assert text == path.read_text()


def snapshot(folder):
    files = (
        path for path in Path(folder).rglob("*") if path.is_file() and ".git" not in path.parts
    )
    return {str(path.relative_to(folder)): path.read_text() for path in files}


@dataclass
class Result:
    code: int
    out: str
    err: str

    def ok(self):
        assert self.code == 0, self.err
        return self

    def fails(self, *fragments, code=1):
        assert self.code == code, f"exit {self.code}: {self.err}"
        assert "Traceback" not in self.err, self.err
        assert "internal error" not in self.err, self.err
        for fragment in fragments:
            assert fragment in self.err, self.err
        return self

    @property
    def items(self):
        documents = parse(self.ok().out)
        is_list = documents and documents[0].get("kind") == "ResourceList"
        return documents[0]["items"] if is_list else documents

    @property
    def objects(self):
        """What would reach the cluster."""
        return [
            i
            for i in self.items
            if not LOCAL.items() <= i["metadata"].get("annotations", {}).items()
        ]

    @property
    def kinds(self):
        return sorted(item["kind"] for item in self.objects)

    def find(self, kind, name=None):
        (found,) = (
            i for i in self.items if i["kind"] == kind and name in (None, i["metadata"]["name"])
        )
        return found

    def spec(self, name=None):
        return self.find("HelmRelease", name)["spec"]

    @property
    def values(self):
        return self.spec().get("values", {})

    @property
    def json(self):
        return json.loads(self.out)


def run(*command, stdin="", cwd=None, env=None, **options):
    if "/" not in str(command[0]):
        need(command[0])
    if command[0] == "helm-inlay" and command[1:]:
        need("kustomize")
    done = subprocess.run(
        [str(word) for word in command],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        cwd=cwd,
        env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
        timeout=300,
        **options,
    )
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


def kustomize(folder, **options):
    return run(*KUSTOMIZE, folder, **options)


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return run("git", *identity, *arguments, cwd=folder).ok().out.strip()


def commit(folder, files=None):
    write(folder, files or {})
    if not Path(folder, ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "change")
    return git(folder, "rev-parse", "HEAD")


def inlay_here(items, config=None):
    """The function's output objects, without starting a process. Raises its errors."""

    from helm_inlay.krm.resource_list import ResourceList
    from helm_inlay.kustomize.function.function_host import run_as_function

    resources = ResourceList(resource_list(items, config))
    kept = run_as_function(resources.items, resources.config, os.getcwd()).items
    return Result(0, "".join(resources.write(kept, [], in_place=False)), "")
