apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- release.yaml
transformers:
- inlay.yaml # without the plugin or its flag, the build fails
