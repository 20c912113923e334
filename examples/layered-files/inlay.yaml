apiVersion: helm-inlay.dev/v1
kind: HelmValues
metadata:
  name: podinfo
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: helm-inlay
spec:
  target:
    name: podinfo
  layers:
  - file: values.yaml
  - file: production/*.yaml
    mergeLists:
      extraEnvs: name
  - file: local.yaml
    optional: true
  - file: banner.txt
    format: text
    targetPath: ui.message
