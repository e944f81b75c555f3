"""Your own policies. params.yaml names each as policies.py:FUNCTION.

The waiting job with the lowest score goes first. Times are in seconds, and sizes in processors.
A job has submit, wait, estimate, width and user; the machine has now, procs, free, waiting and
running.
"""

PATIENCE = 0.1


def score(job, machine):
    """Short jobs first, but waiting counts for something."""
    return job.estimate - PATIENCE * job.wait
