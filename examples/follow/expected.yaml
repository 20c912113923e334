apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    helm-inlay.dev/follow: '{"version":1,"object":{"apiVersion":"network.example.com/v1","kind":"NetworkProvider","name":"main"},"sourcePath":"/status/networkID","targetPath":["network.id"]}'
  labels:
    helm-inlay.dev/follow: "true"
    reconcile.fluxcd.io/watch: Enabled
  name: podinfo-inlay-follow-1e7eec27
  namespace: apps
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: podinfo
  namespace: apps
spec:
  chartRef:
    kind: OCIRepository
    name: podinfo
  interval: 1h
  values:
    network:
      mtu: 1400
    replicaCount: 2
  valuesFrom:
  - kind: ConfigMap
    name: podinfo-inlay-follow-1e7eec27
