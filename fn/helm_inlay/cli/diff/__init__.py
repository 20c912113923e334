"""This package holds `helm-inlay diff` and its output formats."""
