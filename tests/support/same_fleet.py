"""Ask Flux whether a rendered tree deploys what its source does.

    PYTHONPATH=tests python -m support.same_fleet SOURCE RENDERED CLUSTER [--source NAMESPACE/NAME]

In both trees, each Kustomization that Flux reaches from the directory CLUSTER goes through the
real `flux build`. Objects must be equal but for inlining, and Flux's own merge judges each release
whose values or references changed. A Kustomization of another source must be left as it is.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from support import programs, release_values, servers
from support.deployed import Deployed, RefusedError, is_kustomization

__all__ = ["Deployed", "RefusedError", "differences"]

_FREE_MARKS = (
    "reconcile.fluxcd.io/watch",
    "kustomize.toolkit.fluxcd.io/substitute",
    "config.kubernetes.io/origin",
)
_BUILT_IN = (
    "patches",
    "components",
    "ignoreMissingComponents",
    "images",
    "namePrefix",
    "nameSuffix",
)
_HASHED = re.compile(r".*-[2456789bcdfghkmt]{10}")


def differences(server, source_tree, rendered_tree, cluster_dir, own_sources=(), outside=()):
    """One line for each. Raises RefusedError if Flux cannot build the source itself."""
    return _judge(server, source_tree, rendered_tree, cluster_dir, own_sources, outside)[0]


def _judge(server, source_tree, rendered_tree, cluster_dir, own_sources, outside=()):
    with ThreadPoolExecutor(2) as pool:
        trees = source_tree, rendered_tree
        source, rendered = (
            pool.submit(Deployed, t, cluster_dir, own_sources, outside) for t in trees
        )
        old = source.result()
        try:
            new = rendered.result()
        except RefusedError as refusal:
            return [str(refusal)], "Flux cannot build the rendered tree"
        faults, jobs = list(_object_differences(old, new)), {}
        for name in sorted(old.releases().keys() & new.releases().keys()):
            if old.charts[name] != new.charts[name]:
                faults.append(f"{name}: its chart has other files")
            before, after = old.inputs(name), new.inputs(name)
            if json.dumps(before, sort_keys=True) == json.dumps(after, sort_keys=True):
                continue
            if before[1]:
                jobs[name] = pool.submit(release_values.compare, server, before, after)
            else:
                faults.append(f"{name}: it had no valuesFrom, and its values changed")
    verdicts = {name: job.result() for name, job in jobs.items()}
    unjudged = [name for name, verdict in verdicts.items() if verdict == release_values.UNJUDGED]
    faults += [
        f"{name}: {verdict}"
        for name, verdict in verdicts.items()
        if verdict not in (release_values.SAME, release_values.UNJUDGED)
    ]
    foreign = sum(is_kustomization(o) and k not in old.followed for k, o in old.objects.items())
    return faults, (
        f"{len(old.releases())} releases, of which {len(jobs)} changed form; "
        f"{foreign} Kustomizations not followed; "
        f"refused by Flux in the source too: {', '.join(unjudged) or 'none'}"
    )


def _object_differences(old, new):
    consumed, made = (
        {name for release in side.releases().values() for name in side.referents(release)}
        for side in (old, new)
    )
    for name, item in old.objects.items():
        own_name = item["metadata"]["name"]
        if name in new.objects:
            found = release_values.changes(_comparable(old, name), _comparable(new, name))
            yield from (f"{name} {change}" for change in found)
        elif name not in consumed:
            yield f"{name} is lost"
        elif name in made or (_HASHED.fullmatch(own_name) and new.names(item)):
            yield f"{name} is dropped, but still named"
    yield from (
        f"{name} is extra" for name in sorted(new.objects.keys() - old.objects.keys() - made)
    )


def _comparable(side, name):
    """An object less what may differ, because its effect is judged instead."""
    item = side.objects[name]
    metadata = dict(item["metadata"])
    for part in ("labels", "annotations"):
        marks = {k: v for k, v in (metadata.get(part) or {}).items() if k not in _FREE_MARKS}
        metadata[part] = {"": "", **marks}
    free = ("values", "valuesFrom") if item["kind"] == "HelmRelease" else ()
    if name in side.followed:
        free = _BUILT_IN if name == side.root else ("path", *_BUILT_IN)
    if not isinstance(item.get("spec"), dict):
        return {**item, "metadata": metadata}
    spec = {k: v for k, v in item["spec"].items() if k not in free}
    return {**item, "metadata": metadata, "spec": spec | side.unfollowed_parts.get(name, {})}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name in ("source_tree", "rendered_tree", "cluster_dir"):
        parser.add_argument(name)
    parser.add_argument(
        "--source", action="append", default=[], dest="own_sources", metavar="NAMESPACE/NAME",
        help="a further source that the trees serve",
    )  # fmt: skip
    options = parser.parse_args()
    programs.put_on_path()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["KUBECONFIG"] = f"{folder}/none"
        with servers.api_server(folder) as server:
            try:
                faults, covered = _judge(server, **vars(options))
            except RefusedError as refusal:
                print(f"Flux cannot build the source: {refusal}", file=sys.stderr)
                return 2
    print(*faults, f"{len(faults)} differences; {covered}", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
