"""This is our model of a kustomization: its inputs, its steps, and what they may do."""
