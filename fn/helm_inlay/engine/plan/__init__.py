"""Which part of a stack goes inline, and where the rest lives."""
