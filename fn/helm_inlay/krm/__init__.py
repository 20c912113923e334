"""The KRM function protocol: items in, items out."""
