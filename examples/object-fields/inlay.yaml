apiVersion: helm-inlay.dev/v1
kind: HelmValues
metadata:
  name: podinfo
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: helm-inlay
spec:
  layers:
  - object: {apiVersion: config.example.com/v1, kind: Bundle, name: podinfo}
    valuesExpr: base64.decode(data["values.yaml"])
  - object: &network {apiVersion: network.example.com/v1, kind: NetworkProvider, name: main}
    sourcePath: /status/networkID
    targetPath: network.id
  - object: *network
    sourcePath: "{.status.networkID}"
    targetPath: byJsonPath.network.id
  - object: *network
    valuesExpr: status.networkID
    targetPath: byCel.network.id
