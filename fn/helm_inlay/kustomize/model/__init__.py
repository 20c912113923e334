"""These modules model a kustomization: its inputs, its steps, and what those may do."""
