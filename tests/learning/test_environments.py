"""What JobPicker and Zones both promise."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from sb3_contrib import MaskablePPO

import schedbench.learning  # noqa: F401 (registers the ids)
from schedbench import SchedbenchError, check_schedule
from tests.learning.playing import crowded, play, with_run

SCALES = {"run": 400, "memory": 8, "user": 8, "group": 8, "executable": 8}
PICKER, ZONES = "schedbench/JobPicker-v0", "schedbench/Zones-v0"
TRACES = {PICKER: crowded("rlscheduler", 0), ZONES: crowded("standard", 0)}
EVERY_OPTION = [
    (PICKER, {}),
    (PICKER, {"skip": True, "shuffle": True, "warm_start": True, "critic_view": True}),
    (PICKER, {"backfill": "shadow", "filtering": (1, 99), "objective": "utilization"}),
    (ZONES, {}),
    (ZONES, {"backfill_order": "priority", "reference": "window", "warm_start": True}),
    (ZONES, {"backfill_order": "random", "objective": "max_wait"}),
]
both = pytest.mark.parametrize("name", [PICKER, ZONES])


def given(name, trace=None):
    return {"trace" if name == PICKER else "traces": trace or TRACES[name]}


def make(name, trace=None, **options):
    return gymnasium.make(name, **given(name, trace), **options).unwrapped


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "options"), EVERY_OPTION)
def test_it_passes_gymnasiums_checker(name, options):
    check_env(make(name, jobs=40, **options))


@pytest.mark.parametrize(("name", "shape"), [(PICKER, (128, 8)), (ZONES, (64, 20))])
def test_maskable_ppo_trains_on_it_unchanged(name, shape):
    env = gymnasium.make(name, jobs=32)
    agent = MaskablePPO("MlpPolicy", env, n_steps=64, batch_size=32, n_epochs=1, seed=0)
    before = agent.policy.parameters_to_vector()
    agent.learn(128)
    assert len(agent.ep_info_buffer) >= 4
    assert not np.array_equal(agent.policy.parameters_to_vector(), before)
    observation, _ = env.reset(seed=1)
    mask = env.unwrapped.action_masks()
    assert observation.shape == shape
    assert mask[agent.predict(observation, action_masks=mask)[0]]


@pytest.mark.parametrize(("name", "options"), EVERY_OPTION)
def test_a_batch_steps_as_single_environments_do(name, options):
    batch = gymnasium.make_vec(name, 3, **given(name), jobs=20, **options)
    singles = [make(name, jobs=20, **options) for _ in range(3)]
    batch.action_space.seed(0)
    observations, infos = batch.reset(seed=0)
    actions, over, finished = None, np.ones(3, bool), 0
    each = gymnasium.vector.utils.iterate
    rewards, ended = np.zeros(3), np.zeros(3, bool)
    for _ in range(80):
        assert observations in batch.observation_space
        for n, observation in enumerate(each(batch.observation_space, observations)):
            if over[n]:
                window = {key: infos[key][n] for key in ("trace", "start", "seed")}
                expected = singles[n].reset(options=window)[0], 0, False, False, {}
            else:
                expected = singles[n].step(list(each(batch.action_space, actions))[n])
            assert data_equivalence(observation, expected[0], exact=True)
            assert (rewards[n], ended[n]) == expected[1:3]
            assert {key: infos[key][n] for key in expected[4]} == expected[4]
            assert batch.action_masks()[n].tolist() == singles[n].action_masks().tolist()
        actions, over, finished = batch.action_space.sample(), ended, finished + ended.sum()
        observations, rewards, ended, _, infos = batch.step(actions)
    assert finished >= 6


@pytest.mark.parametrize("job", [15, 40, 77])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        (PICKER, {"backfill": "shadow", "skip": True, "critic_view": True}),
        (ZONES, {}),
        (ZONES, {"estimates": "history"}),
    ],
)
def test_nothing_seen_before_a_job_ends_depends_on_its_run_time(name, options, job):
    def episode(trace):
        env, queues = make(name, trace, scales=SCALES, **options), []
        observations = play(env, lambda _: queues.append(env.visible_jobs() - 1) or 0)[0]
        return observations, queues, env.schedule()

    trace = TRACES[name]
    seen, queues, schedule = episode(trace)
    other_seen, _, other = episode(with_run(trace, job, trace.estimate[job]))
    end = schedule.end[job]
    early = sum(schedule.start[queue[0]] < end for queue in queues)
    assert early > 3
    assert data_equivalence(seen[:early], other_seen[:early], exact=True)
    assert (schedule.start == other.start)[np.minimum(schedule.start, other.start) < end].all()
    assert not data_equivalence(seen, other_seen, exact=True)


@both
def test_an_episode_owes_nothing_to_those_before_it(name):
    env = make(name, jobs=60)
    first = play(env, start=10)
    play(env, lambda _: 1, start=30)
    env.reset(options={"start": 5})
    env.step(0)
    assert data_equivalence(play(env, start=10), first, exact=True)


@both
def test_a_masked_row_picks_the_first(name):
    env = make(name, jobs=40)
    assert data_equivalence(play(env, lambda _: 63), play(env), exact=True)
    check_schedule(env.schedule().trace, env.schedule().start)


@both
def test_misuse_is_refused(name):
    env = make(name, jobs=40)
    for unready in (env.schedule, env.visible_jobs, lambda: env.step(0)):
        with pytest.raises(SchedbenchError, match="episode"):
            unready()
    for options in ({"start": 81}, {"trace": 1}, {"begin": 0}):
        with pytest.raises(SchedbenchError, match=next(iter(options))):
            env.reset(options=options)
    env.reset()
    for action in (-1, 128, 0.5, [0, 1]):
        with pytest.raises(SchedbenchError, match="row number"):
            env.step(action)
    play(env)
    with pytest.raises(SchedbenchError, match="reset"):
        env.step(0)
