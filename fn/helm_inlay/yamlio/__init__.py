"""YAML as Helm, kustomize and kpt read and write it."""
