"""Each example is run by its real host. `UPDATE=1` rewrites the expected output."""

import shutil

import pytest

from support import flux
from support.harness import assert_expected, kustomize, run, snapshot
from support.programs import ROOT

EXAMPLES = ROOT / "examples"
KUSTOMIZATIONS = [
    "anchors",
    "base-and-overlay/overlay",
    "by-reference",
    "configmap-generator",
    "custom-resource",
    "environments/overlays/lab",
    "environments/overlays/paris",
    "follow",
    "layered-files",
    "live-values",
    "object-fields",
    "tenants",
]


@pytest.fixture
def examples(tmp_path):
    """A copy, whose root is known even where the tests run outside a Git clone."""
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    run("git", "init", "-q", tmp_path).ok()
    return tmp_path / "examples"


@pytest.mark.parametrize("name", KUSTOMIZATIONS)
def test_a_kustomization_gives_its_expected_output_alone_and_through_build(name, examples):
    result = kustomize(examples / name).ok()
    assert_expected(EXAMPLES / name / "expected.yaml", result.out)
    assert run("helm-inlay", "build", examples / name).ok().out == result.out


def test_the_flux_example_has_no_finding(examples, tmp_path):
    env = {"HELM_INLAY_ROOT": examples / "flux", "HELM_INLAY_CACHE": tmp_path / "cache"}
    result = run("helm-inlay", "check", "--offline", cwd=examples / "flux", env=env)
    assert result.out == "No findings; 2 releases unchecked\n"


def test_no_example_brings_a_note_to_a_run_on_another(examples):
    said = run("helm-inlay", "explain", examples / "check").ok().err
    assert "reached by no cluster" not in said


@pytest.mark.parametrize("name", ["configmap-generator", "layered-files"])
def test_the_first_examples_leave_only_a_release_with_inline_values(name, examples):
    result = kustomize(examples / name)
    assert result.kinds == ["HelmRelease"]
    assert result.values["image"] == {"tag": "6.10"}
    assert "valuesFrom" not in result.spec()


def test_each_tenant_gets_its_own_override(examples, cluster):
    objects = kustomize(examples / "tenants").objects
    a, b, c = (flux.chart_values(cluster, objects, name=f"tenant-{name}-cilium") for name in "abc")
    assert (a["operator"], a["hubble"]) == (
        {"replicas": 3},
        {"host": "hubble.tenant-a.example.com"},
    )
    assert b["hubble"] == {"token": "example-token-for-tenant-b"}
    assert c == {
        "k8sServiceHost": "tenant-c.example.com",
        "k8sServicePort": 6443,
        "operator": {"replicas": 1},
    }


def test_the_kpt_example_renders_from_the_root_and_again_to_the_same_bytes(examples):
    for name in ("Kptfile", ".krmignore"):
        shutil.copy(ROOT / name, examples.parent)
    before = snapshot(examples.parent)
    run("kpt", "fn", "render", "--allow-exec", cwd=examples.parent).ok()
    once = snapshot(examples.parent)
    changed = {name for name in once if once[name] != before.get(name)}
    assert changed == {"examples/kpt/release.yaml", "examples/kpt/apps_podinfo.inlay.yaml"}
    assert_expected(
        EXAMPLES / "kpt/expected.yaml", "---\n".join(once[name] for name in sorted(changed))
    )
    for folder in (examples.parent, examples / "kpt"):
        run("kpt", "fn", "render", "--allow-exec", folder).ok()
        assert snapshot(examples.parent) == once


@pytest.mark.parametrize("name", [*KUSTOMIZATIONS, "flux/apps/staging"])
def test_a_forgotten_enable_exec_fails_the_apply(name, examples, cluster):
    skipped = run("kustomize", "build", "--enable-alpha-plugins", examples / name).ok()
    applied = run(
        "kubectl",
        "apply",
        "--server-side",
        "--dry-run=server",
        "-f",
        "-",
        stdin=skipped.out,
        env=cluster.env,
    )
    applied.fails('no matches for kind "HelmValues"')


def test_the_quickstart_shows_merged_values():
    folder = EXAMPLES / "quickstart"
    result = run("helm-inlay", stdin=(folder / "input.yaml").read_text(), cwd=folder)
    assert result.values == {
        "replicaCount": 3,
        "image": {"tag": "6.10"},
        "ui": {"message": "Hello", "color": "#34577c"},
    }
