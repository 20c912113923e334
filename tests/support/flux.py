"""Ask the real Flux which values a chart gets."""

import base64
import itertools
import json
import tempfile

from support.harness import manifest, parse, run, to_yaml, write

REFUSED = "<Flux refuses it>"
_COLLECTIONS = {
    "ConfigMap": "/api/v1/namespaces/{}/configmaps",
    "Secret": "/api/v1/namespaces/{}/secrets",
    "HelmRelease": "/apis/helm.toolkit.fluxcd.io/v2/namespaces/{}/helmreleases",
}
_numbers = itertools.count()


def kustomization(name="test", path="./", source=("GitRepository", "repository"), **spec):
    spec = {"interval": "1h", "path": path, "prune": True, **spec}
    spec["sourceRef"] = {"kind": source[0], "name": source[1]}
    return manifest(
        "kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "flux-system", spec=spec
    )


def build_path(root, owner):
    """Run Flux's build of one Kustomization, in a source that starts at `root`."""
    with tempfile.TemporaryDirectory() as folder:
        write(folder, {"owner.yaml": owner})
        files = ["--path", f"{root}/{owner['spec']['path']}"]
        files += ["--kustomization-file", f"{folder}/owner.yaml"]
        return run("flux", "build", "kustomization", owner["metadata"]["name"], "--dry-run", *files)


def build(objects, variables):
    """The objects as kustomize-controller applies them, or None if it cannot."""
    with tempfile.TemporaryDirectory() as folder:
        write(folder, {"all.yaml": to_yaml(*objects)})
        done = build_path(folder, kustomization(postBuild={"substitute": variables or {}}))
    return None if done.code else parse(done.out)


def without_hashes(objects):
    """Objects whose references work as they are, as if `nameReference` were configured."""
    return parse(to_yaml(*objects).replace("needsHashSuffix", "hadHashSuffix"))


def chart_values(server, objects, variables=None, outside=(), name="app"):
    """`outside` are objects that exist in the cluster, and so are not substituted."""
    return applied_values(server, build(objects, variables), outside, name)


def applied_values(server, built, outside=(), name="app"):
    if built is None:
        return REFUSED
    namespace = f"judge-{next(_numbers)}"
    server.namespace(namespace)
    for item in (*built, *outside):
        item = {**item, "metadata": {"name": item["metadata"]["name"]}}
        if item["kind"] in _COLLECTIONS and not server.put(
            _COLLECTIONS[item["kind"]].format(namespace), item
        ):
            return REFUSED
    return shown_values(server, namespace, name)


def shown_values(server, namespace, name):
    done = run(
        "flux", "debug", "helmrelease", name, "-n", namespace, "--show-values", env=server.env
    )
    if done.code:
        assert "chart values reference" in done.err, done.err
        return REFUSED
    return next(iter(parse(done.out)), {})


def helm_sees(folder, *values_files):
    """The values that a chart's template gets from the real Helm, or REFUSED."""
    chart = {"apiVersion": "v2", "name": "echo", "version": "1.0.0"}
    write(
        folder,
        {
            "echo/Chart.yaml": chart,
            "echo/templates/echo.yaml": "json: {{ toJson .Values | b64enc }}\n",
        },
    )
    done = run("helm", "template", f"{folder}/echo", *(f"--values={file}" for file in values_files))
    return REFUSED if done.code else json.loads(base64.b64decode(parse(done.out)[0]["json"]))
