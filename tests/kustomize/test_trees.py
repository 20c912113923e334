"""Random trees, against the real Flux on the same tree without the function.

`TREES=0:1000 pytest -s tests/test_trees.py` runs those seeds, and prints the counts.
"""

import json
import os
import re
from base64 import b64decode
from collections import Counter

from support import flux, release_values
from support.harness import commit, config_map, kustomize, parse, ref, release, run, secret, write
from support.trees import OUTSIDE, SEED, Tree

FIRST, END = map(int, os.environ.get("TREES", "0:30").split(":"))
BATCH = 30  # trees in one repository, as starting a program takes longer than building one
OWNER = "kustomize.toolkit.fluxcd.io/name"
NOT_COMPARED = (OWNER, "kustomize.toolkit.fluxcd.io/namespace", "reconcile.fluxcd.io/watch")
IN_THE_CLUSTER = json.dumps({"a": "cluster", "m": {"b": "cluster"}})
HASH = "[2456789bcdfghkmt]{10}"
SOURCE = ("GitRepository", "flux-system")
REFUSAL = re.compile("after the function has run|and it must stay by reference")


def test_every_way_to_build_gives_the_chart_what_flux_gives_it(cluster, tmp_path_factory):
    env = {"KUSTOMIZE_PLUGIN_HOME": tmp_path_factory.mktemp("plugins")}
    run("helm-inlay", "install", env=env).ok()
    counts, faults = Counter(), []
    for first in range(FIRST, END, BATCH):
        trees = [Tree(seed) for seed in range(first, min(first + BATCH, END))]
        for tree, way, verdict in verdicts(trees, cluster, tmp_path_factory.mktemp("trees"), env):
            is_fault = verdict not in ("right", "refused")
            counts[way, "wrong" if is_fault else verdict] += 1
            faults += [f"{tree.name}, {way}: {verdict}"] * is_fault
            if verdict != "right":
                print(f"{tree.name}, {way}: {verdict}")
        print(f"{first + len(trees) - FIRST} trees: {sorted(counts.items())}", flush=True)
    assert not faults
    assert counts["build", "right"] == counts["build --flux", "right"] >= 0.95 * (END - FIRST)
    assert counts["kustomize", "refused"] <= counts["build", "right"] / 10


def verdicts(trees, server, folder, env):
    twins, ours = folder / "twins", folder / "ours"
    for tree in trees:
        write(twins, tree.files(twin=True))
    wanted = built_by_flux(twins, [owner for tree in trees for owner in owners_of(tree)])
    trees = [tree for tree in trees if all(name_of(o) in wanted for o in owners_of(tree))]
    for tree in trees:
        write(ours, tree.files(twin=False))
    commit(ours, {"cluster/owners.yaml": [owners_of(tree)[-1] for tree in trees]})
    build = ["helm-inlay", "build", "--plain-secrets", "-o"]
    run(*build, folder / "fleet", "--flux", "cluster", cwd=ours).ok()
    run(*build, folder / "alone", "cluster", *(tree.top for tree in trees), cwd=ours).ok()
    rendered = objects_of(flux_build(folder / "fleet").ok().out)
    comparisons = {}
    for tree in trees:
        without_fields, with_fields = (wanted[name_of(owners_of(tree)[i])] for i in (0, -1))
        alone = parse((folder / "alone" / tree.top / "manifests.yaml").read_text())
        comparisons[tree, "build --flux"] = Comparison(tree, with_fields, rendered[tree.name])
        comparisons[tree, "build"] = Comparison(tree, without_fields, alone)
        plain = kustomize(ours / tree.top, env=env)
        if plain.code:
            yield tree, "kustomize", "refused" if REFUSAL.search(plain.err) else plain.err
        else:
            comparisons[tree, "kustomize"] = Comparison(tree, without_fields, plain.objects)
    stacks = [stack for each in comparisons.values() for pair in each.stacks for stack in pair]
    answers = chart_values(server, stacks)
    yield from ((*key, each.verdict(answers)) for key, each in comparisons.items())


def owners_of(tree):
    """Flux Kustomizations for its directory: first one without fields, and last its own."""
    own = flux.kustomization(tree.name, tree.top, SOURCE, **tree.fields)
    return [flux.kustomization(f"{tree.name}-alone", tree.top, SOURCE)] * bool(tree.fields) + [own]


def built_by_flux(root, owners):
    """The objects of each that Flux can build, by its name."""
    done = flux_build(write(root, {"cluster/owners.yaml": owners}))
    if not done.code:
        return objects_of(done.out)
    if not (half := len(owners) // 2):
        print(f"Flux refuses {name_of(owners[0])}: {done.err[-300:]}")
        return {}
    return built_by_flux(root, owners[:half]) | built_by_flux(root, owners[half:])


def flux_build(root):
    write(root.parent, {"root.yaml": flux.kustomization("root", "cluster", SOURCE)})
    return run(
        "flux", "build", "kustomization", "root", "--dry-run", "--recursive",
        "--path", root / "cluster", "--kustomization-file", root.parent / "root.yaml",
        "--local-sources", f"GitRepository/flux-system/flux-system={root}",
    )  # fmt: skip


def objects_of(text):
    by_owner = {}
    for item in parse(text):
        by_owner.setdefault(item["metadata"]["labels"][OWNER], []).append(item)
    return by_owner


class Comparison:
    """`stacks` has each release's own values and references, as wanted and as built."""

    def __init__(self, tree, wanted, got):
        wanted, got = Objects(wanted), Objects(got)
        self.fault, self.stacks = next(got.differences_from(wanted), None), []
        for key, item in () if self.fault else wanted.of_kind("HelmRelease").items():
            arm = item["metadata"].get("annotations", {}).get("arm", "")
            chart = item["spec"]["chartRef"]["name"]
            (app,) = (app for app in tree.apps if (app.name, app.arm) == (chart, arm))
            pair = with_layers(*wanted.inputs(key), app.layers()), got.inputs(key)
            self.stacks.append([json.dumps(stack) for stack in pair])

    def verdict(self, answers):
        for before, after in (map(answers.get, pair) for pair in self.stacks):
            if before == flux.REFUSED or before != after:
                return f"{before} became {after}"
        return self.fault or "right"


def with_layers(values, references, layers):
    """Each layer as a ConfigMap, in the place that the manual gives it."""

    def at(priority):
        return [as_reference(data) for rank, data in layers if rank == priority]

    def as_reference(data):
        return ref("layer"), config_map("layer", json.dumps(data))

    in_build = [holder["kind"] == "ConfigMap" and "uid" not in holder for _, holder in references]
    place = max((index + 1 for index, is_so in enumerate(in_build) if is_so), default=0)
    below = [*at(-1), *references[:place], *at(0), *references[place:], *at(1)]
    return ({}, [*below, as_reference(values), *at(2)]) if at(2) else (values, below)


def chart_values(server, stacks):
    """What Flux makes of each stack.

    Top-level keys merge independently, so one release can ask for all, each with keys of its own.
    Only a `targetPath` entry looks beyond its key.
    """
    stacks = list(dict.fromkeys(stacks))
    answers = {s: release_values.ask(server, *json.loads(s)) for s in stacks if "targetPath" in s}
    together = {f"{n}:": stack for n, stack in enumerate(stacks) if stack not in answers}
    values, references, texts = {}, [], {}
    for prefix, stack in together.items():
        own, entries = json.loads(stack)
        values |= {prefix + key: value for key, value in own.items()}
        for entry, holder in entries:
            text = holder["data"][entry.get("valuesKey", "values.yaml")]
            (held,) = parse(b64decode(text) if holder["kind"] == "Secret" else text)
            references.append(ref("all", valuesKey=f"k{len(texts)}"))
            texts[f"k{len(texts)}"] = json.dumps({prefix + k: v for k, v in held.items()})
    objects = [config_map("all", texts), release(values=values, valuesFrom=references)]
    answers |= {stack: {} for stack in together.values()}
    for key, value in flux.applied_values(server, objects).items():
        number, _, own_key = key.partition(":")
        answers[together[f"{number}:"]][own_key] = value
    return answers


class Objects:
    def __init__(self, items):
        self.all = {(i["kind"], i["metadata"].get("namespace"), name_of(i)): i for i in items}

    def of_kind(self, *kinds):
        return {key: item for key, item in self.all.items() if key[0] in kinds}

    def inputs(self, key):
        """A release's own values, and each reference with the object as the cluster has it."""
        spec = self.all[key]["spec"]
        references = spec.get("valuesFrom") or []
        return spec.get("values") or {}, [(r, self._held(r, key[1])) for r in references]

    def _held(self, entry, namespace):
        item = self.all.get((entry["kind"], namespace, entry["name"]))
        if item and not SEED.items() <= item["metadata"].get("annotations", {}).items():
            return item
        make = secret if entry["kind"] == "Secret" else config_map
        return {**make(OUTSIDE, IN_THE_CLUSTER), "uid": "made in the cluster"}

    def named(self):
        """The ConfigMaps and Secrets that something names."""
        found = set()
        for (_, namespace, _), item in self.of_kind("HelmRelease", "Pod").items():
            entries = item["spec"].get("valuesFrom") or []
            entries = entries + [ref(**v["configMap"]) for v in item["spec"].get("volumes", [])]
            found |= {(e["kind"], namespace, e["name"]) for e in entries if e["name"] != OUTSIDE}
        return found

    def differences_from(self, wanted):
        yield from (f"{key} is named, but not there" for key in self.named() - self.all.keys())
        # A base that settles a generated name itself does so before an overlay's suffix.
        text = re.sub(rf'(-{HASH})(-[\w-]+)"', r'\2\1"', json.dumps(list(self.all.values())))
        yield from Objects(json.loads(text))._differences_from(wanted)

    def _differences_from(self, wanted):
        # What a base had to keep by reference is left over if nothing names it in the end.
        kept = {key: item for key, item in self.of_kind("ConfigMap").items() if "-inlay" in key[2]}
        for key in wanted.all.keys() - self.all.keys():
            is_generated = key[0] == "ConfigMap" and re.search(f"-{HASH}$", key[2])
            is_kept = any(wanted.all[key].get("data") == item["data"] for item in kept.values())
            if not (is_generated and (key in wanted.named() or is_kept)):
                yield f"{key} is lost"
        for key in self.all.keys() - wanted.all.keys() - self.named() - kept.keys():
            yield f"{key} is extra"
        for key in self.all.keys() & wanted.all.keys():
            changes = release_values.changes(comparable(wanted.all[key]), comparable(self.all[key]))
            yield from (f"{key} {change}" for change in changes)


def comparable(item):
    labels = {k: v for k, v in item["metadata"].get("labels", {}).items() if k not in NOT_COMPARED}
    spec = {k: v for k, v in item.get("spec", {}).items() if k not in ("values", "valuesFrom")}
    return {**item, "metadata": {**item["metadata"], "labels": labels}, "spec": spec}


def name_of(item):
    return item["metadata"]["name"]
