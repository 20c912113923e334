apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- release.yaml
- inlay.yaml # here too, so that the apply fails if the function was skipped
transformers:
- inlay.yaml
