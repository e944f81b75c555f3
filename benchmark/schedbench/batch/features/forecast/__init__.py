"""A policy of two networks: one forecasts each job's run time, and the other scores the queue."""
