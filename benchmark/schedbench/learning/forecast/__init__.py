"""Forecast, then schedule: one network is fitted to run times, and a second is evolved on it."""
