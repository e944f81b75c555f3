"""Workload logs and the built-in model, read into immutable traces."""
