"""These modules fetch what a Flux source serves: from Git, an OCI registry or a bucket."""
