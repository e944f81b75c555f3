"""The compiled simulator of one pool of processors: arrays in, start times out.

Under protocol `rlscheduler` the pool holds whole nodes, and each counts as a processor here.
"""
