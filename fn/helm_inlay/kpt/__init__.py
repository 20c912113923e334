"""These modules are the host for kpt, which edits a package's files in place."""
