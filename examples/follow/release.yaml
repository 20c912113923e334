apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: podinfo
  namespace: apps
spec:
  interval: 1h
  chartRef:
    kind: OCIRepository
    name: podinfo
  valuesFromResource:
  - apiVersion: network.example.com/v1
    kind: NetworkProvider
    name: main
    sourcePath: /status/networkID
    targetPath: network.id
    follow: true
  values:
    replicaCount: 2
    network:
      mtu: 1400
