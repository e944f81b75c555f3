"""Everything that a replay knows, as a named tuple of arrays. Memory is in KB."""

from enum import IntEnum
from typing import NamedTuple

from schedbench.arrays import Floats, Ints, Records
from schedbench.kernels.layout import record

ALL_MEMORY = 2**52  # A job asks this for all of a node's, and a node has it if none is set.
BITS = 32  # in each word of a set of nodes
EVERY, NOT_FULL, IDLE = range(3)


class Resource(IntEnum):
    JOBS, CPUS, MEMORY, NODES, GPUS, BILLING = range(6)


class Cause(IntEnum):
    """Why a job waits. Each limit is a further cause, numbered on from these."""

    TIMERS, PRIORITY, CPUS, WHOLE_NODES, MEMORY, GPUS, MAINTENANCE = range(7)


class Group(IntEnum):
    """What a backfill cycle counts its jobs by."""

    USER, ASSOCIATION, PARTITION, USER_IN_PARTITION, ARRAY = range(5)


class SlurmRules(NamedTuple):
    """Slurm's settings, with times in seconds and NEVER for no limit."""

    batch_sched_delay: int
    default_queue_depth: int
    sched_interval: int
    defer: bool
    assoc_limit_stop: bool
    bf_interval: int  # NEVER with no backfill
    bf_resolution: int
    bf_window: int
    bf_max_job_test: int
    bf_node_space_size: int
    bf_max_job_start: int
    bf_job_part_count_reserve: int
    bf_min_age_reserve: int
    calc_period: int
    decay: float  # in each such period
    max_age: int
    age_weight: float
    fair_share_weight: float
    fair_tree: bool
    dampening: float
    max_tres: bool  # in billing
    own_priority: bool  # A policy's score takes the place of Slurm's priority.
    phase: float  # of the timers, from 0 to 1


JOB = record(
    "eligible accrues run limit cancel "  # `cancel` is NEVER for a job that ran
    "cpus nodes exclusive cpu_memory node_memory gpus "  # `nodes` is 0 if it may spread
    "least "  # CPUs that a node must give it
    "whole "  # It can share none of its nodes.
    "choices "  # its set of nodes
    "partition reservation "
    "line "  # the partition or the reservation, which it blocks when it has to wait
    "tier rank reserves "  # Some QOS make no claims.
    "association limits "  # `limits` is its list of them
    "form "  # Jobs of one form fit in the same places.
    "start first_share shares "
    "cause since next_look main_cause main_seconds stretch "  # see jobs.py
    "user group id",  # for a policy
    # `standing` is the fixed part of its priority. Below `threshold` it holds no job back.
    "standing score threshold usage_factor",
    ("amounts", "i8", len(Resource)),  # as requested, and once it runs as given
    ("groups", "i8", len(Group)),
)
NODE = record(
    "free_cpus free_memory free_gpus first_end last_end holds first_hold claims "
    "cpus memory gpus outages first_block last_block"  # `outages` is how many it is in
)
HOLD = record("end cpus memory gpus job")  # a running job's part of a node, the soonest first
CLAIM = record("start end")  # a waiting job's, on a whole node, in order of time
BLOCK = record("start end reservation")
EDGE = record("time node change")  # an outage begins or ends; a change of 0 only wakes backfill
SHARE = record("node cpus")
LIMIT = record("counter most cause")
# `due` sums amount x end, and `row` is in `node_uses`.
COUNTER = record("resource timed used due row")
ASSOCIATION = record(
    "parent is_user first_child children charged_at tied",  # Siblings follow each other.
    "share norm_share rate fresh usage total standing factor",  # `share` is of its siblings'
)
STATE = record(
    "now arrived waiting running left endings edges shares passes users busy_cpus "
    "next_calc next_full next_poll last_poll next_backfill changed culprit"
)


class Site(NamedTuple):
    rules: SlurmRules
    state: Records  # one STATE
    jobs: Records
    queue: Ints  # the waiting jobs, in order
    endings: Ints  # a heap of ends and cancellations
    by_limit: Ints  # the running jobs, packed as on a heap and sorted by when their limits end
    shares: Records  # of every job that has started
    # Nodes:
    nodes: Records
    sets: Ints  # of nodes, as bits: of each line, and then of each job's `choices`
    pools: Ints  # EVERY, NOT_FULL and IDLE, in the same form
    withdrawn: Ints  # from the other partitions, in this pass
    holds: Records
    claims: Records  # by node, and then in turn
    blocks: Records
    edges: Records
    # Limits and usage:
    limit_bounds: Ints
    limits: Records
    counters: Records
    node_uses: Ints  # jobs on each node, for the counters of nodes
    prices: Floats  # of billing, by partition and resource
    gpu_prices: Floats  # by partition and node
    associations: Records
    waited: Ints  # seconds, by cause
    # Scratch space:
    amounts: Ints
    blocked: Ints  # by line: the last pass in which it was
    caps: Ints  # by Group
    counts: Ints  # by group, and then the claims of each partition
    tested: Ints
    slices: Ints
    not_before: Ints  # by shape, in this cycle
    heap: Ints
    stack: Ints
