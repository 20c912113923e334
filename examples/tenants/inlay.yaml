apiVersion: helm-inlay.dev/v1
kind: HelmValues
metadata:
  name: cilium
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: helm-inlay
spec:
  forEach:
    apiVersion: cluster.x-k8s.io/v1beta1
    kind: Cluster
    labelSelector: cni=cilium
  release:
    metadata:
      name: ${{ each.metadata.name }}-cilium
      namespace: ${{ each.metadata.namespace }}
    spec:
      interval: 1h
      chartRef: {kind: OCIRepository, name: cilium, namespace: flux-system}
      kubeConfig:
        secretRef:
          name: ${{ each.metadata.name }}-kubeconfig
      values:
        k8sServiceHost: ${{ each.spec.controlPlaneEndpoint.host }}
        k8sServicePort: ${{ each.spec.controlPlaneEndpoint.port }}
        operator:
          replicas: 1
  layers:
  - object:
      kind: ConfigMap
      name: ${{ each.metadata.name }}-cilium
      namespace: ${{ each.metadata.namespace }}
    valuesKey: ${{ each.metadata.labels.region }}.yaml
    template: true
    optional: true
    priority: 10
  - object:
      kind: Secret
      name: ${{ each.metadata.name }}-cilium
      namespace: ${{ each.metadata.namespace }}
    valuesKey: ${{ each.metadata.labels.region }}.yaml
    template: true
    optional: true
    priority: 20
    secret: emit
