apiVersion: helm-inlay.dev/v1
kind: HelmValues
metadata:
  name: podinfo
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  context: lab
  layers:
  - object: {kind: ConfigMap, name: podinfo-values} # a container under kpt sees no files
  - object: {apiVersion: network.example.com/v1, kind: NetworkProvider, name: main, live: true}
    sourcePath: /status/networkID # comes from the lock
    targetPath: network.id
