"""Batch scheduling: a trace and a configuration become a schedule."""
