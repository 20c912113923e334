apiVersion: platform.example.com/v1
kind: Workspace
metadata:
  name: research
  namespace: apps
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  user: foo
