"""The ways in for mail and reports. Each is protocol only, over the same service, limits and metrics."""
