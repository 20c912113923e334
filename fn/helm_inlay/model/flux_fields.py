"""This is the one list of the fields of Flux's kinds, each with what it means for us.

A field that is not listed may mean anything, so an object that has one is left to Flux. The list
covers Flux 2.9 and flux-operator 0.58, and the fields that older versions had. Nested fields are
listed where we act on them one by one. A test compares it with the CRDs of the installed flux.
"""

from __future__ import annotations

from helm_inlay.model.data import Data

# These are the meanings that a field can have.
BUILD = "It changes what kustomize builds."
FILES = "It decides which files are read or served."
VARIABLES = "It decides what is substituted after the build."
OWNERSHIP = "It can leave a part of an object to the cluster."
TARGET = "It sends the objects to another cluster."
VALUES = "It decides the values that the chart gets."
CHART = "It decides which chart is rendered, or how."
OBJECTS = "It decides which objects the operator makes."
ACCESS = "It gives a controller access. We read with the user's own credentials."
NOTHING = "It changes neither an object nor a value: only when, or whether, Flux goes on."

_ACCESS = "certSecretRef insecure provider proxySecretRef secretRef serviceAccountName"
_TIMING = "interval suspend timeout"

_FIELDS = {
    "Kustomization": {
        BUILD: "patches components ignoreMissingComponents images namePrefix nameSuffix "
        "targetNamespace buildMetadata patchesStrategicMerge patchesJson6902",
        FILES: "path sourceRef decryption",
        VARIABLES: "postBuild postBuild.substitute postBuild.substituteStrategy "
        "postBuild.substituteFrom postBuild.substituteFrom.kind postBuild.substituteFrom.name "
        "postBuild.substituteFrom.optional",
        OWNERSHIP: "commonMetadata ignore ignore.paths ignore.target",
        TARGET: "kubeConfig",
        ACCESS: "serviceAccountName",
        NOTHING: f"{_TIMING} deletionPolicy dependsOn force healthCheckExprs healthChecks prune "
        "retryInterval validation wait",
    },
    "HelmRelease": {
        VALUES: "values valuesFrom",
        CHART: "chart chartRef commonMetadata install postRenderStrategy postRenderers "
        "releaseName targetNamespace upgrade",
        TARGET: "kubeConfig",
        ACCESS: "serviceAccountName",
        NOTHING: f"{_TIMING} dependsOn driftDetection healthCheckExprs maxHistory "
        "persistentClient rollback storageNamespace test uninstall waitStrategy",
    },
    "GitRepository": {
        FILES: "url ref ignore recurseSubmodules sparseCheckout include include.fromPath "
        "include.repository include.toPath",
        ACCESS: f"{_ACCESS} accessFrom",
        NOTHING: f"{_TIMING} gitImplementation verify",
    },
    "OCIRepository": {
        FILES: "url ref ignore layerSelector",
        ACCESS: _ACCESS,
        NOTHING: f"{_TIMING} verify",
    },
    "Bucket": {
        FILES: "bucketName endpoint ignore prefix region",
        ACCESS: f"{_ACCESS} accessFrom sts",
        NOTHING: _TIMING,
    },
    "HelmRepository": {
        CHART: "type url",
        ACCESS: f"{_ACCESS} accessFrom passCredentials",
        NOTHING: _TIMING,
    },
    "HelmChart": {
        CHART: "chart ignoreMissingValuesFiles reconcileStrategy sourceRef valuesFile valuesFiles "
        "version",
        ACCESS: "accessFrom",
        NOTHING: f"{_TIMING} verify",
    },
    "ArtifactGenerator": {
        FILES: "pathPattern sources sources.alias sources.kind sources.name sources.namespace "
        "artifacts artifacts.name artifacts.copy artifacts.copy.exclude artifacts.copy.from "
        "artifacts.copy.strategy artifacts.copy.to",
        NOTHING: "artifacts.originRevision artifacts.revision commonMetadata",
    },
    "FluxInstance": {
        OBJECTS: "cluster commonMetadata components distribution kustomize sharding storage",
        FILES: "sync sync.kind sync.name sync.path sync.ref sync.url",
        ACCESS: "sync.provider sync.pullSecret",
        NOTHING: "migrateResources sync.interval wait",
    },
    "ResourceSet": {
        OBJECTS: "commonMetadata inputStrategy inputs resources resourcesTemplate inputsFrom "
        "inputsFrom.apiVersion inputsFrom.kind inputsFrom.name inputsFrom.selector steps "
        "steps.resources steps.resourcesTemplate",
        ACCESS: "serviceAccountName",
        NOTHING: "dependsOn steps.name steps.timeout wait",
    },
    "ResourceSetInputProvider": {
        OBJECTS: "defaultValues filter schedule selectors skip type url",
        ACCESS: _ACCESS,
    },
}

# For each kind, this gives the meaning of each field of its spec. Paths have no list indexes.
MEANINGS = {
    kind: {name: meaning for meaning, names in fields.items() for name in names.split()}
    for kind, fields in _FIELDS.items()
}
_WITH_LISTED_FIELDS = {
    (kind, name.rpartition(".")[0]) for kind, names in MEANINGS.items() for name in names
}


def fields_that_mean(kind: str, *meanings: str) -> tuple[str, ...]:
    """List the top-level fields of a kind's spec that have one of these meanings."""
    listed = MEANINGS[kind].items()
    return tuple(name for name, meaning in listed if meaning in meanings and "." not in name)


def unknown_fields(kind: str, spec: Data, parent: str = "") -> list[str]:
    """List the fields of a spec that are set and not known here, such as `postBuild.later`."""
    if (kind, parent) not in _WITH_LISTED_FIELDS:
        return []
    if isinstance(spec, list):
        return [name for item in spec for name in unknown_fields(kind, item, parent)]
    unknown = []
    for key, value in spec.items() if isinstance(spec, dict) else ():
        name = f"{parent}.{key}" if parent else key
        if name in MEANINGS[kind]:
            unknown += unknown_fields(kind, value, name)
        elif value is not None:
            unknown.append(name)
    return unknown


def why_not_understood(kind: str, spec: Data) -> str:
    """Return a phrase that names the first unknown field, or nothing if there is none."""
    unknown = unknown_fields(kind, spec)
    return f"the field spec.{unknown[0]}, which helm-inlay does not know" if unknown else ""
