"""This is the model of a Flux repository: its clusters, sources, artifacts and variables."""
