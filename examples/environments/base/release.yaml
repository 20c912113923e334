apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: podinfo
  namespace: apps
spec:
  interval: 1h
  chartRef:
    kind: OCIRepository
    name: podinfo
  valuesFiles: # relative to the overlay, which runs the function
  - ../../values/defaults.yaml
  - ../../values/${{ vars.env }}.yaml
  - file: ../../values/clusters/${{ vars.cluster }}.yaml
    optional: true
