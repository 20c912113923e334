"""What a run leaves behind, so that a later run can start again from the sources."""
