apiVersion: helm-inlay.dev/v1
kind: HelmValues
metadata:
  name: podinfo
  annotations:
    config.kubernetes.io/function: |
      container:
        image: helm-inlay:local
        network: true
