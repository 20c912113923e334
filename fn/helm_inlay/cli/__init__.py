"""The `helm-inlay` command."""
