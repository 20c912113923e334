"""These modules serve the function when plain kustomize starts it, and later steps may follow."""
