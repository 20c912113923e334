replicaCount: 3
ui:
  message: From the overlay
