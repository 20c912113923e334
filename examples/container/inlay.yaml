apiVersion: helm-inlay.dev/v1
kind: HelmValues
metadata:
  name: podinfo
  annotations:
    config.kubernetes.io/function: |
      container:
        image: localhost/helm-inlay:local
        mounts:
        - {type: bind, src: ., dst: /pkg}
spec:
  layers:
  - file: values.yaml
