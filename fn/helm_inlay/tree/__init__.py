"""These modules make the rendered tree, which Flux can use in place of the repository."""
