"""The ways in. Each is protocol only, over the same service, limits and metrics."""
