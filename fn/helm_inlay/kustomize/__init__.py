"""These packages are the host for kustomize, both as a function and under our own commands."""
