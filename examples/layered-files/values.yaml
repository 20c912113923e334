replicaCount: 1
image:
  tag: "6.10"
ui:
  message: Hello
extraEnvs:
- name: LOG_LEVEL
  value: info
- name: REGION
  value: eu
