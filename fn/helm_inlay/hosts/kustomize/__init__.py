"""Reading, driving and running under kustomize."""
