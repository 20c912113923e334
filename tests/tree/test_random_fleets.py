"""Random fleets: whatever `build --flux` accepts must deploy what its source does.

FLEET_SEEDS=100-300 tries more of them.
"""

import os
import random
import re
import shutil

import pytest

from support.awkward import AwkwardPaths
from support.fleets import (
    COMPONENT,
    OURS,
    Fleet,
    adding,
    app,
    cluster_files,
    generator,
    git_source,
    operated,
    owner,
    setting,
    variables,
    with_function,
)
from support.harness import config_map, ref, release, run, secret, snapshot

FIRST, LAST = map(int, os.environ.get("FLEET_SEEDS", "1-2").split("-"))
CLUSTERS = ["clusters/a", "clusters/b"]
OUTSIDE = [secret("outside", {"ENV": "", "HIDDEN": ""}, namespace="flux-system")]
FILES = {
    **app("one"),
    **app("two", values="env: ${ENV}\nn: 2"),
    **app("deep", "apps/one/deep"),
    **app("inner", "scan/inner"),
    "scan/top.yaml": config_map("top", {"env": "is-${ENV}"}),
    "scan/bare/bare.yaml": config_map("bare", {"a": "b"}),
    "over/kustomization.yaml": {"resources": ["../apps/one", "../scan/top.yaml"]},
    "part/kustomization.yaml": {**COMPONENT, "commonAnnotations": {"part": "on"}},
    "chart/Chart.yaml": {"apiVersion": "v2", "name": "chart", "version": "1.0.0"},
    **{f"env/{name}/it.yaml": config_map("env", {"is": name}) for name in ("a", "b", "secret-ENV")},
    "local/it.yaml": release(
        "local",
        chartRef=None,
        chart={"spec": {"chart": "./chart", "sourceRef": ref(OURS[1], OURS[0], namespace=OURS[1])}},
    ),
}
PATHS = ["apps/one", "apps/one/deep", "apps/two", "apps", "scan", "scan/inner", "scan/bare", "over"]


class Maker:
    """Each Kustomization has a namespace of its own or a path of its own, so none fight."""

    def __init__(self, seed, may_break=False):
        self.random = random.Random(seed)
        self.awkward = AwkwardPaths(random.Random(seed), may_break)
        self.files = dict(FILES)
        self.count = 0

    def chance(self, percent):
        return self.random.randrange(100) < percent

    def leaf(self, name, source=OURS):
        path = self.random.choice([*PATHS, *PATHS, "local", "env/${ENV}"])
        choices = {
            "patches": [self.random.choice([setting('p: "${ENV}"'), setting("p: x${HIDDEN}")])],
            "components": ["../" * (path.count("/") + 1) + "part"],
            "namePrefix": "p-",
            "buildMetadata": ["transformerAnnotations"],
            "postBuild": self.post_build(),
            "targetNamespace": name,
        }
        spec = {field: value for field, value in choices.items() if self.chance(22)}
        spec["kubeConfig"] = {"secretRef": {"name": name}}
        return owner(name, f"./{path}", source, **spec)

    def post_build(self):
        holders = [ref("settings"), ref("outside", "Secret")][: self.random.choice([1, 1, 2])]
        return {"substituteFrom": holders}

    def children(self, depth=0):
        made = []
        for _ in range(self.random.randint(1, 2 if depth else 3)):
            self.count += 1
            name, form = f"k{self.count}", self.random.randrange(10)
            if form < 2 and not depth:
                self.files[f"lists/{name}/list.yaml"] = self.children(depth + 1)
                spec = {"postBuild": self.post_build()}
                if self.chance(40):
                    spec["patches"] = [adding("/spec/patches", [setting("q: 1")], "Kustomization")]
                made.append(owner(name, f"./lists/{name}", **spec))
            elif form == 2:
                tops = ("apps", "scan", "over", "part", "env", "local")
                copies = self.random.choice(
                    [[("repo/**", "")], [(f"repo/{top}/**", f"{top}/") for top in tops]]
                )
                made += [generator(name, *copies), self.leaf(name, ("ExternalArtifact", name))]
            elif form == 3:
                template = self.leaf(f"{name}-<< inputs.n >>")
                inputs = [{"n": "x"}, {"n": "z"}]
                made.append(operated("ResourceSet", name, inputs=inputs, resources=[template]))
            else:
                made.append(self.leaf(name))
        return made

    def awkward_children(self, number):
        for name in (f"odd{n}" for n in range(number)):
            self.files |= {f"odd/{name}/{n}": text for n, text in self.awkward.path(name).items()}
            yield owner(name, f"./odd/{name}", kubeConfig={"secretRef": {"name": name}})

    def fleet(self, awkward=2):
        shared = [*self.children(), *self.awkward_children(awkward)]
        for directory in CLUSTERS:
            name = directory[-1]
            own = {"postBuild": variables(ENV=name) if self.chance(70) else self.post_build()}
            if self.chance(25):
                own["patches"] = [adding("/spec/timeout", "9m", "Kustomization")]
            source = git_source(ignore="/scan/bare/*.md" if self.chance(30) else "")
            settings = config_map("settings", {"ENV": name}, namespace="flux-system")
            objects = [settings, *shared, *(self.children(1) if self.chance(60) else ())]
            self.files |= cluster_files(*objects, directory=directory, source=source, **own)
        return with_function(self.files, "apps/two") if self.chance(30) else self.files


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_a_random_fleet_deploys_the_same_when_built_at_once_or_by_cluster(seed, tmp_path, cluster):
    fleet = Fleet(tmp_path, cluster).commit(Maker(seed).fleet())
    whole = fleet.build()
    if whole.code:
        whole.fails("needs the function")
        return
    if seed % 2 == 0:
        shutil.rmtree(fleet.out)
        fleet.build(CLUSTERS[0]).ok()
        first = snapshot(fleet.out)
        del first[".helm-inlay-output"]
        second = fleet.build(CLUSTERS[1])
        assert first.items() <= snapshot(fleet.out).items()
        if second.code:
            assert re.search("build them together|needs the function", second.fails().err)
            fleet.build().ok()
    fleet.holds(*CLUSTERS, outside=OUTSIDE)


@pytest.mark.parametrize("seed", range(FIRST, LAST + 3))
def test_a_random_fleet_gives_the_same_bytes_and_errors_with_every_shortcut_off(seed, tmp_path):
    fleet = Fleet(tmp_path).commit(Maker(seed, may_break=seed % 2).fleet(awkward=10))

    def with_and_without(*command):
        settings = ({}, {"HELM_INLAY_SHORTCUTS": "off"})
        return [run("helm-inlay", *command, cwd=fleet.root, env=env) for env in settings]

    for command in (["build", "--flux"], ["explain", "-o", "json"]):
        quick, plain = with_and_without(*command)
        assert quick == plain
        assert "internal error" not in quick.err
    for file in sorted(fleet.root.glob("odd/*/release.yaml"))[::2]:
        file.write_bytes(file.read_bytes().replace(b"one", b"two"))
    # Only a path that is built can be named as failing, and `diff` builds no more than it must.
    quick, plain = with_and_without("diff")
    assert (quick.code, quick.out) == (plain.code, plain.out)
