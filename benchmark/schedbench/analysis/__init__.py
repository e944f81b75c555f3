"""From schedules to answers: statistics, `compare` and `what-if`. They need no params.yaml."""
