"""Inline a Flux HelmRelease's values without changing what its chart sees."""

__version__ = "0.3.0"
