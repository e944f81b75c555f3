"""The pool's methods at work on Slurm, through SiteFactor: in a replay, and on a real cluster."""
