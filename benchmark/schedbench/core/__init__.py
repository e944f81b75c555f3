"""What batch scheduling and Slurm sites share: jobs, schedules, metrics and statistics."""
