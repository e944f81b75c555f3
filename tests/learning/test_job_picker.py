import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import schedbench.learning  # noqa: F401
from schedbench import SchedbenchError, check_schedule, load_trace, simulate
from schedbench.batch.features import picker
from schedbench.core.metrics import HIGHER_IS_BETTER
from schedbench.learning.task import OBJECTIVES
from tests.learning.playing import best_row, crowded, play, random_model, scores_of, trace_of
from tests.traces.samples import real_trace

EPISODES = json.loads(Path(__file__).with_name("rlscheduler_episodes.json").read_text())
EMPTY, SKIP = [0, 1, 1, 1, 1, 1, 1, 0], [1, 1, 1, 1, 1, 1, 1, 0]
HIGH = 1 - 1e-5
CROWDED = crowded("rlscheduler", 0)


def env_on(trace, **options):
    return gymnasium.make("schedbench/JobPicker-v0", trace=trace, **options).unwrapped


@pytest.mark.parametrize("episode", EPISODES, ids=lambda e: f"{e['trace']}-{e['start']}")
def test_it_steps_as_rlscheduler_does(episode):
    trace = real_trace(episode["trace"], "rlscheduler")
    env = env_on(trace, jobs=episode["jobs"], backfill=episode["backfill"])
    seen = []

    def choose(_):
        seen.append(env.visible_jobs().tolist())
        return 7 * (len(seen) - 1) % len(seen[-1])

    observations, rewards, _ = play(env, choose, start=episode["start"])
    assert len(rewards) == episode["steps"]
    assert max(map(len, seen)) == min(128, episode["longest_queue"])
    assert -sum(rewards) == pytest.approx(episode["mean_bsld"], abs=1e-6)
    for step, expected in episode["observations_by_step"].items():
        assert seen[int(step)] == expected["visible_job_ids"]
        rows = np.array(expected["first_rows"])
        assert observations[int(step)][: len(rows)] == pytest.approx(rows, abs=1e-6)


def test_features_are_scaled_and_capped():
    jobs = (0, 50_000, 4, 60_000), (0, 10, 1, 25_000), (100, 10, 3, 500), (40_000, 10, 4, 500)
    env = env_on(trace_of("rlscheduler", 4, *jobs), rows=3)
    first, _, third = play(env)[0][:3]
    assert first == pytest.approx(np.array([[0, HIGH, HIGH, 1, 1, 1, 1, HIGH], EMPTY, EMPTY]))
    assert third[0] == pytest.approx([HIGH, 0.01, 0.75, 1, 1, 1, 1, HIGH])
    assert third[1] == pytest.approx([10_000 / 43_200, 0.01, HIGH, 1, 1, 1, 1, 1e-5])


def test_a_long_queue_shows_the_shortest_and_the_narrowest_in_turn():
    queue = (1, 9, 4, 20), (1, 9, 1, 90), (1, 9, 2, 10), (1, 9, 3, 80), (1, 9, 5, 30)
    env = env_on(trace_of("rlscheduler", 8, (0, 9, 8, 9), (0, 9, 8, 9), *queue), rows=4)
    env.reset()
    env.step(0)
    env.step(0)
    assert env.visible_jobs().tolist() == [5, 4, 3, 7]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(
    "rules", [{}, {"backfill": "shadow"}, {"backfill": "shadow", "warm_start": True}]
)
def test_a_model_plays_it_as_the_engine_runs_that_model(rules, shuffle, seed):
    trace = crowded("rlscheduler", seed)
    scales = {"run": 300, "memory": 8, "user": 8, "group": 8, "executable": 8, "rows": 12}
    model = random_model(picker.NAME, "rlscheduler", 8, scales, seed)
    env = env_on(trace, jobs=100, rows=12, scales=scales, shuffle=shuffle, **rules)
    used = env.reset(seed=0, options={"start": 20})[1]["seed"]
    info = play(env, lambda rows: best_row(env, scores_of(model, rows)), start=20)[2]
    window = trace.window(20, 100)
    expected = simulate(window, model, seed=used, **rules)
    assert env.schedule().start.tolist() == expected.start.tolist()
    assert info["f1"] == simulate(window, "f1", seed=used, **rules).metrics.mean_bsld


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_only_reward_is_the_signed_objective(objective):
    _, rewards, info = play(env_on(CROWDED, objective=objective))
    own, sjf, f1 = (
        getattr(simulate(CROWDED, policy).metrics, objective) for policy in ("fcfs", "sjf", "f1")
    )
    rises = objective in HIGHER_IS_BETTER
    assert rewards == [0] * 119 + [own if rises else -own]
    margin = own - max(sjf, f1) if rises else min(sjf, f1) - own
    assert info == {"objective": own, "sjf": sjf, "f1": f1, "margin": margin}


def test_shuffling_moves_only_the_filled_rows():
    plain, shuffled = env_on(CROWDED), env_on(CROWDED, shuffle=True)
    rows = []
    expected = play(plain)[0]
    seen = play(shuffled, lambda _: rows.append(shuffled.visible_jobs().argmin()) or rows[-1])[0]
    assert len(set(rows)) > 10
    for ours, theirs in zip(seen, expected, strict=True):
        assert sorted(ours.tolist()) == sorted(theirs.tolist())
        assert (ours[:, 7] > 0).tolist() == (theirs[:, 7] > 0).tolist()


def test_skip_waits_for_an_event_or_six_minutes_and_goes_when_nothing_can_happen():
    trace = trace_of("rlscheduler", 4, (0, 10, 1, 10), (500, 10, 1, 10))
    env = env_on(trace, rows=3, skip=True)
    assert env.reset()[0][1].tolist() == SKIP
    assert env.action_masks().tolist() == [True, True, False]
    assert env.step(1)[0][0, 0] == pytest.approx(360 / 43_200)
    observation = env.step(1)[0]
    assert observation[:2, 0] == pytest.approx([500 / 43_200, 0])
    assert observation[2].tolist() == EMPTY
    assert env.action_masks().tolist() == [True, True, False]


def test_skip_is_absent_when_every_row_is_taken():
    env = env_on(CROWDED, rows=2, skip=True)
    env.reset(seed=0)
    while len(env.visible_jobs()) < 2:
        observation = env.step(1)[0]
    assert SKIP not in observation.tolist()


def test_random_skips_still_give_a_possible_schedule():
    env, rng = env_on(CROWDED, skip=True, backfill="shadow"), np.random.default_rng(0)
    play(env, lambda _: rng.choice([0, env.action_masks().sum() - 1]))
    check_schedule(CROWDED, env.schedule().start)


def test_the_critic_sees_the_whole_window():
    jobs = (0, 100, 1, 100), (400, 50, 2, 50), (4720, 10, 4, 20), (90_000, 10, 1, 10)
    env = env_on(trace_of("rlscheduler", 4, *jobs), jobs=3, critic_view=True)
    expected = np.array([[0, 0.5, 0.5], [0.1, 0.2, HIGH], [HIGH, 0.1, 0.25]])
    for observation in play(env, start=1)[0]:
        assert observation["window"] == pytest.approx(expected)


def test_filtering_draws_only_windows_of_middling_difficulty():
    trace = load_trace("synthetic", "rlscheduler").window(0, 1500)

    def references(**options):
        env = env_on(trace, **options)
        starts = [env.reset(seed=seed)[1]["start"] for seed in range(40)]
        return [simulate(trace.window(start, 256), "sjf").metrics.mean_bsld for start in starts]

    assert all(10 < reference < 150 for reference in references(filtering=True))
    assert not all(10 < reference < 150 for reference in references())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"filtering": (1e8, 1e9)}, "No window of frame has an SJF reference between"),
        ({"filtering": 7}, "True or a pair"),
        ({"filtering": True, "references": [1, 2]}, "references have shape"),
        ({"backfill": "easy"}, "has no easy backfill"),
        ({"objective": "jobs"}, "Unknown objective"),
        ({"rows": 0}, "rows must be"),
        ({"jobs": 2.5}, "jobs must be"),
        ({"scales": {"run": 5}}, "positive number for each"),
        ({"trace": crowded("standard", 0)}, "protocol='rlscheduler'"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(SchedbenchError, match=cause):
        env_on(**{"trace": CROWDED} | options)
