apiVersion: network.example.com/v1
kind: NetworkProvider
metadata:
  name: main
  namespace: apps
status:
  networkID: "0042"
---
apiVersion: config.example.com/v1
kind: Bundle
metadata:
  name: podinfo
  namespace: apps
data:
  values.yaml: cmVwbGljYUNvdW50OiAyCnVpOgogIG1lc3NhZ2U6IEhlbGxvCg==
