"""These are the views of files: on disk, in Git, and as a Flux source serves them."""
