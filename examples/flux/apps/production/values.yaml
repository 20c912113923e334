replicaCount: 3
ui:
  message: production
