"""Real programs and servers for the tests and benchmarks."""
