apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: tenant-a
  namespace: tenant-a
  labels:
    cni: cilium
    region: eu
spec:
  controlPlaneEndpoint:
    host: tenant-a.example.com
    port: 6443
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: tenant-b
  namespace: tenant-b
  labels:
    cni: cilium
    region: us
spec:
  controlPlaneEndpoint:
    host: tenant-b.example.com
    port: 6443
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: tenant-c
  namespace: tenant-c
  labels:
    cni: cilium
    region: eu
spec:
  controlPlaneEndpoint:
    host: tenant-c.example.com
    port: 6443
