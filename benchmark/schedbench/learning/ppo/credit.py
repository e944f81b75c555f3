"""What each decision earned, and what the critic knows when it judges one.

An episode's objective is mostly luck: which jobs came, and how long they ran. So each window is
played several times, and a decision is charged the cost that its play ran up until the next
decision, less what the window's average play ran up over the same stretch of the clock. True run
times reach these rewards and the critic, and never the policy.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from schedbench.arrays import Floats, Ints
from schedbench.core.metrics import SLOWDOWN_BOUND
from schedbench.core.schedule import Schedule
from schedbench.learning.envs.episodes import Episodes
from schedbench.learning.ppo.rollouts import Rollout

CRITIC_INPUTS = 7
_TINY = 1e-9


class Credit(NamedTuple):
    """What each decision of a rollout is credited with."""

    rewards: Floats
    critic_inputs: Floats
    following: Ints  # the episode's next decision, or -1


def waiting_rates(objective: str, run: Ints) -> Floats | None:
    """What a second of each job's wait adds to the objective; None if that is not a fixed sum."""
    match objective:
        case "mean_bsld":
            return 1 / np.maximum(run, SLOWDOWN_BOUND) / len(run)
        case "mean_slowdown":
            return 1 / run / len(run)
        case "mean_wait" | "mean_turnaround":
            return np.full(len(run), 1 / len(run))
        case "total_wait":
            return np.ones(len(run))
    return None


def assign_credit(
    episodes: Episodes, rollout: Rollout, plays: int, references: Floats | None
) -> Credit:
    """Judge each decision against the other `plays` episodes that share its window."""
    count = len(rollout.time)
    credit = Credit(np.zeros(count), np.zeros((count, CRITIC_INPUTS)), np.full(count, -1))
    for first in range(0, episodes.count, plays):
        schedules = [episodes.schedule(first + play) for play in range(plays)]
        values = np.array([episodes.value_of(schedule) for schedule in schedules])
        # Rewards are relative, so that a crowded window does not drown the others.
        scale = values.mean() + _TINY
        if references is not None:
            scale = (scale + references[episodes.windows[first].start]) / 2
        rates = waiting_rates(episodes.objective, schedules[0].trace.run)
        weights = np.zeros(len(schedules[0].start)) if rates is None else rates / scale
        average = _Ledger(schedules, weights)
        for play, schedule in enumerate(schedules):
            made = np.flatnonzero(rollout.episode == first + play)
            if len(made) == 0:
                continue
            own, usual = (
                ledger.at(rollout.time[made]) for ledger in (_Ledger([schedule], weights), average)
            )
            final_lead = episodes.sign * (values[play] - values.mean()) / scale
            credit.rewards[made] = np.diff(usual.cost - own.cost, append=final_lead)
            credit.critic_inputs[made] = np.arcsinh(
                np.column_stack(
                    [
                        *(own.urgency, own.urgency - usual.urgency),
                        *(own.backlog, own.backlog - usual.backlog),
                        *(usual.cost_to_come, own.jobs_to_come, rollout.choices[made] / 16),
                    ]
                )
            )
            credit.following[made[:-1]] = made[1:]
    return credit


class _Reading(NamedTuple):
    cost: Floats  # run up so far
    cost_to_come: Floats
    urgency: Floats  # what the queue would cost over one mean run time
    backlog: Floats  # the time that the work on hand needs, in mean run times
    jobs_to_come: Floats  # as a share


class _Ledger:
    """The average of some schedules of one window, as it stood at any time."""

    def __init__(self, schedules: Sequence[Schedule], rates: Floats) -> None:
        trace, share = schedules[0].trace, 1 / len(schedules)
        start = np.concatenate([schedule.start for schedule in schedules])
        end = start + np.tile(trace.run, len(schedules))
        self._mean_run = trace.run.mean()
        size = trace.width / (trace.procs * self._mean_run)
        rates_each, size_each = (np.tile(part * share, len(schedules)) for part in (rates, size))
        self._submit = np.sort(trace.submit)
        self._waiting = _Level((trace.submit, rates), (start, -rates_each))
        self._busy = _Level((start, size_each), (end, -size_each))
        self._offered = _Level((trace.submit, size * trace.run))

    def at(self, times: Ints) -> _Reading:
        cost = self._waiting.integral(times)
        return _Reading(
            cost,
            self._waiting.area[-1] - cost,
            self._waiting.before(times) * self._mean_run,
            self._offered.before(times) - self._busy.integral(times),
            1 - np.searchsorted(self._submit, times) / len(self._submit),
        )


class _Level:
    """A quantity that changes in jumps, given as pairs of times and amounts."""

    def __init__(self, *jumps: tuple[Ints, Floats]) -> None:
        times, amounts = map(np.concatenate, zip(*jumps, strict=True))
        order = np.argsort(times, kind="stable")
        self._times, self._levels = times[order], np.append(0, np.cumsum(amounts[order]))
        self.area = np.append(0, np.cumsum(self._levels[1:-1] * np.diff(self._times)))

    def before(self, times: Ints) -> Floats:
        return self._levels[np.searchsorted(self._times, times)]

    def integral(self, times: Ints) -> Floats:
        return np.interp(times, self._times, self.area)


def advantages(credit: Credit, values: Floats, gae_lambda: float) -> Floats:
    """Generalised advantage estimates with no discount."""
    following = np.append(credit.following, -1)
    totals = np.append(credit.rewards + np.append(values, 0)[credit.following] - values, 0)
    # Each pass doubles how many errors a total holds, so all episodes finish in a few passes.
    while (following >= 0).any():
        totals += gae_lambda * totals[following]
        following, gae_lambda = following[following], gae_lambda * gae_lambda
    return totals[:-1]
