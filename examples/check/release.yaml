# Three of these values are wrong. From the root of a clone: helm-inlay check examples/check
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: shop
  namespace: apps
  annotations:
    helm-inlay.dev/accept: team
spec:
  interval: 1h
  chart:
    spec:
      chart: examples/check/chart
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  values:
    team: payments
    replicas: two
    image:
      repository: registry.example.com/shop
      tga: "2.1"
    worker:
      resources:
        limits:
          memory: 256Mi
    ingress:
      className: nginx
