replicas: 1
image:
  repository: registry.example.com/shop
  tag: "1.0"
worker:
  queue: orders
resources:
  worker: {}
ingress:
  enabled: false
