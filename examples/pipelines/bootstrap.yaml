# clusters/NAME/flux-system/kustomization.yaml of a bootstrapped cluster that follows the rendered
# tree. `flux bootstrap` rewrites the two resources, and keeps this file.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- gotk-components.yaml
- gotk-sync.yaml
patches:
- target: {kind: Kustomization, name: flux-system}
  patch: |
    - op: replace
      path: /spec/sourceRef
      value: {kind: OCIRepository, name: rendered}
