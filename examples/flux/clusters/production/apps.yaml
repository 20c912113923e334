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
  path: ./apps/production
  prune: true
  postBuild:
    substitute:
      DOMAIN: production.example.com
      ACCOUNT_ID: "005"
