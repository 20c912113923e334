ui:
  message: Bonjour
