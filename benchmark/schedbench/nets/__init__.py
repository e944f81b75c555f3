"""Small networks as plain arrays, and their model files."""
