apiVersion: v1
kind: ConfigMap
metadata:
  name: podinfo-values
  annotations:
    config.kubernetes.io/local-config: "true"
data:
  values.yaml: |
    replicaCount: 1
    image:
      tag: "6.10"
    ui:
      message: Hello
