apiVersion: helm-inlay.dev/v1
kind: HelmValues
metadata:
  name: paris
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: helm-inlay
spec:
  vars:
    env: production
    cluster: paris
