"""These modules build one path of the repository, as a Flux Kustomization would."""
