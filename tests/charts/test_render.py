"""`render`, `explain -o yaml`, and what `check` finds only by rendering as Flux does."""

import base64
import json

import pytest

from support.fleets import cluster_files, owner
from support.harness import commit, manifest, parse, ref, run, secret, write
from support.post_rendered import (
    SPECS,
    by_name,
    helm_inlay,
    patching,
    shop_release,
    shop_repository,
)
from support.programs import need

ORIGIN = {"helm.toolkit.fluxcd.io/name": "shop", "helm.toolkit.fluxcd.io/namespace": "apps"}
BAD_PATCH = patching("Deployment", "- {op: remove, path: /spec/absent}")


@pytest.fixture(autouse=True)
def programs():
    need("helm", "kustomize")


def rendered(folder, *arguments):
    return by_name(parse(helm_inlay(folder, "render", *arguments).ok().out))


def findings(folder, *arguments):
    found = helm_inlay(folder, "check", *arguments, "-o", "json").json["findings"]
    return [(each["kind"], each["path"]) for each in found]


def in_cluster(folder, flux_version):
    spec = {"distribution": {"version": flux_version, "registry": "registry.example.com"}}
    flux = manifest("fluxcd.controlplane.io/v1", "FluxInstance", "flux", "flux-system", spec=spec)
    files = cluster_files(owner("apps", "./apps"))
    commit(folder, {**files, f"{next(iter(files)).rpartition('/')[0]}/flux.yaml": flux})


@pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)
def test_it_gives_what_helm_template_and_kustomize_give(tmp_path, spec):
    folder = shop_repository(tmp_path / "r", shop_release(**spec))
    text = run("helm", "template", "shop", folder / "shop", "-n", "apps", "--no-hooks").ok().out
    common = spec.get("commonMetadata", {})
    last = {
        "labels": [{"pairs": common.get("labels", {}) | ORIGIN}],
        "transformers": [
            json.dumps(
                manifest("builtin", "AnnotationsTransformer", "a")
                | {"annotations": common.get("annotations", {})}
                | {"fieldSpecs": [{"path": "metadata/annotations", "create": True}]}
            )
        ],
    }
    for step in [*(each["kustomize"] for each in spec.get("postRenderers", [])), last]:
        files = {"all.yaml": text, "kustomization.yaml": {"resources": ["all.yaml"], **step}}
        text = run("kustomize", "build", write(tmp_path / "k", files)).ok().out
    ours = rendered(folder, "apps", "--plain-secrets")
    assert ours.pop(("CustomResourceDefinition", "tills.shop.example.com"))
    assert "labels" not in ours.pop(("ConfigMap", "shop-hook"))["metadata"]
    theirs = by_name(parse(text))
    # Helm 4 post-renders these texts without the last line break that `helm template` prints.
    for objects in (ours, theirs):
        assert objects["ConfigMap", "shop-settings"]["data"].pop("script").strip() == "one\ntwo"
        objects.get(("Secret", "shop"), {}).get("stringData", {}).pop("note", None)
    assert ours == theirs


def test_names_upgrades_and_the_policy_for_crds_are_the_releases(tmp_path):
    shop_repository(tmp_path, shop_release(targetNamespace="web", upgrade={"crds": "Skip"}))
    objects = rendered(tmp_path, "apps", "--is-upgrade")
    settings = objects["ConfigMap", "web-shop-settings"]
    assert (settings["metadata"]["namespace"], settings["data"]["upgrade"]) == ("web", "true")
    assert "CustomResourceDefinition" not in {kind for kind, _ in objects}


@pytest.mark.parametrize("policy", [{}, {"crds": "Create"}, {"crds": "CreateReplace"}], ids=str)
def test_an_upgrade_applies_crds_unless_it_is_told_to_skip_them(tmp_path, policy):
    """Flux's manual gives Skip as the default, but helm-controller's code takes Create."""
    shop_repository(tmp_path, shop_release(install={"crds": "Skip"}, upgrade=policy))
    crd = "CustomResourceDefinition", "tills.shop.example.com"
    assert crd not in rendered(tmp_path, "apps")
    assert crd in rendered(tmp_path, "apps", "--is-upgrade")


def test_a_secret_that_a_chart_renders_is_hidden(tmp_path):
    shop_repository(tmp_path, shop_release(values={"password": "MARKER"}))
    result = helm_inlay(tmp_path, "render", "apps").ok()
    assert "MARKER" not in result.out
    assert "the values of 1 Secret are hidden" in result.err


@pytest.mark.parametrize(
    "command", [("render", "--plain-secrets"), ("explain", "-o", "yaml")], ids=lambda c: c[0]
)
def test_what_is_not_known_or_is_secret_is_named_and_not_printed(tmp_path, command):
    values_from = [ref("login", "Secret"), ref("absent")]
    release = shop_release(valuesFrom=values_from, values={"labels": {"zone": "${ZONE}"}})
    shop_repository(tmp_path, release, secret("login", "password: MARKER"))
    result = helm_inlay(tmp_path, *command, "--allow-reads", "apps").ok()
    for form in ("MARKER", base64.b64encode(b"MARKER").decode()):
        assert form not in result.out + result.err
    assert "zone: unknown" in result.out
    assert "stand-ins for labels.zone" in result.err
    assert "login" in result.err and "absent" in result.err


def test_a_release_that_fails_does_not_hide_the_rest(tmp_path):
    shop_repository(tmp_path, shop_release("bad", postRenderers=[BAD_PATCH]), shop_release())
    result = helm_inlay(tmp_path, "render", "apps")
    assert result.code == 1
    assert ("Deployment", "shop") in by_name(parse(result.out))
    assert "release apps/bad" in result.err and "the post-renderer fails" in result.err


def test_only_the_apis_of_every_cluster_are_offered_unless_they_are_named(tmp_path):
    shop_repository(tmp_path, shop_release())
    has = '{{ .Capabilities.APIVersions.Has "%s" | quote }}'
    data = f"a: {has % 'policy/v1/PodDisruptionBudget'}, b: {has % 'route.openshift.io/v1'}"
    text = f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{ {data} }}}}"
    write(tmp_path, {"shop/templates/apis.yaml": text})
    result = helm_inlay(tmp_path, "render", "apps").ok()
    assert by_name(parse(result.out))["ConfigMap", "a"]["data"] == {"a": "true", "b": "false"}
    assert "without route.openshift.io/v1" in result.err
    named = rendered(tmp_path, "apps", "--api-versions", "route.openshift.io/v1")
    assert named["ConfigMap", "a"]["data"]["b"] == "true"


def test_explain_prints_the_values_of_one_release_for_helm(tmp_path):
    values = {"labels": {"on": "1.10"}, "password": None}
    shop_repository(tmp_path, shop_release(values=values), shop_release("other"))
    assert parse(helm_inlay(tmp_path, "explain", "apps", "shop", "-o", "yaml").ok().out) == [values]
    both = helm_inlay(tmp_path, "explain", "apps", "-o", "yaml")
    assert (both.code, both.out) == (1, "")


def test_check_finds_the_value_that_repeats_a_key(tmp_path):
    shop_repository(tmp_path, shop_release(values={"labels": {"app": "b", "team": "a"}}))
    assert findings(tmp_path, "apps") == [("render", "labels.app")]


def test_a_repeated_key_is_no_fault_in_an_object_that_a_post_renderer_removes(tmp_path):
    patch = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, $patch: delete}"
    spec = {"values": {"labels": {"app": "b"}}, "postRenderers": [patching("Deployment", patch)]}
    shop_repository(tmp_path, shop_release(**spec))
    assert findings(tmp_path, "apps") == []


def test_check_points_at_the_post_renderer_that_fails_unless_it_has_a_variable(tmp_path):
    unsure = patching("Deployment", "- {op: remove, path: '/spec/${FIELD}'}")
    releases = shop_release(postRenderers=[BAD_PATCH]), shop_release("b", postRenderers=[unsure])
    shop_repository(tmp_path, *releases)
    (found,) = helm_inlay(tmp_path, "check", "apps", "-o", "json").json["findings"]
    file, line = found["source"].split(":")
    assert "kustomize" in (tmp_path / file).read_text().splitlines()[int(line) - 1]
    assert found["release"] == "apps/shop"


def test_against_a_revision_a_release_that_was_there_is_an_upgrade(tmp_path):
    lax = {"install": {"disableSchemaValidation": True}}
    schema = json.dumps({"properties": {"password": {"type": "string"}}})
    write(tmp_path, {"shop/values.schema.json": schema})
    shop_repository(tmp_path, shop_release(**lax))
    write(tmp_path, {"apps/releases.yaml": shop_release(values={"password": 5}, **lax)})
    assert ("schema", "password") in findings(tmp_path, "apps", "--against", "HEAD")
    renamed = shop_release(values={"password": 5}, releaseName="new", **lax)
    write(tmp_path, {"apps/releases.yaml": renamed})
    assert ("schema", "password") not in findings(tmp_path, "apps", "--against", "HEAD")


@pytest.mark.parametrize("flux", ["2.3.0", "2.9.0"])
def test_the_clusters_flux_decides_on_hooks_and_its_helm_is_named_if_it_differs(tmp_path, flux):
    in_cluster(shop_repository(tmp_path, shop_release()), flux)
    hook = rendered(tmp_path)["ConfigMap", "shop-hook"]
    assert hook["metadata"].get("labels") == (ORIGIN if flux == "2.9.0" else None)
    assert ("has Helm 3.14" in helm_inlay(tmp_path, "check").err) == (flux == "2.3.0")
