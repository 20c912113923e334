"""Time helm-inlay beside its peers, and check that all of them give the same values."""

import argparse
import os
import shutil
import sys
import tempfile
from functools import reduce
from pathlib import Path

import inputs
from fleet import fleet
from goals import goals
from support import flux, programs, servers
from support.harness import (
    KUSTOMIZE,
    LOCAL,
    Result,
    commit,
    helm_values,
    manifest,
    parse,
    release,
    resource_list,
    run,
    write,
)
from timing import race, table, times

INLAY = ["helm-inlay"]
YQ = [
    "yq",
    ".items[] |= (.spec.values = ("
    + " * ".join(f'load("values/" + .metadata.name + "/{name}.yaml")' for name in inputs.FILES)
    + "))",
]
HELMFILE = [
    "helmfile",
    "write-values",
    "--skip-deps",
    "--output-file-template",
    "out/{{ .Release.Name }}.yaml",
]
UNRESTRICTED = "--load-restrictor=LoadRestrictionsNone"


def values_in(timing):
    """Each release's values. Its `{}` stays in a ConfigMap, which is merged in again."""
    items = Result(0, timing.output, "").items
    other_clusters = {
        item["metadata"]["name"]: item for item in items if item["kind"] == "ConfigMap"
    }

    def values_of(spec):
        texts = (
            other_clusters[entry["name"]]["data"][entry.get("valuesKey", "values.yaml")]
            for entry in spec.get("valuesFrom", ())
        )
        return reduce(_merged, [*(parse(text)[0] for text in texts), spec["values"]])

    releases = (item for item in items if item["kind"] == "HelmRelease")
    return {item["metadata"]["name"]: values_of(item["spec"]) for item in releases}


def _merged(lower, upper):
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    return {**lower, **{key: _merged(lower.get(key), value) for key, value in upper.items()}}


def by_yq(folder, count):
    return values_in(race(folder, YQ, stdin=inputs.layered_files(folder, count), runs=1)[0])


def peers(folder, _):
    def row(count):
        inputs.helmfile(folder, count)
        rivals = [YQ, HELMFILE] if count <= 100 else [YQ]
        ours, yq, *helmfile = race(
            folder, INLAY, *rivals, stdin=inputs.layered_files(folder, count)
        )
        assert values_in(ours) == values_in(yq)
        if not helmfile:
            return count, ours, f"{ours.megabytes:.0f} MB", f"{yq} ({times(yq, ours)})", "not run"
        assert values_in(ours) == {
            n: parse((folder / f"out/{n}.yaml").read_text())[0] for n in inputs.names(count)
        }
        return (
            count,
            ours,
            f"{ours.megabytes:.0f} MB",
            *(f"{t} ({times(t, ours)})" for t in (yq, *helmfile)),
        )

    table(
        "The function and its peers",
        ["Releases", "helm-inlay", "Memory", "yq", "helmfile"],
        map(row, (1, 100, 1000)),
    )
    bare, with_yaml = race(
        folder, [sys.executable, "-c", "pass"], [sys.executable, "-c", "import yaml"]
    )
    print(f"\nPython starts in {bare}, and in {with_yaml} with `import yaml`.")


def scaling(folder, _):
    wanted = by_yq(folder, 1000)

    def row(make):
        small, large = (
            race(folder, INLAY, stdin=make(folder, count))[0] for count in (1000, 10_000)
        )
        got = values_in(small)
        assert (
            got == wanted if make not in (inputs.shared_file, inputs.for_each) else len(got) == 1000
        )
        assert large.output.count("\n  kind: HelmRelease") == 10_000
        memory = (
            f"{small.megabytes:.0f} MB, "
            f"{large.megabytes:.0f} MB ({large.megabytes / small.megabytes:.1f}x)"
        )
        return make.__name__.replace("_", " "), small, f"{large} ({times(large, small)})", memory

    shapes = (
        inputs.layered_files,
        inputs.values_from,
        inputs.spec_for_each_release,
        inputs.for_each,
        inputs.shared_file,
    )
    table("Ten times as many releases", ["Shape", "1,000", "10,000", "Memory"], map(row, shapes))


def large_list(folder, _):
    ours, yq = race(folder, INLAY, ["yq", "."], stdin=inputs.large_list(folder))
    assert values_in(ours) == by_yq(folder, 20)
    table(
        "A 20 MB list with 20 releases",
        ["helm-inlay", "`yq .`"],
        [(ours, f"{yq} ({times(yq, ours)})")],
    )


def whole_build(folder, _):
    env, build = {"HELM_INLAY_ROOT": folder}, [*KUSTOMIZE, "inlay"]

    def with_stand_in(script):
        write(folder, {"bin/helm-inlay": f"#!/bin/sh\n{script}\n"})
        (folder / "bin/helm-inlay").chmod(0o755)
        return ["env", f"PATH={folder}/bin:{os.environ['PATH']}", *build]

    def row(count):
        inputs.kustomizations(folder, count)
        record = with_stand_in(f"{shutil.which('helm-inlay')} | tee recorded")
        race(folder, record, env=env, runs=1)
        replay = with_stand_in("cat > /dev/null; cat recorded")
        generator = ["kustomize", "build", UNRESTRICTED, "generator"]
        ours, floor, theirs = race(folder, build, replay, generator, env=env)
        assert values_in(ours) == values_in(floor) == by_yq(folder, count)
        return count, ours, floor, f"{theirs} ({times(theirs, ours)})"

    table(
        "A whole `kustomize build`",
        ["Releases", "With helm-inlay", "With its output replayed", "With configMapGenerator"],
        map(row, (1, 100, 300, 1000)),
    )


def live(folder, _):
    with servers.api_server(folder) as server:
        server.define_kind("example.com", "Network", "networks")
        server.apply(
            *(
                manifest("example.com/v1", "Network", f"n{i}", status={"id": f"net-{i}"})
                for i in range(200)
            )
        )
        env = {"KUBECONFIG": server.configs["reader"], "KUBECACHEDIR": folder / "cache"}

        def row(objects):
            source = {"apiVersion": "example.com/v1", "kind": "Network", "sourcePath": "/status/id"}
            refs = [
                {**source, "name": f"n{i % objects}", "targetPath": f"ids.n{i}"} for i in range(200)
            ]
            text = resource_list([release(valuesFromResource=refs)])
            known = len(server.requests())
            run("helm-inlay", stdin=text, cwd=folder, env=env).ok()
            gets = sum("/networks/" in path for _, path in server.requests()[known:])
            loop = (
                f"for i in $(seq 0 199); do kubectl get network -n apps n$((i % {objects})) -o "
                f"'jsonpath={{.status.id}} '; done"
            )
            ours, kubectl = race(folder, INLAY, ["sh", "-c", loop], stdin=text, env=env)
            assert list(values_in(ours)["app"]["ids"].values()) == kubectl.output.split()
            return objects, gets, ours, f"{kubectl} ({times(kubectl, ours)})"

        table(
            "200 live references",
            ["Objects", "Object GETs", "helm-inlay", "A `kubectl get` for each"],
            map(row, (20, 200)),
        )


def features(folder, options):
    def function(title, text):
        return title, race(folder, INLAY, stdin=text)[0]

    def rows():
        for file in options.values:
            write(folder, {file.name: file.read_bytes()})
            text = resource_list([release()], helm_values(layers=[{"file": file.name}]))
            yield function(f"One release with {file.name} ({file.stat().st_size // 1000} kB)", text)
        for count in (1, 1000):
            yield function(
                f"`forEach` with ten expressions, {count:,}", inputs.for_each(folder, count)
            )
            yield function(f"Three JSONPaths, {count:,}", inputs.json_paths(folder, count))
        for count in (1, 100):
            yield from _commands(folder / str(count), count)

    table("Other features, by number of releases", ["What", "Time"], rows())


def _commands(folder, count):
    inputs.kustomizations(folder, count)
    pipeline = {"mutators": [{"exec": "helm-inlay", "configPath": "inlay.yaml"}]}
    source = {"kind": "GitRepository", "name": "here"}
    repository = manifest(
        "source.toolkit.fluxcd.io/v1",
        "GitRepository",
        "here",
        spec={"url": folder.as_uri(), "ref": {"branch": "main"}},
    )
    write(
        folder,
        {
            "kpt/Kptfile": manifest("kpt.dev/v1", "Kptfile", "kpt", None, pipeline=pipeline),
            "kpt/releases.yaml": (folder / "inlay/releases.yaml").read_text(),
            "kpt/inlay.yaml": helm_values(
                annotations=LOCAL, layers=[{"file": f"/{x['file']}"} for x in inputs.PER_RELEASE]
            ),
            "locked/kustomization.yaml": {
                "resources": ["../inlay/releases.yaml", "source.yaml"],
                "transformers": ["inlay.yaml"],
            },
            "locked/source.yaml": repository,
            "locked/inlay.yaml": helm_values(
                layers=[{**layer, "sourceRef": source} for layer in inputs.PER_RELEASE]
            ),
            "cluster/apps.yaml": flux.kustomization("apps", "./inlay"),
        },
    )
    commit(folder)
    run("helm-inlay", "lock", folder / "locked").ok()
    write(folder, {"values/app-00000/env.yaml": "changed: true\n"})
    commands = {
        "`kustomize build`": [*KUSTOMIZE, "inlay"],
        "`kustomize build`, from a lock": [*KUSTOMIZE, UNRESTRICTED, "locked"],
        "`kpt fn render`, again": ["kpt", "fn", "render", "--allow-exec", "kpt"],
        "`build`": [*INLAY, "build", "inlay"],
        "`build --flux`": [*INLAY, "build", "--flux", "cluster", "-o", "out"],
        "`explain`": [*INLAY, "explain", "inlay"],
        "`diff`": [*INLAY, "diff", "inlay"],
    }
    for title, command in commands.items():
        yield f"{title}, {count}", race(folder, command, codes=(int("diff" in command),))[0]


SECTIONS = {
    section.__name__: section
    for section in (goals, fleet, peers, scaling, large_list, whole_build, live, features)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument(
        "--values", nargs="+", default=[], type=Path, help="charts' values files to time too"
    )
    parser.add_argument(
        "--repository",
        nargs="+",
        default=[],
        metavar="DIR:CLUSTER[:NAMESPACE/SOURCE]",
        help="Git clones to time in the section goals, each with a cluster's directory in it",
    )
    parser.add_argument(
        "--charts-from", metavar="CACHE", help="a cache that `check` has filled for those clones"
    )
    parser.add_argument(
        "--flux-local", default=shutil.which("flux-local"), metavar="PROGRAM", help="a further peer"
    )
    options = parser.parse_args()
    programs.put_on_path()
    programs.install(["yq", "helmfile", "helm", "kustomize", "flux", "time"])
    for name in options.sections or SECTIONS:
        with tempfile.TemporaryDirectory() as folder:
            os.environ.update(KUBECONFIG=f"{folder}/none", HELM_INLAY_CACHE=f"{folder}/.cache")
            SECTIONS[name](Path(folder), options)


if __name__ == "__main__":
    main()
