"""A chart, and releases of it with post-renderers, for comparing `render` with real programs."""

from support.chart_servers import chart
from support.harness import commit, manifest, run

CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "tills.shop.example.com"},
    "spec": {
        "group": "shop.example.com",
        "scope": "Namespaced",
        "names": {"kind": "Till", "plural": "tills"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {"openAPIV3Schema": {"type": "object"}},
            }
        ],
    },
}
FILES = {
    "values.yaml": "replicas: 1\nlabels: {}\npassword: none\n",
    "crds/till.yaml": CRD,
    "templates/deployment.yaml": """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels:
    app: shop
    {{- with .Values.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      containers:
      - {name: shop, image: "registry.example.com/shop:1.0"}
      - {name: proxy, image: "registry.example.com/proxy:1.0"}
""",
    "templates/settings.yaml": """\
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-settings, namespace: {{ .Release.Namespace }}}
data:
  upgrade: {{ .Release.IsUpgrade | quote }}
  word: yes
  script: |
    one
    two
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-empty}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
stringData:
  password: {{ .Values.password | quote }}
  note: |
    last in its file
""",
    "templates/alone.yaml": """\
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-alone}
data:
  script: |
    one
""",
    "templates/hook.yaml": """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-hook
  annotations: {helm.sh/hook: post-install}
""",
}
_MERGE = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: any}, spec: %s}"
_PROXY = "{template: {spec: {containers: [{name: proxy, args: [-v]}]}}}"
_DELETE = "{apiVersion: v1, kind: Secret, metadata: {name: any}, $patch: delete}"
_REPLICAS = "- {op: replace, path: /spec/replicas, value: %d}"


def patching(kind, patch):
    return {"kustomize": {"patches": [{"target": {"kind": kind}, "patch": patch}]}}


SPECS = {
    "plain": {},
    "merge": {"postRenderers": [patching("Deployment", _MERGE % _PROXY)]},
    "delete": {"postRenderers": [patching("Secret", _DELETE)]},
    "in-order": {"postRenderers": [patching("Deployment", _REPLICAS % n) for n in (5, 7)]},
    "images": {
        "postRenderers": [
            {"kustomize": {"images": [{"name": "registry.example.com/shop", "newTag": "2.10"}]}}
        ],
        "commonMetadata": {"labels": {"team": "a", "app": "b"}, "annotations": {"on-call": "1"}},
    },
}


def shop_release(name="shop", **spec):
    source = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    spec = {"interval": "1h", "chart": {"spec": {"chart": "shop", "sourceRef": source}}, **spec}
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "apps", spec=spec)


def shop_repository(folder, *releases):
    """Commit the chart `shop`, and these objects in `apps`."""
    chart(folder / "shop", "shop", files=FILES)
    commit(folder, {"apps/releases.yaml": list(releases)})
    return folder


def helm_inlay(folder, *arguments):
    cache = {"HELM_INLAY_CACHE": folder / ".git/cache"}
    return run("helm-inlay", *arguments, cwd=folder, env=cache)


def by_name(objects):
    return {(each["kind"], each["metadata"]["name"]): each for each in objects if each}
