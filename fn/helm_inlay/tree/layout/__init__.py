"""These modules decide where each path stands in the rendered tree."""
