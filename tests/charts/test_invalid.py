"""The finding `invalid`, with the real Helm and kustomize, and the real API server as the judge."""

import json
import textwrap

import pytest

from helm_inlay.charts.validate.catalog import Catalog
from helm_inlay.charts.validate.openapi import schemas_of_crd
from helm_inlay.charts.validate.schema import Schema
from support import flux, harness
from support.harness import commit, manifest, run, to_yaml, write
from support.programs import need

OWN = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
POD = """\
apiVersion: v1
kind: Pod
metadata: {name: p}
spec:
  priority: {{ .Values.rank | default 1 }}
  containers:
  - name: a
    image: a
    resources: {{ toJson .Values.resources }}
    env: {{ toJson .Values.env }}
  - name: b
    image: b
    resources: {{ toJson .Values.side.resources }}
"""
WIDGET = {
    "type": "object",
    "required": ["size", "mode"],
    "properties": {
        "size": {"type": "integer", "minimum": 1},
        "mode": {"type": "string", "enum": ["fast", "slow"], "default": "fast"},
        "name": {"type": "string", "pattern": "^[a-z]+$"},
        "port": {"x-kubernetes-int-or-string": True},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
        "tags": {"type": "object", "additionalProperties": {"type": "string"}},
    },
}
VERSION = {
    "name": "v1",
    "served": True,
    "storage": True,
    "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": WIDGET}}},
}
CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.invalid.example.com"},
    "spec": {
        "group": "invalid.example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [VERSION],
    },
}


def pod(labels=None, **container):
    containers = [{"name": "a", "image": "a", **container}]
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": containers}}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
    return manifest("apps/v1", "Deployment", "a", "apps", labels=labels, spec=spec)


def widget(**spec):
    return manifest("invalid.example.com/v1", "Widget", "a", "apps", spec=spec)


def probe(**http):
    return pod(livenessProbe={"httpGet": http})


QUANTITIES = ["512MB", "512Mi", "1K", "1k", "", " 1Gi", "1e3", "1e", ".5", 0.5, True, "1ki"]
OBJECTS = [
    *(pod(resources={"limits": {"cpu": each}}) for each in QUANTITIES),
    *(probe(port=each) for each in (80, "80", "http", True)),
    probe(port=80, httpHeaders=[{"name": "a"}]),
    probe(),
    pod(resources={"limts": {}}),
    *(pod(resources={"limits": {name: 1}}) for name in ("memroy", "example.com/gpu")),
    pod(resources=None, args=[None]),
    pod(env={}),
    *(
        pod(env=[{"name": "a", "valueFrom": {source: {"key": "a"}}}])
        for source in ("configMapKeyRef", "secretKeyRef")
    ),
    pod(env=[{"value": "a"}]),
    pod(env=[{"name": "a", "value": 1}]),
    pod(labels={"80": 1}),
    *(
        manifest("v1", "Secret", "a", "apps", data={"a": each})
        for each in ("", "YQ==", "YWJj\nYWI=\n", "YQ", "not base64")
    ),
    widget(size=1, port="a", free={"a": {"b": 1}}, tags={"a": "b"}),
    widget(),
    *(
        widget(**{"size": 1, **more})
        for more in ({"size": 0}, {"mode": "x"}, {"name": "A"}, {"tags": {"a": 1}}, {"other": 1})
    ),
]


def test_an_object_has_violations_just_if_the_api_server_refuses_it(cluster):
    cluster.define(CRD)
    catalog, schemas = Catalog(), [Schema(schema) for _, schema in schemas_of_crd(CRD)]
    command = "kubectl", "apply", "--server-side", "--dry-run=server", "-f", "-"
    for one in OBJECTS:
        result = run(*command, stdin=json.dumps(one), env=cluster.env)
        assert bool(catalog.violations(one, schemas)) == bool(result.code), (one, result.err)


def test_a_field_of_any_shipped_kubernetes_passes_unless_the_version_is_given():
    newer = pod(restartPolicyRules=[])
    assert Catalog().violations(newer, []) == []
    assert len(Catalog("v1.33.2").violations(newer, [])) == 1
    assert Catalog("1.99.0").violations(pod(later=1), []) == []


def sync(name, path, **spec):
    spec = {"interval": "1h", "path": path, "prune": True, "sourceRef": OWN, **spec}
    return manifest(
        "kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "flux-system", spec=spec
    )


def release(values, **spec):
    """Its first value is on line 8."""
    return (
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n"
        "metadata: {name: r, namespace: apps}\nspec:\n  interval: 1h\n"
        f"  chart: {json.dumps({'spec': {'chart': 'chart', 'sourceRef': OWN}})}\n"
        f"  values:\n{textwrap.indent(textwrap.dedent(values), '    ')}\n"
        + "".join(f"  {key}: {json.dumps(value)}\n" for key, value in spec.items())
    )


@pytest.fixture
def check(tmp_path):
    """Write files into a repository whose variables come from an unseen Secret, and check it."""
    need("helm", "kustomize")
    folder = tmp_path / "fleet"
    variables = {"substituteFrom": [{"kind": "Secret", "name": "unseen"}]}
    paths = [sync("flux-system", "clusters/lab"), sync("apps", "apps", postBuild=variables)]
    files = {
        "clusters/lab/sync.yaml": paths,
        "chart/Chart.yaml": "apiVersion: v2\nname: c\nversion: 1.0.0\n",
        "chart/values.yaml": "resources: {}\nenv: []\nside: {resources: {}}\n",
        "chart/templates/pod.yaml": POD,
        "apps/r.yaml": release("env: []"),
    }
    commit(folder, files)

    def call(files, *arguments, committed=None):
        if committed:
            commit(folder, committed)
        write(folder, files)
        env = {"HELM_INLAY_CACHE": tmp_path / "cache"}
        call.result = run("helm-inlay", "check", *arguments, "-o", "json", cwd=folder, env=env)
        assert call.result.code < 2, call.result.err
        return [f"{f['source']} {f['kind']} {f['path']}" for f in call.result.json["findings"]]

    return call


def test_a_mistake_in_a_map_that_is_printed_whole_has_its_line(check):
    values = """\
        resources:
          limts: {memory: 1Gi}
          requests:
            memory: 512MB
        side:
          resources:
            limts: {memory: 1Gi}
        env:
        - name: PORT
          value: 8080
        - value: a
        rank: high"""
    assert check({"apps/r.yaml": release(values)}) == [
        "apps/r.yaml:9 invalid resources.limts",
        "apps/r.yaml:11 invalid resources.requests.memory",
        "apps/r.yaml:14 invalid side.resources.limts",
        "apps/r.yaml:17 invalid env[0].value",
        "apps/r.yaml:18 invalid env[1]",
        "apps/r.yaml:19 invalid rank",
    ]
    assert "did you mean resources.limits?" in check.result.json["findings"][0]["message"]


def test_a_missing_field_is_traced_to_the_item_from_which_the_chart_builds_it(check):
    mounts = """\
    volumeMounts:
    {{- range .Values.disks }}
    - {name: {{ .name }}, mountPath: {{ toJson .at }}}
    {{- end }}
"""
    values = "disks:\n- {name: a, at: /a}\n- {name: b, size: 1}"
    files = {"chart/templates/pod.yaml": POD + mounts, "apps/r.yaml": release(values)}
    assert "apps/r.yaml:10 invalid disks[1]" in check(files)


def test_unknown_variables_and_encrypted_values_cause_no_finding(check):
    values = "rank: ${RANK}\nresources: {limits: {memory: '${SIZE}Mi'}}\nenv: ${ENV}"
    encrypted = manifest("v1", "Secret", "a", "apps", data={"a": "ENC[AES256_GCM,data:x]"}, sops={})
    own = [pod(resources="${RESOURCES}", env=[{"${KEY}": "a"}]), encrypted]
    assert check({"apps/r.yaml": release(values), "apps/own.yaml": own}) == []


def with_apps(**spec):
    return {
        "clusters/lab/sync.yaml": [
            sync("flux-system", "clusters/lab"),
            sync("apps", "apps", **spec),
        ]
    }


def test_an_unknown_variable_hides_no_other_item_of_its_list(check):
    values = "env:\n- {name: a, value: 1}\n- {name: b, value: '${PASSWORD}'}"
    assert check({"apps/r.yaml": release(values)}) == ["apps/r.yaml:9 invalid env[0].value"]
    item = {"properties": {"value": {"type": "string", "maxLength": 3}}}
    schema = json.dumps({"properties": {"env": {"items": item}}})
    assert check({"chart/values.schema.json": schema}) == ["apps/r.yaml:9 schema env[0].value"]


@pytest.mark.parametrize("kind", ["ConfigMap", "Secret"])
def test_a_variable_that_the_cluster_may_override_hides_only_its_own_field(check, kind):
    holders = [{"kind": kind, "name": "seen"}, {"kind": "Secret", "name": "unseen"}]
    values = "env:\n- {name: a, value: '${PORT}'}\n- {name: b, value: 1}\n- {name: c, valu: a}"
    files = {
        **with_apps(postBuild={"substituteFrom": holders}),
        "clusters/lab/seen.yaml": manifest(
            "v1", kind, "seen", "flux-system", data={"PORT": "8080"}
        ),
        "apps/r.yaml": release(values),
    }
    assert check(files) == [
        "apps/r.yaml:10 invalid env[1].value",
        "apps/r.yaml:11 invalid env[2].valu",
    ]


def into(*paths):
    return [
        {"kind": "Secret", "name": "unseen", "valuesKey": f"key{n}", "targetPath": path}
        for n, path in enumerate(paths)
    ]


@pytest.mark.parametrize("last", ["env[2].name", "env[3].value"], ids=["item", "past-the-end"])
@pytest.mark.parametrize("is_inline", [True, False], ids=["inline", "config-map"])
def test_a_secrets_target_path_hides_nothing_else_in_its_list(check, is_inline, last):
    values = "env:\n- {name: a, value: 1}\n- {name: b, value: 2, valu: c}\n- {name: d}"
    lower = [] if is_inline else [{"kind": "ConfigMap", "name": "lower"}]
    references = [*lower, *into("env[1].value", last)]
    files = {
        "apps/r.yaml": release(values if is_inline else "rank: 1", valuesFrom=references),
        "apps/c.yaml": manifest("v1", "ConfigMap", "lower", "apps", data={"values.yaml": values}),
    }
    assert sorted(each.split()[-1] for each in check(files)) == ["env[0].value", "env[1].valu"]
    item = {"properties": {"value": {"type": "string"}}}
    schema = json.dumps({"properties": {"env": {"items": item}}})
    found = check({"chart/values.schema.json": schema})
    assert [each.split()[-1] for each in found if " schema " in each] == ["env[0].value"]


@pytest.mark.parametrize("is_inline", [True, False], ids=["inline", "config-map"])
@pytest.mark.parametrize("index", [1, 2], ids=["item", "past-the-end"])
def test_flux_leaves_the_rest_of_a_list_that_a_target_path_writes_into(cluster, is_inline, index):
    values = {"env": [{"name": "a", "value": 1}, {"name": "b"}]}
    lower = harness.config_map("lower", {"values.yaml": "{}" if is_inline else json.dumps(values)})
    references = [harness.ref("lower"), *into(f"env[{index}].value")]
    written = harness.release(valuesFrom=references, values=values if is_inline else {})
    outside = [harness.secret("unseen", {"key0": "x"})]
    first, second, *_ = flux.chart_values(cluster, [written, lower], outside=outside)["env"]
    assert (first, second["name"]) == (values["env"][0], "b")


def test_a_target_path_may_give_an_item_its_required_field(check):
    written = release("env:\n- {value: a}\n- {value: b}", valuesFrom=into("env[0].name"))
    assert check({"apps/r.yaml": written}) == ["apps/r.yaml:10 invalid env[1]"]


def test_a_list_that_a_secret_may_replace_whole_is_not_judged(check):
    values = "env: [{name: a, value: 1}, {name: b}]"
    whole = [{"kind": "ConfigMap", "name": "lower"}, {"kind": "Secret", "name": "unseen"}]
    files = {
        "apps/r.yaml": release("rank: 1", valuesFrom=[*whole, *into("env[1].value")]),
        "apps/c.yaml": manifest("v1", "ConfigMap", "lower", "apps", data={"values.yaml": values}),
    }
    assert check(files) == []


@pytest.mark.parametrize("part", ["labels", "annotations"])
def test_common_metadata_decides_whether_an_object_may_be_partial(check, part):
    def marks(name, value):
        return {part: {f"kustomize.toolkit.fluxcd.io/{name}": value}}

    partial = manifest("apps/v1", "Deployment", "a", "apps", spec={"replicas": 1})
    assert check({"apps/own.yaml": partial})
    assert check(with_apps(commonMetadata=marks("prune", "disabled"))) == []
    assert check(with_apps(commonMetadata=marks("ssa", "merge"))) == []
    partial["metadata"] |= marks("prune", "disabled")
    assert check({"apps/own.yaml": partial, **with_apps()}) == []
    assert check(with_apps(commonMetadata=marks("prune", "enabled")))


def test_a_variable_that_flux_does_not_substitute_is_judged_as_text(check):
    own = pod(resources={"limits": {"cpu": "${CPU}"}})
    assert check({"apps/own.yaml": own}) == []
    (found,) = check(with_apps())
    assert found.endswith("resources.limits.cpu")
    own["metadata"]["annotations"] = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
    (found,) = check({"apps/own.yaml": own, **with_apps(postBuild={"substitute": {"CPU": "1m"}})})
    assert found.endswith("resources.limits.cpu")


def test_a_variable_that_a_parent_may_fill_into_a_patch_is_not_judged(check):
    patch = "- {op: add, path: /spec/replicas, value: '${COUNT}'}"
    unseen = {"substituteFrom": [{"kind": "Secret", "name": "unseen"}]}
    paths = [
        sync("flux-system", "clusters/lab", postBuild=unseen),
        sync("apps", "apps", patches=[{"target": {"kind": "Deployment"}, "patch": patch}]),
    ]
    assert check({"clusters/lab/sync.yaml": paths, "apps/own.yaml": pod()}) == []


def test_a_fault_of_the_chart_itself_counts_only_if_it_blocks_the_install(check):
    assert check({"chart/templates/pod.yaml": POD + "  stray: 1\n"}) == []
    assert check({"chart/templates/pod.yaml": POD + "  hostname: 1\n"}) == [
        "apps/r.yaml:1 invalid "
    ]


def test_a_post_renderer_is_blamed_for_what_it_brings_in(check):
    patch = {"target": {"kind": "Pod"}, "patch": "- {op: add, path: /spec/stray, value: 1}"}
    written = release("env: []", postRenderers=[{"kustomize": {"patches": [patch]}}])
    assert [each.split()[:2] for each in check({"apps/r.yaml": written})] == [
        ["apps/r.yaml:9", "invalid"]
    ]


@pytest.mark.parametrize("place", ["apps/crd.yaml", "chart/crds/a.yaml", "chart/templates/a.yaml"])
def test_the_repositorys_own_objects_meet_the_crds_of_its_paths_and_charts(check, place):
    own = (
        "apiVersion: invalid.example.com/v1\nkind: Widget\nmetadata: {name: a}\nspec:\n  size: 0\n"
    )
    assert check({"apps/own.yaml": own}) == []
    assert "1 kind with no schema: Widget" in str(check.result.json["coverage"])
    assert check({place: to_yaml(CRD)}) == ["apps/own.yaml:5 invalid spec.size"]


def crd_with(**size):
    schema = {"type": "object", "properties": {"spec": WIDGET | {"properties": {"size": size}}}}
    versions = [VERSION | {"schema": {"openAPIV3Schema": schema}}]
    return to_yaml(CRD | {"spec": CRD["spec"] | {"versions": versions}})


@pytest.mark.parametrize(
    ("place", "text", "cause"),
    [
        ("apps/crd.yaml", crd_with(type="whole"), "widgets.invalid.example.com is malformed"),
        ("apps/crd.yaml", crd_with(type="${TYPE}"), "example.com has a variable that is not known"),
        ("chart/templates/a.yaml", crd_with(type="whole"), "example.com of apps/r is malformed"),
        ("chart/crds/a.yaml", to_yaml(CRD) + "a: [", "c/crds/a.yaml"),
        ("crds/a.yaml", crd_with(description="${A"), "widgets.invalid.example.com cannot be read"),
        ("crds/a.yaml", to_yaml(CRD) + "a: [", "Kustomization flux-system/crds"),
    ],
    ids=["malformed", "variable", "template", "crds-folder", "substitution", "failing-path"],
)
def test_a_crd_that_cannot_be_read_is_named_with_the_cause(check, place, text, cause):
    crds = sync("crds", "crds", postBuild={"substitute": {"B": "b"}})
    more = {"clusters/lab/crds.yaml": crds} if place.startswith("crds/") else {}
    assert check({"apps/own.yaml": widget(size=0), place: text, **more}, "apps") == []
    (note,) = (each for each in check.result.json["coverage"]["unseen"] if "Widget" in each)
    assert cause in note and "no schema" not in note


def test_fields_and_versions_of_another_flux_pass(check):
    newer = release("env: []", postRenderStrategy="combined", timeuot="1m")
    older = manifest("source.toolkit.fluxcd.io/v1beta1", "HelmRepository", "a", "apps", spec={})
    files = {"apps/r.yaml": newer, "apps/older.yaml": older}
    assert check(files) == ["apps/r.yaml:10 invalid spec.timeuot"]


@pytest.mark.parametrize(
    ("version", "kind", "meant"),
    [
        ("helm.toolkit.fluxcd.io/v2", "HelmRelase", "HelmRelease"),
        ("kustomize.toolkit.fluxcd.io/v1", "Kustomisation", "Kustomization"),
        ("apps/v1", "Deploymnet", "Deployment"),
        ("v1", "Configmap", "ConfigMap"),
    ],
)
def test_a_misspelt_kind_is_invalid(check, version, kind, meant):
    text = f"apiVersion: {version}\nkind: {kind}\nmetadata: {{name: a}}\n"
    assert check({"apps/own.yaml": text}) == ["apps/own.yaml:2 invalid kind"]
    assert f"did you mean {meant}?" in check.result.out


def test_a_kind_that_is_far_from_all_or_that_a_crd_defines_is_not_misspelt(check):
    group = "helm.toolkit.fluxcd.io"
    names = {"kind": "HelmReleases", "plural": "many"}
    spec = {**CRD["spec"], "group": group, "names": names}
    crd = {**CRD, "metadata": {"name": f"many.{group}"}, "spec": spec}
    own = [manifest(f"{group}/v2", kind, "a", "apps") for kind in ("HelmReleases", "HelmRollout")]
    assert check({"apps/own.yaml": [crd, *own]}) == []
    assert "no schema: HelmReleases, HelmRollout" in str(check.result.json["coverage"])


def test_against_reports_only_new_faults_and_an_annotation_accepts_one(check):
    old = {"apps/own.yaml": pod(old=1), "apps/r.yaml": release("rank: high")}
    new = {"apps/own.yaml": pod(old=1, new=1), "apps/r.yaml": release("rank: high\nenv: [1]")}
    found = check(new, "--against", "HEAD", committed=old)
    assert [each.rpartition(" ")[2] for each in found] == [
        "spec.template.spec.containers[0].new",
        "env[0]",
    ]
    accepting = pod(old=1)
    accepting["metadata"]["annotations"] = {"helm-inlay.dev/accept": "spec.template"}
    assert check({"apps/own.yaml": accepting, "apps/r.yaml": release("env: []")}) == []


def test_short_forms_are_no_unknown_fields_of_a_release(tmp_path):
    computed = {"kind": "ConfigMap", "name": "site", "valuesExpr": "{'b': 1}"}
    made = harness.release(valuesFiles=["a.yaml"], valuesFrom=[computed])
    files = {
        "kustomization.yaml": {"resources": ["release.yaml", "site.yaml"]},
        "site.yaml": manifest("v1", "ConfigMap", "site", "apps", data={"a": "b"}),
        "a.yaml": {"a": 1},
    }

    def invalid():
        commit(tmp_path, {**files, "release.yaml": made})
        done = run("helm-inlay", "check", cwd=tmp_path)
        assert "covers 1 release" in done.err
        return [
            line.partition("invalid: ")[2] for line in done.out.split("\n") if "invalid" in line
        ]

    assert invalid() == []
    made["spec"]["maxHistory"] = "many"
    assert invalid() == ["spec.maxHistory"]
