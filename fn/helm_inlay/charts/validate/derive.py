"""This script writes the schemas that we ship. `data/README.md` says how to run it."""

from __future__ import annotations

import json
import lzma
import sys
from pathlib import Path

from helm_inlay.charts.validate.catalog import ANY_OBJECT, DATA, SUFFIX
from helm_inlay.charts.validate.openapi import json_schema, schemas_of_crd
from helm_inlay.model.data import Map, get
from helm_inlay.yamlio.load import Reader

# The API server does not enforce `required` for its own kinds. Go code checks some of those fields,
# and takes an empty value for others, such as an HTTP header's. It checks all of them in these.
_ENFORCED = """
    AppArmorProfile CSIVolumeSource Container ContainerPort
    ContainerResizePolicy ContainerResourceMetricSource CronJobSpec CrossVersionObjectReference
    DaemonSetSpec DeploymentSpec DownwardAPIVolumeFile EnvVar ExternalMetricSource GRPCAction
    HPAScalingPolicy HTTPGetAction HTTPIngressPath HTTPIngressRuleValue HorizontalPodAutoscalerSpec
    HostAlias HostPathVolumeSource IPBlock IngressServiceBackend JobSpec KeyToPath
    LabelSelectorRequirement MetricIdentifier MetricSpec MetricTarget MutatingWebhook
    NFSVolumeSource NodeSelector NodeSelectorRequirement ObjectFieldSelector ObjectMetricSource
    PersistentVolumeClaimVolumeSource PodAffinityTerm PodReadinessGate PodSpec PodsMetricSource
    PolicyRule ResourceFieldSelector ResourceMetricSource RoleBinding ClusterRoleBinding
    RuntimeClass SeccompProfile ServiceAccountTokenProjection ServicePort
    StorageClass Subject TCPSocketAction TopologySpreadConstraint ValidatingWebhook Volume
    VolumeDevice VolumeMount WeightedPodAffinityTerm
"""
# In these it checks other fields than the OpenAPI names.
_ENFORCED_INSTEAD = {
    "ConfigMapKeySelector": ["key", "name"],
    "HTTPHeader": ["name"],
    "PreferredSchedulingTerm": ["weight"],
    "RoleRef": ["kind", "name"],
    "SecretKeySelector": ["key", "name"],
    "StatefulSetSpec": ["selector", "template"],
    "Sysctl": ["name"],
}
_COUNTS = ("maxSurge", "maxUnavailable", "minAvailable")
_OBJECT_META = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"


def of_kubernetes(file: Path) -> Map:
    """Convert an OpenAPI v2 document, as kube-apiserver serves it at `/openapi/v2`."""
    types: Map = json.loads(file.read_bytes())["definitions"]
    kinds = {ANY_OBJECT: {"properties": {"metadata": _reference(_OBJECT_META)}}}
    for name, node in types.items():
        for one in node.get("x-kubernetes-group-version-kind", ()):
            if _OBJECT_META in json.dumps(get(node, ("properties", "metadata")) or ""):
                kind = f"{one['group']}/{one['version']} {one['kind']}".lstrip("/")
                kinds[kind] = _reference(name)
    return {"kinds": kinds, "definitions": {name: _type(name, types[name]) for name in types}}


def of_crds(files: list[Path]) -> Map:
    documents = (each for file in files for each in Reader(file.read_text(), file.name).documents())
    crds = (each for each in documents if get(each, ("kind",)) == "CustomResourceDefinition")
    return {"kinds": dict(pair for crd in crds for pair in schemas_of_crd(crd)), "definitions": {}}


def _type(name: str, node: Map) -> Map:
    short = name.rpartition(".")[2]
    if short == "Quantity":
        return {"type": ["number", "string", "null"], "format": "quantity"}
    if "properties" not in node:
        return {"type": ["string", "null"]} if node.get("type") == "string" else {}
    is_enforced = short in _ENFORCED.split()
    fields = {key: _field(key, field) for key, field in node["properties"].items()}
    if short == "ResourceRequirements":
        fields |= {key: _by_resource(fields[key]) for key in ("limits", "requests")}
    return {
        "type": ["object", "null"],
        "properties": fields,
        "additionalProperties": False,
        "required": node.get("required", []) if is_enforced else _ENFORCED_INSTEAD.get(short, []),
    }


def _by_resource(schema: Map) -> Map:
    """A container's resource is one of Kubernetes' own, or has a domain, as `nvidia.com/gpu`."""
    quantity = schema["additionalProperties"]
    return schema | {
        "properties": dict.fromkeys(("cpu", "memory", "ephemeral-storage"), quantity),
        "patternProperties": {"/|^hugepages-": quantity},
        "additionalProperties": False,
    }


def _field(key: str, node: Map) -> Map:
    target = node.get("$ref", "").rpartition("/")[2]
    if target.endswith(".IntOrString"):
        grammar = "percent" if key in _COUNTS else "port"
        return {"type": ["integer", "string", "null"], "format": grammar}
    if target:
        return _reference(target)
    schema = json_schema({"type": node.get("type"), "format": node.get("format")})
    for inner in ("items", "additionalProperties"):
        if inner in node:
            schema[inner] = _field(key, node[inner])
    return schema


def _reference(name: str) -> Map:
    return {"$ref": f"#/definitions/{name}"}


def main(name: str, *sources: str) -> None:
    paths = list(map(Path, sources))
    content = of_kubernetes(paths[0]) if name.startswith("kubernetes-") else of_crds(paths)
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    (DATA / f"{name}{SUFFIX}").write_bytes(lzma.compress(text.encode()))


if __name__ == "__main__":
    main(*sys.argv[1:])
