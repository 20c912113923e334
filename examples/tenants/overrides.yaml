apiVersion: v1
kind: ConfigMap
metadata:
  name: tenant-a-cilium
  namespace: tenant-a
  annotations:
    config.kubernetes.io/local-config: "true"
data:
  eu.yaml: |
    operator:
      replicas: 3
    hubble:
      host: hubble.${{ each.spec.controlPlaneEndpoint.host }}
---
apiVersion: v1
kind: Secret
metadata:
  name: tenant-b-cilium
  namespace: tenant-b
  annotations:
    config.kubernetes.io/local-config: "true"
stringData:
  us.yaml: |
    hubble:
      token: example-token-for-${{ each.metadata.name }}
