apiVersion: helm-inlay.dev/v1
kind: HelmValues
metadata:
  name: podinfo
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: helm-inlay
spec:
  anchors: true
  layers:
  - file: global.yaml
  - file: ingress.yaml
  - file: production.yaml
