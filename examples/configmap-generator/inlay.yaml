apiVersion: helm-inlay.dev/v1
kind: HelmValues
metadata:
  name: inlay
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: helm-inlay
