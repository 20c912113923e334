"""The files that each source serves: of a checkout, a revision or a generated artifact."""
