replicaCount: 3
ui:
  color: "#34577c"
