apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: shop-podinfo
  namespace: shop
spec:
  chartRef:
    kind: OCIRepository
    name: podinfo
  interval: 1h
  values:
    image:
      tag: "6.10"
    replicaCount: 5
    ui:
      message: From the overlay
