"""This package reads, writes and edits YAML as Helm, kustomize and kpt understand it."""
