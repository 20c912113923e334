"""This is the host for kustomize."""
