"""params.yaml: the file, and a module for each of its sections."""
