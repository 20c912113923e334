apiVersion: helm-inlay.dev/v1
kind: HelmValues
metadata:
  name: podinfo
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  layers:
  - file: values/defaults.values
  - file: values/${{ vars.env }}.values
