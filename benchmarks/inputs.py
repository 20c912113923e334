"""Packages to time. Each function writes one into a folder and returns its ResourceList."""

import random

from support.harness import (
    HASHED,
    config_map,
    helm_values,
    manifest,
    ref,
    release,
    resource_list,
    write,
)

FILES = ("defaults", "env", "cluster")
PER_RELEASE = [{"file": f"values/${{{{ release.metadata.name }}}}/{name}.yaml"} for name in FILES]
COMPONENTS = ["api", "worker", "cache", "gateway", "metrics", "backup", "search", "queue"]


def names(count):
    return [f"app-{index:05}" for index in range(count)]


def values_texts(name):
    """Three files of 2.5 kB together. No two releases have the same values."""
    rng = random.Random(name)
    components = rng.sample(COMPONENTS, 4)
    defaults = "".join(
        f"""{part}:
  # How {part} runs unless an environment says otherwise.
  enabled: true
  replicaCount: {rng.randint(1, 9)}
  image:
    repository: registry.example.com/{name}/{part}
    tag: "{rng.randint(1, 9)}.{rng.randint(0, 40)}.{rng.randint(0, 99)}"
    pullPolicy: IfNotPresent
  resources:
    requests:
      cpu: {rng.randint(1, 900)}m
      memory: {rng.randint(16, 4096)}Mi
  env:
    - name: INSTANCE
      value: id-{rng.getrandbits(48):012x}
    - name: LOG_LEVEL
      value: info
  podAnnotations: {{}}
  service:
    type: ClusterIP
    port: {rng.randint(1024, 9999)}
"""
        for part in components
    )
    env = "".join(
        f"""{part}:
  replicaCount: {rng.randint(2, 30)}
  resources:
    limits:
      memory: {rng.randint(16, 8192)}Mi
  ingress:
    hosts: [{part}.{name}.example.com]
"""
        for part in components
    )
    cluster = "".join(
        f"{part}:\n  nodeSelector:\n    topology.kubernetes.io/zone: zone-{rng.randint(1, 999)}\n"
        for part in components
    )
    return dict(zip(FILES, (defaults, env, cluster), strict=True))


def write_values(folder, count):
    if not (folder / "values" / names(count)[-1]).exists():
        write(
            folder,
            {
                f"values/{n}/{f}.yaml": text
                for n in names(count)
                for f, text in values_texts(n).items()
            },
        )


def layered_files(folder, count):
    write_values(folder, count)
    return resource_list([release(name) for name in names(count)], helm_values(layers=PER_RELEASE))


def values_from(folder, count):
    items = []
    for name in names(count):
        items.append(
            release(name, valuesFrom=[ref(f"{name}-values", valuesKey=key) for key in FILES])
        )
        items.append(config_map(f"{name}-values", values_texts(name), annotations=HASHED))
    return resource_list(items, helm_values())


def spec_for_each_release(folder, count):
    write_values(folder, count)
    specs = [
        helm_values(name, None, target={"name": name}, layers=PER_RELEASE) for name in names(count)
    ]
    return resource_list([release(name) for name in names(count)] + specs)


def shared_file(folder, count):
    write(folder, {"shared.yaml": values_texts("shared")["defaults"]})
    return resource_list(
        [release(name) for name in names(count)], helm_values(layers=[{"file": "shared.yaml"}])
    )


def clusters(count):
    return [
        manifest(
            "cluster.x-k8s.io/v1beta1",
            "Cluster",
            name,
            labels={"region": f"eu-{index % 7}", "tier": "gold"},
            spec={
                "controlPlaneEndpoint": {"host": f"{name}.example.com", "port": 6443},
                "clusterNetwork": {"pods": {"cidrBlocks": [f"10.{index % 250}.0.0/16"]}},
                "pools": [{"name": "system", "size": 3}, {"name": "work", "size": index % 40}],
            },
        )
        for index, name in enumerate(names(count))
    ]


def for_each(folder, count):
    """Ten expressions for each cluster, of which eight need CEL."""
    expressions = [
        "each.spec.controlPlaneEndpoint.host",
        "each.spec.controlPlaneEndpoint.port + 1",
        "each.metadata.labels.region.upperAscii()",
        "each.spec.clusterNetwork.pods.cidrBlocks[0]",
        "each.spec.pools.map(pool, pool.name)",
        "each.spec.pools.filter(pool, pool.size > 2).size()",
        "each.metadata.labels.tier == 'gold' ? 3 : 1",
        "each.metadata.labels.?zone.orValue('any')",
        "'https://%s'.format([each.spec.controlPlaneEndpoint.host])",
    ]
    template = release("${{ each.metadata.name }}-cni")
    spec = helm_values(
        forEach={"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Cluster"},
        release={"metadata": template["metadata"], "spec": template["spec"]},
        layers=[
            {"valuesExpr": text, "targetPath": f"cluster.v{i}"}
            for i, text in enumerate(expressions)
        ],
    )
    return resource_list(clusters(count), spec)


def json_paths(folder, count):
    cluster = {
        "apiVersion": "cluster.x-k8s.io/v1beta1",
        "kind": "Cluster",
        "name": "${{ release.metadata.name }}",
    }
    paths = [
        ".spec.controlPlaneEndpoint.host",
        "{.spec.pools[?(@.name=='work')].size}",
        "$..cidrBlocks[*]",
    ]
    layers = [
        {"object": cluster, "sourcePath": path, "targetPath": f"v{i}"}
        for i, path in enumerate(paths)
    ]
    return resource_list(
        [*clusters(count), *map(release, names(count))], helm_values(layers=layers)
    )


def large_list(folder, megabytes=20, count=20):
    """Mostly Deployments and ConfigMaps that the function need not touch."""
    pod = {
        "containers": [
            {
                "name": part,
                "image": f"registry.example.com/{part}:1",
                "args": ["--port=80", "--verbose"],
                "env": [{"name": f"SETTING_{i}", "value": f"value-{i}"} for i in range(6)],
            }
            for part in COMPONENTS[:3]
        ]
    }
    pair = [
        manifest("apps/v1", "Deployment", "NAME", spec={"template": {"spec": pod}}),
        config_map("NAME", {f"setting-{i}": f"value {i}" for i in range(20)}),
    ]
    head, items = resource_list(pair).split("items:\n")
    copies = "".join(
        items.replace("NAME", f"other-{i}") for i in range(megabytes * 10**6 // len(items))
    )
    return head + "items:\n" + copies + values_from(folder, count).split("items:\n")[1]


def helmfile(folder, count):
    write_values(folder, count)
    releases = [
        {"name": n, "chart": "./chart", "values": [f"values/{n}/{f}.yaml" for f in FILES]}
        for n in names(count)
    ]
    chart = {"apiVersion": "v2", "name": "chart", "version": "1.0.0"}
    write(folder, {"chart/Chart.yaml": chart, "helmfile.yaml": {"releases": releases}})


def kustomizations(folder, count):
    """The same releases in `inlay/`, with the function, and in `generator/`, with ConfigMaps."""
    write_values(folder, count)
    layers = [{"file": f"../{layer['file']}"} for layer in PER_RELEASE]
    refs = {n: [ref(f"{n}-values", valuesKey=f"{f}.yaml") for f in FILES] for n in names(count)}
    generators = [
        {
            "name": f"{n}-values",
            "namespace": "apps",
            "files": [f"../values/{n}/{f}.yaml" for f in FILES],
        }
        for n in names(count)
    ]
    field = {"kind": "HelmRelease", "path": "spec/valuesFrom/name"}
    write(
        folder,
        {
            "inlay/kustomization.yaml": {
                "resources": ["releases.yaml"],
                "transformers": ["inlay.yaml"],
            },
            "inlay/releases.yaml": [release(name) for name in names(count)],
            "inlay/inlay.yaml": helm_values(layers=layers),
            "generator/kustomization.yaml": {
                "resources": ["releases.yaml"],
                "configMapGenerator": generators,
                "configurations": ["names.yaml"],
            },
            "generator/releases.yaml": [
                release(name, valuesFrom=refs[name]) for name in names(count)
            ],
            "generator/names.yaml": {
                "nameReference": [{"kind": "ConfigMap", "version": "v1", "fieldSpecs": [field]}]
            },
        },
    )
