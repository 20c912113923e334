"""The judge of rendered trees finds what is planted for it, and nothing else."""

import pytest

from support import artifact, flux
from support.harness import config_map, manifest, ref, release, secret, snapshot, write
from support.same_fleet import Deployed, differences

OWN = ("GitRepository", "flux-system")
OUTSIDE = ref("outside", "Secret", optional=True)
VALUES = config_map("values", "size: 1\nname: a\n")
SEED = {"kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"}
SOURCE = {
    "lab/app.yaml": flux.kustomization("app", "./app", OWN),
    "lab/other.yaml": flux.kustomization("other", "./theirs", ("GitRepository", "other")),
    "app/release.yaml": release(valuesFrom=[ref("values")]),
    "app/values.yaml": VALUES,
    "app/bystander.yaml": config_map("bystander", "x"),
}
INLINE = {"app/release.yaml": release(values={"size": 1, "name": "a"}), "app/values.yaml": None}
PLANTED = {
    "values.size: 1 became true": ({}, {"app/release.yaml": release(values={"size": True})}),
    "bystander is lost": ({}, {"app/bystander.yaml": None}),
    "new is extra": ({}, {"app/new.yaml": secret("new", "x")}),
    "dropped, but still named": ({}, {"app/release.yaml": SOURCE["app/release.yaml"]}),
    "there is no path": ({}, {"lab/app.yaml": flux.kustomization("app", "./gone", OWN)}),
    "other .spec.path": (
        {},
        {"lab/other.yaml": flux.kustomization("other", "./x", ("GitRepository", "other"))},
    ),
    '"OUTSIDE-outside" became "a"': (
        {"app/release.yaml": release(valuesFrom=[ref("values"), OUTSIDE])},
        {"app/release.yaml": release(valuesFrom=[OUTSIDE], values={"size": 1, "name": "a"})},
    ),
    '"OUTSIDE" became "a"': (
        {"app/values.yaml": config_map("values", VALUES["data"], annotations=SEED)},
        {},
    ),
    "it had no valuesFrom": ({"app/release.yaml": release(), "app/values.yaml": None}, {}),
    "ConfigMap apps/bystander is lost": ({}, {"app/.sourceignore": "bystander.yaml"}),
}


def tree(folder, *layers):
    files = {name: content for layer in (SOURCE, *layers) for name, content in layer.items()}
    return write(folder, {name: content for name, content in files.items() if content})


def test_inlining_and_moving_a_path_are_no_difference(cluster, tmp_path):
    moved = {"lab/app.yaml": flux.kustomization("app", "./moved", OWN)}
    source, rendered = tree(tmp_path / "a"), tree(tmp_path / "b", INLINE, moved)
    (rendered / "app").rename(rendered / "moved")
    assert differences(cluster, source, rendered, "lab") == []
    assert Deployed(source, "lab").chart_values(cluster, "apps/app") == {"size": 1, "name": "a"}


@pytest.mark.parametrize("fault", PLANTED)
def test_a_planted_difference_is_found(cluster, tmp_path, fault):
    before, after = PLANTED[fault]
    source, rendered = tree(tmp_path / "a", before), tree(tmp_path / "b", INLINE, after)
    found = "\n".join(differences(cluster, source, rendered, "lab"))
    assert fault in found


def test_an_instance_names_the_source_and_its_ignore_counts(tmp_path):
    head = "fluxcd.controlplane.io/v1"
    app = flux.kustomization("<< inputs.name >>", "./<< inputs.name >>", ("GitRepository", "fleet"))
    objects = [
        manifest(head, "FluxInstance", "flux", "flux-system", spec={"sync": {"name": "fleet"}}),
        manifest(
            "source.toolkit.fluxcd.io/v1", "GitRepository", "fleet", "flux-system",
            spec={"ignore": "bystander.*"},
        ),
        manifest(head, "ResourceSet", "s", spec={"inputs": [{"name": "app"}], "resources": [app]}),
    ]  # fmt: skip
    deployed = Deployed(tree(tmp_path, {"lab/app.yaml": objects}), "lab")
    assert list(deployed.releases()) == ["HelmRelease apps/app"]
    assert "ConfigMap apps/bystander" not in deployed.objects


@pytest.mark.parametrize(
    ("extra", "ignore", "served"),
    [
        ({}, "", "a/b/x a/x x"),
        ({}, "/*\n!/a/b", "a/b/x"),
        ({"a/.sourceignore": "x\n.sourceignore"}, "", "logo.png x"),
        ({"a/.sourceignore": "/x\n.sourceignore"}, "*.{a,b}", "a/b/x logo.png x"),
    ],
)
def test_an_artifact_has_what_the_controller_serves(tmp_path, extra, ignore, served):
    files = dict.fromkeys(["x", "a/x", "a/b/x", "logo.png", ".gitignore"], "text")
    folder = write(tmp_path / "tree", files | extra)
    (folder / "link").symlink_to("x")
    assert sorted(snapshot(artifact.unpacked(folder, tmp_path, ignore))) == served.split()
