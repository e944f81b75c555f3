"""Everything that a replay knows, as a named tuple of arrays. Memory is in KB."""

from enum import IntEnum
from typing import Any, NamedTuple

from schedbench.arrays import Floats, Ints, Records
from schedbench.kernels.layout import NEVER, record

ALL_MEMORY = 2**52  # A job asks this for all of a node's, and a node has it if none is set.
BITS = 32  # in each word of a set of nodes
EVERY, NOT_FULL, IDLE, OPEN = range(4)  # OPEN is for the job that backfill is planning
FIRST_START, LAST_END, WIDEST_GAP = range(3)  # of a node's claims, in seconds from now
FAR = 2**30  # the first start on a node with no claim


# Tallies of waiting. A replay need not go on for an EXTRA job, and each WATCHED one has its own.
COUNTED, UNCOUNTED, EXTRA, WATCHED = range(4)


class Resource(IntEnum):
    JOBS, CPUS, MEMORY, NODES, GPUS, BILLING = range(6)


class Cause(IntEnum):
    """Why a job waits. Each limit is a further cause, numbered on from these."""

    TIMERS, PRIORITY, CPUS, WHOLE_NODES, MEMORY, GPUS, MAINTENANCE = range(7)


class Mode(IntEnum):
    """What becomes of a job that is preempted."""

    OFF, REQUEUE, CANCEL, SUSPEND = range(4)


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
    max_tres: bool  # Billing takes the largest of its terms.
    adds_gres: bool  # It then adds the GPUs' terms to that.
    accrue_always: bool
    requeue_delay: int
    preempt_pause: int  # after a job has picked victims, before it may pick more
    reorders: int  # of the candidates
    strict_order: bool
    youngest_first: bool
    stretch: float  # In a forecast, `bf_interval` is at least this share of the time gone by.
    phase: float  # of the timers, from 0 to 1


JOB = record(
    "eligible accrues run limit cancel "  # `cancel` is NEVER for a job that ran
    "soft span due "  # its TimeMin; the time that it is being planned with; its expected end
    "cpus nodes exclusive cpu_memory node_memory "  # `nodes` is 0 if it may spread
    "least gpus "  # CPUs and GPUs that each of its nodes must give it
    "more_gpus "  # It takes these too, wherever its nodes have them.
    "gpu_kind "  # its row of `gpu_masks`
    "whole "  # It can share none of its nodes.
    "choices first_choices "  # its set of nodes, and a part of it to try first, or NONE
    "partition reservation "
    "overrides "  # It may use the nodes of other reservations up to this rank.
    "line "  # the partition or the reservation, which it blocks when it has to wait
    "tier rank reserves "  # Some QOS make no claims.
    "association limits "  # `limits` is its list of them
    "shape "  # Jobs of one shape need the same of a node.
    "form "  # Jobs of one form fit in the same places.
    "area "  # Jobs of different areas have no node in common.
    "start first_share shares room "  # of its latest run
    "head twin "  # A job has a row in each of its partitions: the first, and the next in a ring.
    "victim preempts "  # its row of `victims`, and whether it may preempt any job
    "submitted "
    "cause since next_look main_cause main_seconds stretch tally",  # see jobs.py
    # `standing` is the fixed part of its priority. Below `threshold` it holds no job back.
    "standing score threshold usage_factor "
    "own_factor",  # by which its own minutes count as it is tested against a limit on them
    ("amounts", "i8", len(Resource)),  # as requested, and once it runs as given
    ("groups", "i8", len(Group)),
)
# What has become of a job, in the place of its `head`. `row` is the twin that ran last.
LIFE = record(
    "first_start first_wait waited end row preemptions lost cancelled doomed asleep_since pause"
)
VICTIM = record("mode grace exempt order")  # how a class of jobs is preempted
# Some jobs wait at a gate until `missing` events have come. Of those from `next` to `last` in
# `gated`, it lets `at_once` through, and then one for each that ends.
GATE = record("missing time next last at_once")
LINK = record("gate event lag")  # from a job's start or end to a gate
STARTS, ENDS, MAKES_ROOM = range(3)  # its events; the last is the end of a throttled task
ALWAYS, IF_LOWER = 1, 2  # when one class may preempt another: the second goes by priority
NODE = record(
    "free_cpus free_memory free_gpus first_end last_end holds first_hold first_claim "
    "cpus memory outages first_block last_block "  # `outages` is how many it is in
    "gpus gpu_bits gpu_layout "  # Amounts of its GPUs have a field of `gpu_bits` for each type.
    "asleep "  # The CPUs of suspended jobs are not free, except to those that may preempt them.
    "splits"  # Some reservation has only a part of it.
)
HOLD = record("end cpus memory gpus job")  # a running job's part of a node, the soonest first
CLAIM = record("start end node next")  # a waiting job's, on a whole node
READY_FOR = record("shape changes")  # whose row of `ready` it is, and how up to date
# A reservation on one node. `cpus` is 0 for all of it, and nothing minds it before it is `made`.
BLOCK = record("start end reservation cpus made rank")
EDGE = record("time node change")  # an outage begins or ends; a change of 0 only wakes backfill
SHARE = record("node cpus gpus")
LIMIT = record("counter most cause")
# For a limit on minutes, `rate` sums the jobs' amounts by usage factor, and `due` those times their
# ends. `row` is in `node_uses` for a count of nodes, and in `gpu_masks` for one of GPUs.
COUNTER = record("resource timed row used", "rate due")
ASSOCIATION = record(
    "parent is_user first_child children charged_at tied",  # Siblings follow each other.
    "share norm_share rate fresh usage total standing factor",  # `share` is of its siblings'
)
STATE = record(
    "now arrived waiting running left endings edges shares passes users free_cpus "
    "next_calc next_full next_poll last_poll next_backfill next_round changed "
    "claims blocks splits changes released sleepers opening"
)


class Steering(NamedTuple):
    """A method from outside Slurm. It hears of every job, and may set SiteFactor and TimeMin."""

    news: Records  # one NEWS
    factors: Ints  # by head
    hook: int = 0  # The address of a kernel that takes `listener`, or 0 with no such method.
    listener: Any = 0
    period: int = NEVER  # between its rounds
    predicts: bool = False


class Site(NamedTuple):
    rules: SlurmRules
    steering: Steering
    state: Records  # one STATE
    jobs: Records
    lives: Records
    requests: Ints  # by form: the amounts that it asks for
    pinned: Ints  # the jobs that are running as the replay begins
    arrivals: Ints  # the others, packed as on a heap and sorted by when they enter the queue
    released: Ints  # a heap of those that a gate or a requeue lets in
    queue: Ints  # the waiting jobs, in order
    endings: Ints  # a heap of ends and cancellations
    by_due: Ints  # the running jobs, packed as on a heap and sorted by when they are due
    shares: Records  # of every job that has started
    # Workflows and preemption:
    link_bounds: Ints
    links: Records
    gates: Records
    gated: Ints
    victims: Records
    may_preempt: Ints  # by the class of the job that would, and then of the other
    sleepers: Ints  # the suspended jobs, the longest so first
    candidates: Ints
    # Nodes:
    nodes: Records
    sets: Ints  # of nodes, as bits: of each line, and then of each job's `choices`
    spans: Ints  # by set: the nodes from its first word to its last
    pools: Ints  # EVERY, NOT_FULL, IDLE and OPEN, in the form of a set
    gpu_masks: Ints  # by kind of GPU and layout: the fields that are of that kind. Kind 0 is any.
    withdrawn: Ints  # from the other partitions, in this pass
    holds: Records
    blocks: Records
    next_blocks: Ints  # by node: the start of its first block that has not ended
    edges: Records
    changed_nodes: Ints  # a ring of the latest changes
    # Backfill's plan:
    claims: Records
    outline: Ints
    ready: Ints
    ready_for: Records
    opens: Ints
    # Limits and usage:
    limit_bounds: Ints
    limits: Records
    counters: Records
    node_uses: Ints  # jobs on each node, for the counters of nodes
    prices: Floats  # of billing, by partition and resource
    gpu_prices: Floats  # by partition and kind of GPU
    associations: Records
    waited: Ints  # seconds, by the jobs' `tally` and by cause
    # Scratch space:
    amounts: Ints
    blocked: Ints  # by line: the last pass in which it was
    caps: Ints  # by Group
    counts: Ints  # by group, and then the claims of each partition
    tested: Ints
    hopefuls: Ints  # by area: the place in `tested` of the next job that could start
    next_in_area: Ints
    slices: Ints  # by step of the window: just after the last cycle whose plan had an edge there
    not_before: Ints  # by form, in this cycle
    hopeless: Ints  # by form: just after the last cycle in which preempting would not do
    heap: Ints
    stack: Ints
