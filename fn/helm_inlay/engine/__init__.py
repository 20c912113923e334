"""One run: specs, stack and plan. Data in, data out."""
