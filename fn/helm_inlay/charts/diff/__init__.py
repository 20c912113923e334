"""This compares the objects that charts render at two revisions, for `diff --charts`."""
