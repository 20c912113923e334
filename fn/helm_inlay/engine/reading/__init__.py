"""This package gives layers and expressions their sources, and enforces the rules for secrets."""
