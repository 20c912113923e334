replicaCount: 1
ui:
  message: staging
