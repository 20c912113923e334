"""This package reads and writes the objects that a KRM function exchanges with its host."""
