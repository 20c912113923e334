"""This is what every run of the engine under kustomize has in common."""
