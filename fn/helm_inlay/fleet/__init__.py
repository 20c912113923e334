"""Clusters, their sources and variables, the rendered tree and the views of it."""
