apiVersion: helm-inlay.dev/v1
kind: HelmValuesRecord
metadata:
  name: podinfo
  namespace: apps
  annotations:
    config.kubernetes.io/local-config: "true"
    helm-inlay.dev/inlaid: sha-a0c82c4b3841
version: 1
file: release.yaml
values:
  ui:
    message: Hand-written
inlaid:
  values:
    replicaCount: 3
    image:
      tag: "6.10"
    ui:
      message: Hand-written
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: podinfo
  namespace: apps
  annotations:
    helm-inlay.dev/inlaid: sha-a0c82c4b3841
spec:
  interval: 1h
  chartRef:
    kind: OCIRepository
    name: podinfo
  values:
    ui:
      # What is written here stays as it is, and beats the files.
      message: 'Hand-written'
    replicaCount: 3
    image:
      tag: "6.10"
