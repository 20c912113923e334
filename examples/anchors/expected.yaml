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
    global:
      host: shop.example.com
    ingress:
      hosts:
      - host: shop.example.com
      tls:
      - hosts:
        - shop.example.com
    ui:
      message: shop.example.com
