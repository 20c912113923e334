"""This package shows what a chart gets once Flux has substituted and merged, and why."""
