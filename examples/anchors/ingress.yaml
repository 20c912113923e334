ingress:
  hosts:
  - host: ^^host
  tls:
  - hosts: [^^host]
ui:
  message: ^^host
