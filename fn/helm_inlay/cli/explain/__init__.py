"""This package holds `helm-inlay explain` and its output formats."""
