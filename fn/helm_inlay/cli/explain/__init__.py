"""This is the command `helm-inlay explain`."""
