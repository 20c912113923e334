apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: apps
  namespace: flux-system
spec:
  interval: 10m
  sourceRef:
    kind: OCIRepository
    name: rendered
  path: ./apps/staging
  prune: true
  postBuild:
    substitute:
      DOMAIN: staging.example.com
      ACCOUNT_ID: "004"
