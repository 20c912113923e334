"""This package decides which part of a stack goes inline, and where the rest is kept."""
