"""These modules hold what every run of the engine under kustomize has in common."""
