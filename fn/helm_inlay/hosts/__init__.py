"""kustomize and kpt, behind the one protocol that the engine knows."""
