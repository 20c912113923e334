"""This is the command `helm-inlay check`."""
