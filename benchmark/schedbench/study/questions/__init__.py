"""What `compare` and `what-if` ask of a trace. They need no params.yaml."""
