import gymnasium
import numpy as np
import pytest

import schedbench.learning  # noqa: F401
from schedbench import SchedbenchError, simulate
from schedbench.batch.features.zones import NAME
from schedbench.core.metrics import HIGHER_IS_BETTER
from schedbench.learning.envs.zones import PAID_BY_JOB
from schedbench.learning.task import OBJECTIVES
from tests.learning.playing import best_row, crowded, play, random_model, scores_of, trace_of

RULES = {"backfill": "next-release", "backfill_order": "fcfs", "selection": "commit"}
CROWDED = crowded("standard", 0)


def env_on(traces, **options):
    return gymnasium.make("schedbench/Zones-v0", traces=traces, **options).unwrapped


def decisions(env, **options):
    """Play at random. Gives observations, rewards, and each step's time and waiting jobs."""
    rng, queues = np.random.default_rng(0), []

    def choose(_):
        queues.append(env.visible_jobs() - 1)
        return rng.integers(len(queues[-1]))

    observations, rewards, _ = play(env, choose, **options)
    trace = env.schedule().trace
    times = [
        trace.submit[queue[0]] + round(rows[0, 0] * trace.estimate.max())
        for queue, rows in zip(queues, observations, strict=False)
    ]
    return observations, rewards, times, queues


@pytest.mark.parametrize("zones", [16, 5])
@pytest.mark.parametrize("seed", range(3))
def test_observations_are_what_lining_up_the_processors_gives(seed, zones):
    trace = crowded("standard", seed)
    env = env_on(trace, rows=128, zones=zones)
    observations, _, times, queues = decisions(env)
    start, longest = env.schedule().start, trace.estimate.max()
    for rows, now, queue in zip(observations, times, queues, strict=False):
        running = np.setdiff1d(np.flatnonzero((start <= now) & (now < start + trace.run)), queue)
        left = np.repeat((start + trace.estimate - now)[running], trace.width[running])
        line = sorted(left, reverse=True) + [0] * (16 - len(left))
        levels = [line[round(i * 16 / zones) - 1] / longest for i in range(1, zones + 1)]
        expected = np.zeros_like(rows)
        for row, job in enumerate(queue):
            wait, width = now - trace.submit[job], trace.width[job]
            fits = width <= 16 - len(left)
            expected[row] = [
                wait / longest,
                trace.estimate[job] / longest,
                width / 16,
                fits,
                *levels,
            ]
        np.testing.assert_allclose(rows, expected, rtol=1e-6)


def test_a_step_pays_for_the_jobs_that_finished_in_it():
    env = env_on(CROWDED)
    _, rewards, times, _ = decisions(env)
    gain = simulate(CROWDED, "sjf", **RULES).metrics.mean_bsld - env.schedule().bsld
    end, edges = env.schedule().end, [*times, np.inf]
    expected = [gain[(edges[n] < end) & (end <= edges[n + 1])].sum() for n in range(len(times))]
    assert rewards == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("reference", ["trace", "window"])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_rewards_add_up_to_the_lead_over_sjf_on_the_window_alone(objective, reference):
    env = env_on(CROWDED, jobs=50, objective=objective, reference=reference, warm_start=True)
    rules = RULES | {"warm_start": True, "seed": env.reset(seed=0)[1]["seed"]}
    _, rewards, info = play(env, start=30)
    window = CROWDED.window(30, 50)
    own = getattr(simulate(window, "fcfs", **rules).metrics, objective)
    sjf = simulate(window if reference == "window" else CROWDED, "sjf", **rules)
    assert info == {"objective": own, "reference": getattr(sjf.metrics, objective)}
    lead = (own - info["reference"]) * (1 if objective in HIGHER_IS_BETTER else -1)
    assert sum(rewards) == pytest.approx(lead * (50 if objective in PAID_BY_JOB else 1))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "rules",
    [
        *({"backfill_order": order} for order in ("priority", "fcfs", "sjf", "random")),
        {"backfill": "easy", "backfill_order": "priority", "estimates": "history"},
        {"backfill": "none", "backfill_order": "priority"},
    ],
)
def test_a_model_plays_it_as_the_engine_runs_that_model(rules, seed):
    trace, scales = crowded("standard", seed), {"run": 300, "rows": 12}
    model = random_model(NAME, "standard", 20, scales, seed)
    env = env_on(trace, rows=12, scales=scales, **rules)

    def choose(rows):
        scores = scores_of(model, rows)
        return {"row": best_row(env, scores), "scores": scores}

    used = env.reset(seed=0)[1]["seed"]
    play(env, choose)
    expected = simulate(trace, model, seed=used, **RULES | rules)
    assert env.schedule().start.tolist() == expected.start.tolist()


def test_the_callers_scores_order_the_backfill():
    jobs = (0, 100, 3, 100), (0, 50, 4, 50), (0, 60, 1, 60), (0, 60, 1, 60)
    env = env_on(trace_of("standard", 4, *jobs), rows=4, backfill_order="priority")
    play(env, lambda _: {"row": 0, "scores": [0, 1, 2, 3]})
    assert env.schedule().start.tolist() == [0, 100, 150, 0]
    play(env, lambda _: {"row": 0, "scores": [3, 2, 1, 0]})
    assert env.schedule().start.tolist() == [0, 100, 0, 150]


def test_backfill_goes_by_estimates_and_a_picked_job_keeps_waiting():
    env = env_on(trace_of("standard", 4, (0, 100, 3, 100), (0, 50, 4, 50), (0, 10, 1, 101)))
    info = play(env)[2]
    assert env.schedule().start.tolist() == [0, 100, 150]
    assert info["objective"] == pytest.approx((1 + 150 / 50 + 160 / 10) / 3)


def test_the_clock_stands_while_another_job_could_start():
    env = env_on(trace_of("standard", 4, *[(0, 100, 1, 100)] * 4, (7, 10, 1, 10)))
    assert len(play(env)[1]) == 5
    assert env.schedule().start.tolist() == [0, 0, 0, 0, 100]


def test_windows_come_from_every_trace_and_a_short_trace_is_played_whole():
    env = env_on([crowded("standard", 1, jobs=30), CROWDED], jobs=50)
    played = set()
    for seed in range(8):
        play(env, seed=seed)
        played.add(len(env.schedule().start))
    assert played == {30, 50}


@pytest.mark.parametrize(
    "action", [0, {"row": 0}, {"row": 0, "scores": [1]}, {"row": 0, "scores": [0, np.nan]}]
)
def test_priority_order_needs_a_score_for_each_row(action):
    env = env_on(CROWDED, rows=2, backfill_order="priority")
    env.reset()
    with pytest.raises(SchedbenchError, match="one number for each of the 2 rows"):
        env.step(action)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"traces": []}, "no trace"),
        ({"reference": "log"}, "Unknown reference"),
        ({"backfill": "conservative"}, "Conservative"),
        ({"backfill": "none", "backfill_order": "oldest"}, "Unknown backfill order"),
        ({"zones": -1}, "zones must be"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(SchedbenchError, match=cause):
        env_on(**{"traces": CROWDED} | options)
