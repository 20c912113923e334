"""Everything that reads files, clusters and repositories."""
