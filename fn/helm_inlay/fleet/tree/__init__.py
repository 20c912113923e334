"""The rendered tree: what stands where in it, and how it is written."""
