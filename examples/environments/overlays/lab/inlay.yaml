apiVersion: helm-inlay.dev/v1
kind: HelmValues
metadata:
  name: lab
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: helm-inlay
spec:
  vars:
    env: staging
    cluster: lab
