"""Driving kpt, and running in a package that is edited in place."""
