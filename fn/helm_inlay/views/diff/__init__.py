"""These modules compare the releases of two revisions."""
