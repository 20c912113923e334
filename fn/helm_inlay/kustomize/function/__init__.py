"""This is the function as plain kustomize starts it, where later steps may follow."""
