def score(job, machine, half_life=24.0, power=1.0):
    """Small, short jobs go first, but each `half_life` hours of waiting halve a job's score."""
    return job.estimate * job.width**power * 0.5 ** (job.wait / 3600 / half_life)
