apiVersion: config.example.com/v1
data:
  values.yaml: cmVwbGljYUNvdW50OiAyCnVpOgogIG1lc3NhZ2U6IEhlbGxvCg==
kind: Bundle
metadata:
  name: podinfo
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
    byCel:
      network:
        id: "0042"
    byJsonPath:
      network:
        id: "0042"
    network:
      id: "0042"
    replicaCount: 2
    ui:
      message: Hello
---
apiVersion: network.example.com/v1
kind: NetworkProvider
metadata:
  name: main
  namespace: apps
status:
  networkID: "0042"
