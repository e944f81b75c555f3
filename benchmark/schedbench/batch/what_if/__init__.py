"""A log replayed on one pool of processors under other settings."""
