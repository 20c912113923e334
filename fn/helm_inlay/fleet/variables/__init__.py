"""These modules hold a Kustomization's `postBuild` variables, and substitute them as Flux does."""
