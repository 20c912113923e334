"""These modules run the real kustomize for our own commands."""
