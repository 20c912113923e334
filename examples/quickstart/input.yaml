apiVersion: config.kubernetes.io/v1
kind: ResourceList
items:
- apiVersion: helm.toolkit.fluxcd.io/v2
  kind: HelmRelease
  metadata:
    name: podinfo
  spec:
    interval: 1h
    chartRef: {kind: OCIRepository, name: podinfo}
functionConfig:
  apiVersion: helm-inlay.dev/v1
  kind: HelmValues
  metadata:
    name: podinfo
  spec:
    layers:
    - file: values.yaml
    - file: production.yaml
