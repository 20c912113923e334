"""This package holds the plain types for data, specs, errors and results."""
