"""This is the command `helm-inlay diff`."""
