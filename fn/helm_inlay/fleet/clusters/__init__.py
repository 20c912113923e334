"""Which clusters there are, and what Flux applies to each."""
