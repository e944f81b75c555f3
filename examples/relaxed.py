"""Relaxed backfilling: a job may delay the head of the queue, but only so far.

schedbench simulate synthetic --backfill 'relaxed.py:backfill(slack=1.2)'
"""


def backfill(job, gap, slack=1.5):
    return job.estimate <= slack * gap.time_left or job.width <= gap.extra
