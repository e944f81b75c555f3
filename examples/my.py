def score(job, machine):
    """Small, short jobs go first, but each day of waiting halves a job's score."""
    return job.estimate * job.width * 0.5 ** (job.wait / 86_400)
