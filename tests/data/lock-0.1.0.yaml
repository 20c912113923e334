# Written by `helm-inlay lock`.
apiVersion: helm-inlay.dev/v1
kind: HelmValuesLock
metadata:
  name: helm-inlay-lock-cdb4ee2a
  annotations:
    config.kubernetes.io/local-config: "true"
version: 1
reads:
- context: lab
  from: network.example.com/v1 NetworkProvider apps/gone
  select: /status/networkID
  absent: true
- context: lab
  from: network.example.com/v1 NetworkProvider apps/old
  select: /status/more
  value:
    list:
    - 1.5
    - "yes"
    "n": 1
- context: lab
  from: network.example.com/v1 NetworkProvider apps/old
  select: /status/networkID
  value: 0$$1
  verbatim: true
- context: lab
  from: network.example.com/v1 NetworkProvider apps/old
  select: status.more.n + vars.n
  given: 3e7e1e9e9da94ecd
  value: 3
