"""This package decides which specs apply to which release, and makes the generated releases."""
