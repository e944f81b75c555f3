"""Everything a simulation knows, as named tuples of arrays.

Kernels never allocate, and scalars that change live in one-element record arrays.
"""

from enum import IntEnum
from typing import Any, NamedTuple

from schedbench.arrays import Floats, Ints, Records
from schedbench.kernels.jit import inlined
from schedbench.kernels.layout import record
from schedbench.nets.network import Network

DECLINED = 1e300  # the score of a job that a forecasting network will not start now


# Who scores the jobs: a function that gives a job one score for good, any other function,
# Slurm's formula, a network over one of the feature sets, or the look-ahead.
FIXED_FUNCTION, FUNCTION, MULTIFACTOR = range(3)
PICKER_NETWORK, ZONES_NETWORK, EVOLVED_NETWORK, FORECAST_NETWORK, LOOKAHEAD = range(3, 8)
# Which jobs share a lane (see lanes.py): none, with the lanes kept in arrival order or not; those
# of one width and estimate; or only when one user also submits them in a row.
ARRIVAL_ORDER, SINGLE_JOBS, SAME_SHAPE, SAME_SHAPE_AND_USER = range(4)


class Estimates(IntEnum):
    REQUESTED, EXACT, HISTORY, GAUSSIER, GAUSSIER_CORRECTED, NOISY, OWN = range(7)


class Correction(IntEnum):
    INCREMENTAL, REQUEST, DOUBLING = range(3)


class Loss(IntEnum):
    SQUARE, LINEAR = range(2)


class LossWeight(IntEnum):
    ONE, LONG_NARROW, SHORT_WIDE, SMALL_AREA, LARGE_AREA = range(5)


class Selection(IntEnum):
    RERANK, COMMIT = range(2)


class Rules(NamedTuple):
    """What follows from the trace, its protocol and the policy."""

    procs: int
    size: int  # of the pool: `procs`, or the nodes where jobs take whole ones
    single_events: bool
    scorer: int
    on_profile: bool  # whether EASY plans on a profile, and not around one reservation
    lanes: int
    draws_tickets: bool
    reads_all: bool  # whether anything reads the fields of `Job` after `ticket`
    stateful: int  # the scorer, of the policy or of the backfill order, that follows the users
    order_scorer: int
    caps_doubling: bool
    backfills_oldest_first: bool
    scan_limit: int  # how many lanes are scanned before deep.py takes over
    resumed_at: int  # the time at which a rollout takes over, or NONE


class Hooks(NamedTuple):
    """Addresses of code that only some runs need, and so is compiled apart. 0 is none."""

    predict: int = 0  # (sim, job)
    backfill: int = 0  # (sim, head's lane)
    score: int = 0  # (sim, memory)
    memory: Any = 0  # what that one keeps for itself, pinned
    order: int = 0  # (job, machine)
    rule: int = 0  # (job, gap)
    python_predictor: int = 0
    python_algorithm: int = 0
    trials: int = 0  # (sim, the time of the next event)


class Jobs(NamedTuple):
    """A trace's columns. Only the machine's side of the engine may read `run`."""

    submit: Ints
    run: Ints
    width: Ints  # processors
    need: Ints  # of the pool
    request: Ints
    user_index: Ints
    user: Ints
    group: Ints
    executable: Ints
    memory: Ints


class TrialRuns(NamedTuple):
    """See trials.py. A trial that is over stays in `ends` and `begun` until it comes up."""

    jobs: Records
    untried: Ints  # a heap, by need
    ends: Ints  # a heap
    begun: Ints  # jobs in the order that their trials began


class Sim(NamedTuple):
    jobs: Jobs
    rules: Rules
    options: Any  # spec.Options: the scheduler's fields, as whole numbers
    state: Records  # one STATE
    # By job:
    start: Ints
    estimate: Ints  # the request, or the present prediction
    follower: Ints  # the next job in its lane
    # The queue:
    lanes: Records
    spare_lanes: Records
    turns: Ints  # a heap of those
    lane_tails: Ints  # the latest job of each shape or user
    # The machine:
    started: Ints  # jobs in the order they started
    endings: Ints  # a heap of true ends
    overruns: Ints  # a heap of the times at which jobs will outlive their predictions
    releases: Records  # estimated ends, the latest first
    profile: Records
    floors: Records  # one FLOOR
    openings: Records
    # For policies:
    users: Records  # by user index, and last the whole machine
    weights: Any  # spec.Weights
    network: Network
    scales: Floats
    visible: Ints  # the lane in each of the network's rows
    scratch: Ints  # for choosing lanes, or for the jobs that end or start at once
    # For users' methods, and predictors:
    hooks: Hooks
    extras: Records  # by job
    learner: Records  # For these two, see gaussier.py.
    learned: Floats
    trials: TrialRuns


STATE = record(
    "now origin free "
    "first stop arrived waiting started "  # jobs before `first` only warm the machine up
    "lanes endings overruns releases steps "  # how much of each array is in use
    "narrowest "  # no waiting job needs fewer processors than this
    "scored best head "  # lanes with a valid score; the best of them; the committed job's lane
    "pass_free pass_waiting pass_running "  # the machine as the policy saw it
    "horizon due beyond "  # see releases.py
    "next_due settled "  # see conservative.py
    "finger end_finger "  # steps near which the profile was last searched
    "dip_time dip_free "  # see profile.fits_now
    "ended culprit wake "  # the length of `extras.ended`; see NonsenseError; see run_algorithm
    "users "  # how many have submitted a job
    "on_trial untried trial_ends trials_begun "  # processors, and the lengths of `trials`
    "offered trials_saw "  # the arrivals and the starts that trials.py has taken in
    "decay_over",
    "decay",  # of usage, over that many seconds
)
LANE = record("job need estimate", "score")
# `ended` lists jobs in the order that they ended, and `key` is the score of a backfill order.
EXTRA = record("prediction ended id queue", "key")
UNTRIED, ON_TRIAL, TRIED = range(3)
# `lasted` is 0 unless the trial was killed, and `ahead` is the job before this one in its lane.
TRIAL = record("phase start lasted ahead")
RELEASE = record("time procs")
STEP = record("time free")
FLOORS = 32
FLOOR = record(
    "openings", "", *((name, "i8", FLOORS) for name in ("need", "length", "time", "seen", "step"))
)
OPENING = record("start end most_free step")
REMEMBERED_SHAPES = 16  # for each user; a shape is a width and a request
USER = record(
    "submitted waiting procs finished last_run previous_run charged_at "
    "shared_at shared_by",  # `share` is the fair-share factor at that time, among so many users
    "usage share mean_log_run mean_log_ratio",
    ("shapes", "i8", REMEMBERED_SHAPES),
    ("shape_log_runs", "f8", REMEMBERED_SHAPES),
)


@inlined
def is_declined(sim: Sim, lane: Any) -> bool:
    return sim.rules.scorer == FORECAST_NETWORK and lane.score == DECLINED


@inlined
def remembers_head(sim: Sim) -> bool:
    """A forecasting network lets jobs wait for trials, but never the one that was blocked."""
    return sim.rules.scorer == FORECAST_NETWORK and sim.hooks.trials != 0


@inlined
def predicts(sim: Sim) -> bool:
    return sim.options.estimates >= Estimates.HISTORY


@inlined
def may_backfill(need: int, in_time: bool, free: int, extra: int) -> bool:
    """EASY's test. A job that ends `in_time` for the reservation may take all the `free`
    processors, and any other job only the `extra` ones, which the reservation does not need."""
    late = min(free, extra)
    return need <= late + (free - late) * in_time  # A branch here would be hard to predict.
