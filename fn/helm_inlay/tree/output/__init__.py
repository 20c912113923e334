"""These modules write the rendered tree to disk, whole or not at all."""
