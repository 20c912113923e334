apiVersion: helm-inlay.dev/v1
kind: HelmValues
metadata:
  name: podinfo
spec:
  layers:
  - file: values.yaml
