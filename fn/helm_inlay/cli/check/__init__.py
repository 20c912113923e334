"""This package holds `helm-inlay check` and its output formats."""
