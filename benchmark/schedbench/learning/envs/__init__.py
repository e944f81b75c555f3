"""Gymnasium environments for batch scheduling."""
