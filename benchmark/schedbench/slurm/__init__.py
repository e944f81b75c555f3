"""A Slurm site, replayed node by node: its exports are read, turned into arrays and scheduled."""
