"""Ranking whole configurations on the same jobs, and tuning a method's parameters."""
