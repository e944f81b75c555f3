"""Evolving a policy that packs pods."""
