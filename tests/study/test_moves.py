"""The review's verdict: rare for edits that mean nothing, and right for those that do."""

from itertools import combinations

import numpy as np
import pytest

from schedbench import Multifactor
from schedbench.batch.spec import Scheduler
from schedbench.core.standings import Standing
from schedbench.experiments.batch import _measure
from schedbench.experiments.batch.following import followed, stable_keys
from schedbench.study.moves import Move
from schedbench.traces.synthetic import synthetic_trace

NULL_EDITS = (
    lambda n: Scheduler(policy="saf", starvation_limit=86_400 + 40 * n),
    lambda n: Scheduler(policy=Multifactor(age=10_000 + 5 * n, job_size=10_000, fair_share=10_000)),
    lambda n: Scheduler(policy="random", seed=n),
    lambda n: Scheduler(backfill_order="random", seed=n),
)


def standing(values):
    return Standing("", {"log": values}, {"log": values})


def test_edits_that_change_nothing_real_get_a_verdict_one_time_in_twenty_at_most():
    verdicts = []
    for seed in range(6):
        trace = synthetic_trace(6000, seed=seed)
        for edit in NULL_EDITS:
            runs = [_measure(trace, edit(n), 4) for n in range(6)]
            pairs = [(a, b) for a, b in combinations(runs, 2) if a["samples"] != b["samples"]]
            verdicts += [
                Move("", "", *(standing(run | run["outcome"]) for run in pair)).verdict
                for pair in pairs
            ]
    assert len(verdicts) > 250
    assert np.mean([each != "no clear difference" for each in verdicts]) <= 0.05


def made_up(slowdown, wait, weeks_that_wait=20):
    noise = np.random.default_rng(round(100 * slowdown + wait)).normal(1, 0.005, 20)
    waits = np.where(np.arange(20) < weeks_that_wait, 1000 * wait * noise, 1000)
    samples = {"mean_bsld": slowdown * noise[:4], "max_wait": 1000 * wait * noise[:4]}
    means = {name: each.mean() for name, each in samples.items()}
    return standing(
        means | {"weeks": slowdown * noise, "longest_by_week": waits, "samples": samples}
    )


@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        ((0.8, 1), "better"),
        ((1, 0.7), "better"),
        ((1.2, 1.5), "worse"),
        ((0.8, 1.5), "mixed"),
        ((1.2, 0.7), "mixed"),
        ((0.99, 1.05), "no clear difference"),
        ((1, 1.5, 1), "no clear difference"),
        ((1, 16, 1), "worse"),
        ((0.8, 1.5, 1), "mixed"),
    ],
)
def test_the_verdict_weighs_the_mean_and_the_tail(after, verdict):
    assert Move("", "", made_up(1, 1), made_up(*after)).verdict == verdict


def labelled(*schedulers):
    return {each.label: each for each in schedulers}


def test_keys_and_identity_outlast_parameters_however_they_are_given():
    forms = [
        Scheduler(policy="my.py:score"),
        Scheduler(policy="my.py:score(power=2)"),
        Scheduler(policy="my.py:score", params={"power": 3}),
    ]
    for one, other in combinations(forms, 2):
        assert [*stable_keys(labelled(one)).values()] == ["my.py:score + easy"]
        assert followed(labelled(one), labelled(other)) == {other.label: one.label}
    assert len({*stable_keys(labelled(*forms)).values()}) == 3
    assert followed(labelled(forms[0]), labelled(*forms[1:])) == {}
