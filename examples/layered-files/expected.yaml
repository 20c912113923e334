apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: podinfo
  namespace: apps
spec:
  chartRef:
    kind: OCIRepository
    name: podinfo
  interval: 1h
  values:
    extraEnvs:
    - name: LOG_LEVEL
      value: warn
    - name: REGION
      value: eu
    image:
      tag: "6.10"
    replicaCount: 3
    ui:
      message: |
        Welcome, with commas, and 007 as it is.
