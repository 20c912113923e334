"""The fleet is our model of a Flux repository: its clusters, sources, artifacts and variables."""
