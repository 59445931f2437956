"""Real processes and plain clients for the tests and benchmarks."""
