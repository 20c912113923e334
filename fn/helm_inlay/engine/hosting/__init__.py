"""This package holds what the kustomize host and the kpt host have in common."""
