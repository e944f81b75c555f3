"""Which jobs wait for which: as SubmitLine says, or else as their Eligible times suggest.

A gate holds some jobs until their parents have started or ended. Slurm's other tests, such as that
of afterok, are left out, since the log has only the jobs that passed them.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Ints
from schedbench.kernels.layout import NEVER, NONE, NOT_STARTED
from schedbench.slurm.engine.state import ENDS, GATE, LINK, MAKES_ROOM, STARTS
from schedbench.slurm.jobs import Flows, SiteJobs
from schedbench.slurm.submit_line import option

# A job is eligible at the first pass after its parent's end: mostly at once, or within a minute.
_AT_ONCE, _SOON = 5, 65


class Parent(NamedTuple):
    row: int
    event: int = ENDS
    lag: int = 0


def with_flows(jobs: SiteJobs) -> SiteJobs:
    """The jobs with their gates, and `floor`: the time before which none is eligible."""
    builder = _Builder(jobs)
    for rows in builder.groups():
        builder.gate(rows)
    for row in np.flatnonzero((jobs["follows"] != NONE) & builder.free).tolist():
        before = int(jobs["follows"][row])
        lag = max(0, int(jobs["submit"][row] - jobs["finish"][before]))
        builder.add([row], [Parent(before, ENDS, lag)], 1, NEVER)
        builder.floor[row] = jobs["submit"][before]
    links = np.array(sorted(builder.links), np.int64).reshape(-1, 4)
    gates, gated = np.array(builder.gates, GATE), np.array(builder.gated, np.int64)
    flows = Flows(gates, gated, links[:, 0].copy(), np.array([*map(tuple, links[:, 1:])], LINK))
    columns = {"floor": builder.floor, "inferred": builder.inferred}
    return replace(jobs, columns=jobs.columns | columns, flows=flows)


class _Builder:
    def __init__(self, jobs: SiteJobs) -> None:
        self._jobs, self.free = jobs, jobs.ran & ~jobs.pinned
        self._ran, self._pinned = jobs.ran, jobs.pinned
        self._array, self._task = jobs["array"], jobs["array_task"]
        self.floor, self.inferred = jobs["submit"].copy(), np.zeros(len(jobs), np.int64)
        self.gates, self.gated = list[tuple[int, ...]](), list[int]()
        self.links = list[tuple[int, int, int, int]]()
        self._late = jobs["submit"] > jobs["submitted"] + _AT_ONCE

    def groups(self) -> Iterator[list[int]]:
        """The first runs of each job, or of an array's tasks, that may have waited for others."""
        jobs = self._jobs
        suspects = self._late | jobs.having("SubmitLine", "--dependency|--array")
        for array in dict.fromkeys(self._array[suspects & self.free].tolist()):
            if rows := [row for row in self._of_array[array] if self._ran[row]]:
                yield rows

    def gate(self, rows: list[int]) -> None:
        jobs, waiting = self._jobs, [row for row in rows if self.free[row]]
        first = min(rows, key=jobs["submit"].__getitem__)
        options, eligible = jobs.texts[jobs["SubmitLine"][first]], int(jobs["submit"][first])
        throttle = int(option(options, "array")[1:] or 0) or self._peak(rows)
        terms = option(options, "dependency")
        if not waiting or not (terms or throttle or self._late[first]):
            return
        if len(waiting) < len(rows) or eligible < jobs.window[0]:
            parents = []  # It was let in before the window.
        elif "aftercorr" in terms and not throttle and len(rows) > 1:
            for row in rows:
                self._hold([row], terms, options, NEVER)
            return
        elif terms:
            self._hold(rows, terms, options, throttle or NEVER)
            return
        else:
            parents = self._guess(first, options)
            self.inferred[rows] |= bool(parents)
        if parents or throttle:
            self.floor[waiting] = (
                jobs["submitted"][first] if parents or not self._late[first] else eligible
            )
            self.add(
                waiting,
                parents,
                len(parents),
                throttle or NEVER,
                [row for row in rows if self._pinned[row]],
            )

    def _hold(self, rows: list[int], terms: str, options: str, throttle: int) -> None:
        """Gate some jobs on a stated dependency. If it may not be all that held them, they keep
        their recorded time too."""
        jobs, first = self._jobs, min(rows, key=self._jobs["submit"].__getitem__)
        targets = [*self._targets(first, terms)]
        parents = [*dict.fromkeys(parent for target in targets for parent in target or ())]
        times = [self._time_of(parent) for parent in parents]
        any_will_do = "?" in terms and bool(parents)
        if any_will_do and max(map(len, filter(None, targets))) > 1:
            # A gate cannot ask for all of one array or all of another, so take the first to end.
            parents = min(filter(None, targets), key=lambda own: max(map(self._time_of, own)))
            any_will_do, times = False, [self._time_of(parent) for parent in parents]
        met = (min if any_will_do else max)(times, default=0)
        is_all = None not in targets and "--begin" not in options
        explained = is_all or jobs["submit"][first] <= met + _SOON
        self.floor[rows] = jobs["submitted" if explained else "submit"][first]
        self.add(rows, parents, 1 if any_will_do else len(parents), throttle)

    def add(
        self,
        rows: list[int],
        parents: list[Parent],
        needed: int,
        throttle: int,
        running: Sequence[int] = (),
    ) -> None:
        gate, first = len(self.gates), len(self.gated)
        at_once = len(rows) if throttle == NEVER else throttle - len(running)
        self.gates.append((needed, NOT_STARTED, first, first + len(rows), at_once))
        self.gated += rows
        self.links += [(parent.row, gate, parent.event, parent.lag) for parent in parents]
        if throttle != NEVER:
            self.links += [(self._last(row), gate, MAKES_ROOM, 0) for row in (*rows, *running)]

    def _last(self, row: int) -> int:
        """A job's last run that ran."""
        last = int(self._jobs["last_run"][row])
        return last if self._ran[last] else int(self._jobs["follows"][last])

    def _time_of(self, parent: Parent) -> int:
        return (
            int(self._jobs["finish" if parent.event == ENDS else "start"][parent.row]) + parent.lag
        )

    def _targets(self, child: int, terms: str) -> Iterator[list[Parent] | None]:
        """The parents under each target, or None for one that did not run in this log."""
        jobs = self._jobs
        for term in re.split("[,?]", terms):
            kind, *targets = ("afterany", term) if term.isdecimal() else term.split(":")
            if kind == "singleton":
                yield (
                    [Parent(self._last(row)) for row in self._namesakes(child)]
                    if "JobName" in jobs.columns
                    else self._guess(child, "") or None
                )
            for target in targets:
                name, _, minutes = target.partition("+")
                array, _, task = name.partition("_")
                if kind == "aftercorr" and self._task[child] != NONE:
                    task = str(self._task[child])
                rows = self._of_array.get(int(array), []) if int(array) < self._array[child] else []
                rows = [
                    row
                    for row in rows
                    if not task.isdecimal() or self._task[row] in (int(task), NONE)
                ]
                if not rows or not all(self._ran[row] for row in rows):
                    yield None
                if kind == "after":
                    yield [
                        Parent(row, STARTS, 60 * int(minutes or 0))
                        for row in rows
                        if self._ran[row]
                    ]
                else:
                    yield [Parent(self._last(row)) for row in rows if self._ran[row]]

    def _namesakes(self, child: int) -> list[int]:
        """The user's earlier jobs of the same name, back to the last that was a singleton too."""
        jobs, found = self._jobs, list[int]()
        arrays = self._of_name[int(jobs["user"][child]), int(jobs["JobName"][child])]
        for place in reversed(range(bisect_left(arrays, self._array[child]))):
            rows = [row for row in self._of_array[arrays[place]] if self._ran[row]]
            found += rows
            if rows and "singleton" in jobs.texts[jobs["SubmitLine"][rows[0]]]:
                break
        return found

    def _guess(self, child: int, options: str) -> list[Parent]:
        """The user's job, or whole array, that ended just before this one became eligible."""
        jobs = self._jobs
        reason, eligible = jobs.texts[jobs["reason"][child]], jobs["submit"][child]
        if (
            not self._late[child]
            or "--begin" in options
            or re.match("BeginTime|JobHeld|Reservation", reason)
        ):
            return []
        keys, order = self._by_user_and_end
        key = int(jobs["user"][child]) << 34 | int(eligible)
        first, last = np.searchsorted(
            keys, (key - (_SOON if reason == "Dependency" else _AT_ONCE), key + 1)
        )
        for row in order[first:last][::-1].tolist():
            if self._array[row] < self._array[child]:
                tasks = [each for each in self._of_array[self._array[row]] if self._ran[each]]
                parents = [Parent(self._last(each)) for each in tasks]
                return parents if max(map(self._time_of, parents)) <= eligible else [Parent(row)]
        return []

    def _peak(self, rows: list[int]) -> int:
        """The most tasks of an array that ran at once, if the log shows that it was throttled."""
        jobs = self._jobs
        reasons = {jobs.texts[code] for code in jobs["reason"][rows].tolist()}
        if len(rows) < 2 or "JobArrayTaskLimit" not in reasons:
            return 0
        starts, ends = np.sort(jobs["start"][rows]), np.sort(jobs["end"][rows])
        self.inferred[rows] = True
        return max(
            1, int((np.arange(1, len(rows) + 1) - np.searchsorted(ends, starts, "right")).max())
        )

    @cached_property
    def _of_array(self) -> dict[int, list[int]]:
        """The first runs under each id, in the order of their tasks."""
        rows, found = np.flatnonzero(self._jobs["follows"] == NONE), defaultdict(list)
        for row in rows[np.argsort(self._task[rows], kind="stable")].tolist():
            found[int(self._array[row])].append(row)
        return found

    @cached_property
    def _of_name(self) -> dict[tuple[int, int], list[int]]:
        jobs, found = self._jobs, defaultdict(list)
        for array, rows in sorted(self._of_array.items()):
            if rows:
                found[int(jobs["user"][rows[0]]), int(jobs["JobName"][rows[0]])].append(array)
        return found

    @cached_property
    def _by_user_and_end(self) -> tuple[Ints, Ints]:
        rows = np.flatnonzero(self._jobs.ran)
        keys = self._jobs["user"][rows] << 34 | self._jobs["finish"][rows]
        return np.sort(keys), rows[np.argsort(keys, kind="stable")]
