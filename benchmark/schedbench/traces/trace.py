"""A cleaned workload, as immutable arrays."""

import math
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from numbers import Real
from pathlib import Path

import numpy as np

from schedbench.arrays import Ints
from schedbench.errors import SchedbenchError, check_choice, check_count
from schedbench.plugins.fingerprint import fingerprint
from schedbench.traces.log import MAX_JOBS, MAX_SECONDS, WEEK
from schedbench.traces.protocols import protocol_named

SHARE, SECONDS = 0.1, 60  # of the jobs that shaking moves, and how far
LOADS = (0.01, 100)
PARTS = {"train": (0, 6), "validation": (6, 7), "test": (7, 10)}  # in tenths of the jobs

COLUMNS = (
    "job_id", "submit", "run", "width", "estimate",
    "user", "group", "executable", "memory", "recorded_wait", "queue",
)  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """Jobs in the protocol's order. Columns are contiguous int64 arrays; -1 means unknown."""

    name: str
    protocol: str
    procs: int
    nodes: int  # the units the machine hands out: `procs`, except under `rlscheduler`
    job_id: Ints
    submit: Ints
    run: Ints
    width: Ints  # in processors
    estimate: Ints
    user: Ints
    group: Ints
    executable: Ints
    memory: Ints  # requested
    recorded_wait: Ints
    cleaning: dict[str, int] = field(default_factory=dict)  # jobs dropped or changed, by rule
    user_names: dict[int, str] = field(default_factory=dict)
    queue: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # or else the partition
    _source: "Trace | None" = None
    _offset: int = 0
    _work_lost: dict[str, float] = field(default_factory=dict)  # shares of the log's, by rule
    _notes: tuple[str, ...] = ()  # what reading found that could mislead
    _files: tuple[Path, ...] = ()  # absolute: what it was read from, which no writer may replace

    def __post_init__(self) -> None:
        # The kernels check neither types nor bounds, so this must hold however a trace was made.
        if not len(self.queue):
            object.__setattr__(self, "queue", np.full(len(self), -1))
        for name in COLUMNS:
            column = np.ascontiguousarray(getattr(self, name), np.int64)
            if column.shape != (len(self),):
                raise SchedbenchError(f"The columns {name} and submit differ in length.")
            column.flags.writeable = False
            object.__setattr__(self, name, column)

    def __len__(self) -> int:
        return len(self.submit)

    def __repr__(self) -> str:
        return f"<Trace {self.name}: {len(self)} jobs, {self.procs} processors, {self.protocol}>"

    @property
    def load(self) -> float:
        """The work offered over what the machine can do from the first submission to the last."""
        span = int(np.ptp(self.submit)) or int(self.run.max())
        return math.fsum(self.run.astype(float) * self.width) / (self.procs * span)

    @property
    def exact_estimate_share(self) -> float:
        """The share of jobs whose estimate is their true run time, mostly made so by cleaning."""
        return float(np.mean(self.estimate == self.run))

    def window(self, start: int = 0, jobs: int | None = None) -> "Trace":
        """The `jobs` consecutive jobs from position `start`, or all from there. The first is 0."""
        stop = len(self) if jobs is None else start + jobs
        if not 0 <= start < stop <= len(self):
            size = "" if jobs is None else f" of {jobs} jobs"
            raise SchedbenchError(
                f"A window{size} from job {start} does not fit {self.name}, which has "
                f"{len(self)} jobs. Choose start >= 0, jobs >= 1 and start + jobs <= {len(self)}."
            )
        # Slices need no checking again, and an environment takes thousands a second.
        window, own = object.__new__(Trace), vars(self)
        vars(window).update({name: own[name] for name in _FIELDS})
        vars(window).update({name: own[name][start:stop] for name in COLUMNS})
        vars(window).update(_source=self._whole, _offset=self._offset + start)
        return window

    def part(self, name: str) -> "Trace":
        """The first 60% of the jobs (`train`), the next 10% (`validation`) or the rest (`test`)."""
        check_choice("part", name, PARTS)
        if len(self) < 10:
            raise SchedbenchError(f"{self.name} has {len(self)} jobs, too few to split.")
        start, stop = (len(self) * tenths // 10 for tenths in PARTS[name])
        return self.window(start, stop - start)

    def with_load(self, factor: float) -> "Trace":
        """The same jobs, arriving `factor` times as fast."""
        if not (isinstance(factor, Real) and LOADS[0] <= float(factor) <= LOADS[1]):
            raise SchedbenchError(
                f"A load is a factor from {LOADS[0]} to {LOADS[1]}, such as 1.2, not {factor!r}."
            )
        whole, first = self._whole, self._whole.submit[0]
        submit = first + np.rint((whole.submit - first) / factor).astype(np.int64)
        if submit.max() > MAX_SECONDS:
            raise SchedbenchError(f"At that load {self.name} is past {MAX_SECONDS:,} s. Raise it.")
        return replace(whole, submit=submit).window(self._offset, len(self))

    def shaken(self, seed: int) -> "Trace":
        """The same jobs, with a seeded tenth of them submitted up to a minute earlier or later.

        A schedule is chaotic, so a result that does not survive this is luck. The method is that
        of Tsafrir, Ouaknine and Feitelson (MASCOTS 2007).
        """
        whole, random = self._whole, _generator(seed)
        moved = random.permutation(len(whole))[: round(SHARE * len(whole))]
        submit = whole.submit.copy()
        shifts = random.randint(-SECONDS, SECONDS + 1, len(moved), dtype=np.int64)
        submit[moved] = np.maximum(submit[moved] + shifts, min(0, submit.min()))
        columns = {name: getattr(whole, name) for name in COLUMNS}
        columns["submit"] = submit
        if "submit" in protocol_named(self.protocol).order:
            order = np.argsort(submit, kind="stable")
            columns = {name: column[order] for name, column in columns.items()}
        return replace(whole, **columns).window(self._offset, len(self))

    def resampled(self, seed: int) -> "Trace":
        """A trace of the same span, in which each user's weeks are drawn from that user's own.

        A week keeps its jobs and their times, and a user stays active over the same weeks. The
        method follows Zakay and Feitelson, who resample whole users.
        """
        random, week = _generator(seed), (self.submit - self.submit.min()) // WEEK
        order = np.lexsort((week, self._user_index))
        rows: list[Ints] = []
        moves: list[Ints] = []
        for own in np.split(order, np.flatnonzero(np.diff(self._user_index[order])) + 1):
            weeks = np.arange(week[own[0]], week[own[-1]] + 1)
            drawn = random.choice(weeks, len(weeks))
            low, high = (np.searchsorted(week[own], drawn, side) for side in ("left", "right"))
            rows += [own[a:b] for a, b in zip(low.tolist(), high.tolist(), strict=True) if a < b]
            moves.append(np.repeat(weeks - drawn, high - low))
        if not 0 < sum(map(len, rows)) <= MAX_JOBS:
            raise SchedbenchError(
                f"Seed {seed} draws no jobs of {self.name}, or too many. Try another."
            )
        taken = np.concatenate(rows)
        submit = self.submit[taken] + WEEK * np.concatenate(moves)
        order = np.lexsort((taken, submit))
        columns = {name: getattr(self, name)[taken[order]] for name in COLUMNS}
        # New ids, so that nothing that was worked out for the old jobs is taken to be of these.
        columns["job_id"] = self._whole.job_id.max() + 1 + np.arange(len(order))
        columns |= {"submit": submit[order], "recorded_wait": np.full(len(order), -1)}
        note = f"Its users' weeks were resampled with seed {seed}, after the log was cleaned."
        return replace(self, **columns, _source=None, _offset=0, _notes=(*self._notes, note))

    def __deepcopy__(self, _memo: object) -> "Trace":
        return self

    @property
    def _whole(self) -> "Trace":
        """The trace that this window was cut from."""
        return self if self._source is None else self._source

    @cached_property
    def _fingerprint(self) -> str:
        """A warm start and the numbering of users reach outside a window, so its source counts."""
        return fingerprint([getattr(self, name) for name in _FIELDS if name != "_files"])

    @cached_property
    def _need(self) -> Ints:
        """How many of the machine's `nodes` each job takes."""
        if self.width.max() > self.procs:
            raise SchedbenchError(f"{self.name} has jobs wider than its {self.procs} processors.")
        if self.nodes == self.procs:
            return self.width
        need = -(-self.width * self.nodes // self.procs)
        need.flags.writeable = False
        return need

    @cached_property
    def _users(self) -> int:
        """How many indices there are."""
        return int(self._user_index.max()) + 1

    @cached_property
    def _user_index(self) -> Ints:
        """Users numbered from 1 without gaps over the whole trace; 0 is the unknown user."""
        if self._source is not None:
            return self._source._user_index[self._offset : self._offset + len(self)]
        index = np.unique(np.append(-1, np.maximum(self.user, -1)), return_inverse=True)[1][1:]
        index.flags.writeable = False
        return index


_FIELDS = [each.name for each in fields(Trace)]


def _generator(seed: int) -> np.random.RandomState:
    """A RandomState, because numpy never changes its streams."""
    check_count("seed", seed, 0, 2**32 - 1)
    return np.random.RandomState(seed)
