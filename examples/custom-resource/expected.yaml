apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: research
  namespace: apps
spec:
  chartRef:
    kind: OCIRepository
    name: workspace
  interval: 1h
  values:
    ingress:
      controller:
        scope:
          namespace: foo
    magicnamespace:
      namespace: foo
