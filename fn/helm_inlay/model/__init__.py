"""Plain types for data, specs, errors and results."""
