"""A batch of simulations that stop for a decision. Each environment is a kind of this."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from schedbench.arrays import Bools, Floats32, Ints
from schedbench.batch import obeyed, stepper
from schedbench.batch.assembly import assemble, jobs_of, with_hooks, with_warm_up
from schedbench.batch.pool.state import Sim
from schedbench.batch.scorer import Scorer
from schedbench.batch.spec import MAX_SEED, Scheduler
from schedbench.core.calling import built_in, call
from schedbench.core.schedule import Schedule
from schedbench.core.views import Policy
from schedbench.errors import SchedbenchError, check_choice, check_count
from schedbench.kernels.jit import inlined
from schedbench.kernels.pinning import pinned_row
from schedbench.learning.envs.action_spaces import Row
from schedbench.learning.task import sign_of
from schedbench.traces.loading import load_trace
from schedbench.traces.log import MAX_JOBS
from schedbench.traces.protocols import same_loop
from schedbench.traces.trace import Trace

TraceLike = Trace | str | os.PathLike[str]
Traces = TraceLike | Sequence[TraceLike]
MAX_ENVIRONMENTS = MAX_ROWS = 4096
_UNASKED = "fcfs"  # The engine's pieces take a policy, which they never ask when the caller picks.


class Window(NamedTuple):
    """All that tells one episode from another."""

    trace: int  # an index into the environment's traces
    start: int
    seed: int  # for shuffling, the warm start and random backfill


class Episodes(ABC):
    """A batch of episodes. `begin` one in each slot, then `step` them all, once with no action."""

    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]
    protocol: str  # of a trace that is named; one that is given needs only the same event loop
    takes_scores = False  # whether an action may also order the backfill
    features: str  # the name of what it shows, as in model files
    scale_names: tuple[str, ...]

    def __init__(
        self,
        count: int,
        traces: Sequence[Trace],
        scorers: Sequence[Scorer],
        config: Scheduler,
        jobs: int,
        objective: str,
        rows: int,
        scales: Sequence[tuple[float, ...]],
    ) -> None:
        config.check_built_in("An environment")
        obeyed.STEPPER.check(obeyed.settings_of(config))
        check_count("num_envs", count, 1, MAX_ENVIRONMENTS)
        check_count("jobs", jobs, 1, MAX_JOBS)
        check_count("rows", rows, 1, MAX_ROWS)
        self.count, self.rows, self.jobs = count, rows, jobs
        self.scales = [dict(zip(self.scale_names, each, strict=True)) for each in scales]
        self.traces, self.scorers, self.config = traces, scorers, config
        self.objective, self.sign = objective, sign_of(objective)
        self.slots = np.zeros(count, SLOT)
        self.masks = np.zeros((count, self.rows), bool)  # The action space reads this very array.
        self.action_space, self._every = Row(self.masks), np.arange(count)
        self.windows: dict[int, Window] = {}
        self.sims: dict[int, Sim] = {}
        self._loaded: dict[int, Trace] = {}  # each window, after its warm-up jobs
        self._sim_list = pinned_row(count)

    @abstractmethod
    def step(self, actions: Any) -> Any:
        """Run every episode on to its next decision, and return the batch of observations."""

    @abstractmethod
    def settle(self, index: int) -> tuple[float, dict[str, Any]]:
        """What an episode that is over adds to its last reward, and its `info`."""

    def draw(self, rng: np.random.Generator, choices: Mapping[str, Any] | None = None) -> Window:
        """A random window, but for the fields that `choices` fixes."""
        fields = dict(choices or {})
        for name in fields:
            check_choice("reset option", name, Window._fields)
        trace = fields.get("trace", int(rng.integers(len(self.traces))))
        check_count("trace", trace, 0, len(self.traces) - 1)
        start = fields.get("start", self._draw_start(trace, rng))
        check_count("start", start, 0, len(self.traces[trace]) - self._length(trace))
        seed = fields.get("seed", int(rng.integers(MAX_SEED)))
        check_count("seed", seed, 0, MAX_SEED)
        return Window(trace, start, seed)

    def begin(self, index: int, window: Window) -> None:
        jobs = self.jobs_in(window)
        loaded, sim = with_warm_up(jobs, self.config), self.sims.get(index)
        if sim and self._serves_again(sim) and self.windows[index].trace == window.trace:
            own = jobs_of(jobs, self.config), sim.options._replace(seed=int(window.seed))
            sim = sim._replace(jobs=own[0], options=own[1], start=np.empty_like(sim.start))
        else:
            config = replace(self.config, seed=window.seed)
            sim = assemble(loaded, config, self.scorers[window.trace])
        self._place(index, sim)
        self.windows[index], self._loaded[index] = window, loaded
        slot = self.slots[index]
        slot["phase"], slot["first"] = FRESH, len(loaded) - len(jobs)

    def _serves_again(self, sim: Sim) -> bool:
        """Whether its arrays hold nothing that was worked out for its last window."""
        noisy = self.config.estimates == "noisy"
        return not (any(sim.hooks) or sim.rules.reads_all or noisy or self.config.warm_start)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sim_list": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._sim_list = pinned_row(self.count)
        for index, sim in self.sims.items():
            for column in sim.jobs:  # as the kernels were compiled for
                column.flags.writeable = False
            self._place(index, with_hooks(sim, self.config, self.scorers[0]))

    def _place(self, index: int, sim: Sim) -> None:
        self._sim_list[index] = self.sims[index] = sim

    def check_begun(self) -> None:
        if not self.windows:
            raise SchedbenchError("No episode has begun. Call reset() first.")

    def trace_of(self, index: int) -> int:
        return self.windows[index].trace if index in self.windows else 0

    def jobs_in(self, window: Window) -> Trace:
        return self.traces[window.trace].window(window.start, self._length(window.trace))

    def visible_jobs(self, index: int) -> Ints:
        """The log's id of the job in each filled row."""
        self.check_begun()
        sim = self.sims[index]
        lanes = sim.visible[: self.slots[index]["rows"]]
        return self._loaded[index].job_id[sim.lanes["job"][lanes]]

    def schedule(self, index: int) -> Schedule:
        self.check_begun()
        if self.slots[index]["phase"] != OVER:
            raise SchedbenchError("The episode is not over. Step until it is terminated.")
        start = self.sims[index].start[self.slots[index]["first"] :]
        return Schedule(self.jobs_in(self.windows[index]), start)

    def value_of(self, schedule: Schedule) -> float:
        return float(getattr(schedule.metrics, self.objective))

    def _draw_start(self, trace: int, rng: np.random.Generator) -> int:
        return int(rng.integers(len(self.traces[trace]) - self._length(trace) + 1))

    def _length(self, trace: int) -> int:
        return min(self.jobs, len(self.traces[trace]))

    def _rows_chosen(self, actions: Any) -> Ints:
        rows = np.asarray(actions)
        if not (
            rows.shape == (self.count,)
            and rows.dtype.kind in "iu"
            and 0 <= rows.min() <= rows.max() < self.rows
        ):
            raise SchedbenchError(
                f"An action is one row number from 0 to {self.rows - 1} for each environment "
                f"({self.count} here), not {actions!r}."
            )
        allowed = self.masks[self._every, rows]
        # An episode that is not under way ignores its action.
        if False in allowed.tolist() and any(masked := ~allowed & (self.slots["phase"] == PLAYING)):
            index = masked.argmax()
            where = f" in environment {index}" if self.count > 1 else ""
            raise SchedbenchError(
                f"Row {rows[index]} is masked{where}. Choose a row that action_masks() allows, now "
                f"0 to {self.masks[index].sum() - 1}, or use a learner that takes masks, such as "
                "MaskablePPO."
            )
        return rows.astype(np.int64)

    def _call(self, step: Any, *arguments: Any) -> None:
        self.masks[:] = False
        call(step, self._sim_list, built_in(_UNASKED), self.slots, self.masks, *arguments)


def trace_under(source: TraceLike, protocol: str) -> Trace:
    trace = source if isinstance(source, Trace) else load_trace(source, protocol)
    if not same_loop(trace.protocol, protocol):
        raise SchedbenchError(
            f"This environment follows protocol {protocol}, and {trace.name} is under "
            f"{trace.protocol}. Load it with protocol={protocol!r}."
        )
    return trace


def traces_under(sources: Traces, protocol: str) -> list[Trace]:
    listed = [sources] if isinstance(sources, Trace | str | os.PathLike) else sources
    if not listed:
        raise SchedbenchError("The environment was given no trace. Give it at least one.")
    return [trace_under(source, protocol) for source in listed]


def largest(traces: Sequence[Trace], columns: Sequence[str]) -> dict[str, float]:
    """The scales of the features: the largest value in each column, and at least 1."""
    return {
        column: float(max(1, *(getattr(trace, column).max() for trace in traces)))
        for column in columns
    }


def scales_in_order(scales: Mapping[str, float], columns: Sequence[str]) -> tuple[float, ...]:
    if not all(0 < scales.get(column, 0) < np.inf for column in columns):
        raise SchedbenchError(f"Give scales a positive number for each of: {', '.join(columns)}.")
    return tuple(float(scales[column]) for column in columns)


OVER, FRESH, PLAYING = range(3)

# What the step kernels and Python share about each episode.
_FIELDS = [
    ("phase", "i8"),
    ("first", "i8"),  # jobs before this one only warm the machine up
    ("rows", "i8"),  # how many hold a job
    ("now", "i8"),
    ("reward", "f8"),
]
SLOT = np.dtype((np.record, _FIELDS), align=True)


@inlined
def play(sim: Sim, policy: Policy, slot: Any, row: int) -> None:
    """Begin a fresh episode, or else start the job in `row`."""
    if slot.phase == FRESH:
        stepper.begin(sim, slot.first)
    elif slot.phase == PLAYING:
        stepper.start(sim, policy, sim.visible[row])


@inlined
def show(sim: Sim, slot: Any, observation: Floats32, mask: Bools) -> None:
    """Run on to the next decision, and describe it."""
    slot.phase = PLAYING if stepper.advance(sim) else OVER
    slot.rows, slot.now = stepper.look(sim, observation.T), sim.state[0].now
    # The last observation allows row 0 too, so that a masked policy never divides by zero.
    for row in range(max(1, slot.rows)):
        mask[row] = True
