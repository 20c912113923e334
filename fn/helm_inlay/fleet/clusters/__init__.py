"""These modules work out what Flux applies to one cluster. `walk.py` is the place to start."""
