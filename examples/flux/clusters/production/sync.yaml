apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: rendered
  namespace: flux-system
spec:
  interval: 1m
  url: oci://registry.example.com/fleet/clusters/production
  ref:
    tag: latest
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: cluster
  namespace: flux-system
spec:
  interval: 10m
  sourceRef:
    kind: OCIRepository
    name: rendered
  path: ./clusters/production
  prune: true
