apiVersion: v1
data:
  tenant-b-cilium.yaml: aHViYmxlOgogIHRva2VuOiBleGFtcGxlLXRva2VuLWZvci10ZW5hbnQtYgo=
kind: Secret
metadata:
  labels:
    reconcile.fluxcd.io/watch: Enabled
  name: tenant-b-cilium-inlay
  namespace: tenant-b
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  labels:
    cni: cilium
    region: eu
  name: tenant-a
  namespace: tenant-a
spec:
  controlPlaneEndpoint:
    host: tenant-a.example.com
    port: 6443
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  labels:
    cni: cilium
    region: us
  name: tenant-b
  namespace: tenant-b
spec:
  controlPlaneEndpoint:
    host: tenant-b.example.com
    port: 6443
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  labels:
    cni: cilium
    region: eu
  name: tenant-c
  namespace: tenant-c
spec:
  controlPlaneEndpoint:
    host: tenant-c.example.com
    port: 6443
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: tenant-a-cilium
  namespace: tenant-a
spec:
  chartRef:
    kind: OCIRepository
    name: cilium
    namespace: flux-system
  interval: 1h
  kubeConfig:
    secretRef:
      name: tenant-a-kubeconfig
  values:
    hubble:
      host: hubble.tenant-a.example.com
    k8sServiceHost: tenant-a.example.com
    k8sServicePort: 6443
    operator:
      replicas: 3
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: tenant-b-cilium
  namespace: tenant-b
spec:
  chartRef:
    kind: OCIRepository
    name: cilium
    namespace: flux-system
  interval: 1h
  kubeConfig:
    secretRef:
      name: tenant-b-kubeconfig
  values:
    k8sServiceHost: tenant-b.example.com
    k8sServicePort: 6443
    operator:
      replicas: 1
  valuesFrom:
  - kind: Secret
    name: tenant-b-cilium-inlay
    valuesKey: tenant-b-cilium.yaml
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: tenant-c-cilium
  namespace: tenant-c
spec:
  chartRef:
    kind: OCIRepository
    name: cilium
    namespace: flux-system
  interval: 1h
  kubeConfig:
    secretRef:
      name: tenant-c-kubeconfig
  values:
    k8sServiceHost: tenant-c.example.com
    k8sServicePort: 6443
    operator:
      replicas: 1
