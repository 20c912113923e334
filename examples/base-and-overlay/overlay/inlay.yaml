apiVersion: helm-inlay.dev/v1
kind: HelmValues
metadata:
  name: shop
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: helm-inlay
spec:
  layers:
  - file: values.yaml
