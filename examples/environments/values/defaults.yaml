replicaCount: 1
image:
  tag: "6.10"
ui:
  message: Hello
