ui:
  message: Staging
