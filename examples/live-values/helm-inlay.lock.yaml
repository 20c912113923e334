# Written by `helm-inlay lock`.
apiVersion: helm-inlay.dev/v1
kind: HelmValuesLock
metadata:
  name: helm-inlay-lock-1c02b29d
  annotations:
    config.kubernetes.io/local-config: "true"
version: 1
reads:
- context: lab
  from: network.example.com/v1 NetworkProvider apps/main
  select: /status/networkID
  value: net-0042
