apiVersion: v1
data:
  values.yaml: |
    account: "${ACCOUNT_ID}"
kind: ConfigMap
metadata:
  labels:
    reconcile.fluxcd.io/watch: Enabled
  name: podinfo-inlay
  namespace: apps
---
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
    database:
      host: postgres
    ingress:
      host: podinfo.${DOMAIN}
  valuesFrom:
  - kind: ConfigMap
    name: podinfo-inlay
    valuesKey: values.yaml
  - kind: Secret
    name: database
    targetPath: database.password
    valuesKey: password
