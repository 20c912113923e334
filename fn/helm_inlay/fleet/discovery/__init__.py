"""These modules find a repository's clusters, and the Flux version of each."""
