"""The study: params.yaml, its cases, their records and the statistics over them."""
