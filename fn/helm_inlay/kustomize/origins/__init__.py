"""This package finds the file and line that each field of a built object comes from."""
