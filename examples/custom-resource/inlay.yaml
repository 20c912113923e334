apiVersion: helm-inlay.dev/v1
kind: HelmValues
metadata:
  name: workspaces
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: helm-inlay
spec:
  forEach: {apiVersion: platform.example.com/v1, kind: Workspace}
  release:
    metadata:
      name: ${{ each.metadata.name }}
      namespace: ${{ each.metadata.namespace }}
    spec:
      interval: 1h
      chartRef: {kind: OCIRepository, name: workspace}
  layers:
  - valuesExpr: each.spec.user
    targetPath:
    - magicnamespace.namespace
    - ingress.controller.scope.namespace
