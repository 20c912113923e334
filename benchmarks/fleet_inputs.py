"""A fleet shaped like a large home cluster: one release for each path, under a fleet-wide patch."""

import textwrap

import inputs
from support.harness import commit

NAMESPACES = 16
PATCH = """\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: _
spec:
  patches:
  - target: {group: helm.toolkit.fluxcd.io, kind: HelmRelease}
    patch: |-
      apiVersion: helm.toolkit.fluxcd.io/v2
      kind: HelmRelease
      metadata:
        name: _
      spec:
        install: {crds: CreateReplace}
        upgrade: {cleanupOnFail: true, remediation: {retries: 2}}
"""
SOURCE = "{kind: GitRepository, name: flux-system, namespace: flux-system}"
OWN_CHART = f"chart: {{spec: {{chart: chart, sourceRef: {SOURCE}}}}}"
CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n",
    "chart/templates/settings.yaml": """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Values.fullnameOverride | default .Release.Name }}
data:
  {{- range $name, $value := .Values }}
  {{ $name }}: {{ toJson $value | quote }}
  {{- end }}
""",
}


def manifest(api_version, kind, name, body, namespace=""):
    namespace = namespace and f"  namespace: {namespace}\n"
    return (
        f"---\napiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: "
        f"{name}\n{namespace}{body}"
    )


def kustomization(name, path, more, namespace=""):
    body = f"spec:\n  interval: 1h\n  prune: true\n  path: ./{path}\n  sourceRef: {SOURCE}\n{more}"
    return manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, body, namespace)


def listing(*resources, more=""):
    head = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"
    return f"{head}{more}resources:\n" + "".join(f"- {name}\n" for name in resources)


def fleet(folder, paths=179, clusters=1, with_chart=False):
    """An eighth of the paths have no release, a third a component, and a few a values ConfigMap."""
    groups = max(NAMESPACES, paths // 12)
    files = {
        "components/backup/kustomization.yaml": (
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources:\n- "
            "claim.yaml\n"
        ),
        "components/backup/claim.yaml": manifest(
            "v1",
            "PersistentVolumeClaim",
            "${APP}",
            "spec:\n  resources:\n    requests:\n      storage: ${CAPACITY:=5Gi}\n",
        ),
    }
    names = inputs.names(paths - 2)
    for group in range(groups):
        namespace, members = f"group-{group}", names[group::groups]
        files[f"apps/{namespace}/kustomization.yaml"] = listing(
            *(f"{name}/ks.yaml" for name in members), more=f"namespace: {namespace}\n"
        )
        for name in members:
            files |= _app(name, namespace, int(name[-5:]), with_chart)
    patches = "  patches:\n  - target: {group: kustomize.toolkit.fluxcd.io, kind: Kustomization}\n"
    patches += "    patch: |-\n" + textwrap.indent(PATCH, " " * 6)
    for number in range(clusters):
        variables = f"  postBuild:\n    substitute:\n      CLUSTER: c{number}\n"
        files[f"clusters/c{number}/apps.yaml"] = kustomization(
            "apps", "apps", variables + patches, "flux-system"
        )
    commit(folder, files | CHART if with_chart else files)
    return folder


def _app(name, namespace, number, with_chart):
    path = f"apps/{namespace}/{name}"
    more = f"  targetNamespace: {namespace}\n  postBuild:\n    substitute:\n      APP: {name}\n"
    more += "      DOMAIN: ${CLUSTER}.example.com\n"
    more += "  components:\n  - ../../../../components/backup\n" * (number % 3 == 0)
    secret = "spec:\n  target:\n    name: ${APP}\n  dataFrom:\n  - extract:\n      key: ${APP}\n"
    objects = {"secret.yaml": manifest("external-secrets.io/v1", "ExternalSecret", name, secret)}
    files, generator = {f"{path}/ks.yaml": kustomization(name, f"{path}/app", more)}, ""
    if number % 8 != 7:
        values = next(iter(inputs.values_texts(name).values())) + "host: ${APP}.${DOMAIN}\n"
        chart = OWN_CHART if with_chart else f"chartRef: {{kind: OCIRepository, name: {name}}}"
        spec = f"spec:\n  interval: 1h\n  {chart}\n"
        if number % 50 == 49:
            spec += f"  valuesFrom:\n  - {{kind: ConfigMap, name: {name}}}\n"
            generator = f"configMapGenerator:\n- {{name: {name}, files: [values.yaml]}}\n"
            generator += "configurations:\n- ../../../../components/names.yaml\n"
            files[f"{path}/app/values.yaml"] = values
            files["components/names.yaml"] = (
                "nameReference:\n- kind: ConfigMap\n"
                "  fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]\n"
            )
        else:
            spec += "  values:\n" + textwrap.indent(values, "    ")
        source = f"spec:\n  interval: 1h\n  url: oci://example.com/{name}\n  ref: {{tag: 1.0.0}}\n"
        objects["release.yaml"] = manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec)
        objects["chart.yaml"] = manifest(
            "source.toolkit.fluxcd.io/v1", "OCIRepository", name, source
        )
    files |= {f"{path}/app/{file}": text for file, text in objects.items()}
    return files | {f"{path}/app/kustomization.yaml": listing(*objects, more=generator)}
