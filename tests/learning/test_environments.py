"""What the batch environments all promise."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common import env_checker

import schedbench.learning  # noqa: F401 (registers the ids)
from schedbench import Agent, SchedbenchError, check_schedule, load_trace, simulate
from schedbench.traces.protocols import DEFAULT_PROTOCOL
from tests.learning.playing import crowded, play, with_run

SCALES = {"run": 400, "memory": 8, "user": 8, "group": 8, "executable": 8}
PICKER, ZONES, BACKFILL = (f"schedbench/{name}-v0" for name in ("JobPicker", "Zones", "Backfill"))
TRACES = {PICKER: crowded("rlscheduler", 0), ZONES: crowded("standard", 0)}
TRACES[BACKFILL] = TRACES[ZONES]
EVERY_OPTION = [
    (PICKER, {}),
    (PICKER, {"skip": True, "shuffle": True, "warm_start": True, "critic_view": True}),
    (PICKER, {"backfill": "shadow", "filtering": (1, 99), "objective": "utilization"}),
    (ZONES, {}),
    (ZONES, {"backfill_order": "priority", "reference": "window", "warm_start": True}),
    (ZONES, {"backfill_order": "random", "objective": "max_wait"}),
    (BACKFILL, {"protect_head": False}),
]
both = pytest.mark.parametrize("name", [PICKER, ZONES])
every = pytest.mark.parametrize("name", [PICKER, ZONES, BACKFILL])


def given(name, trace=None):
    return {"trace" if name == PICKER else "traces": trace or TRACES[name]}


def make(name, trace=None, **options):
    return gymnasium.make(name, **given(name, trace), **options).unwrapped


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "options"), EVERY_OPTION)
def test_it_passes_gymnasiums_checker(name, options):
    for seed in range(8):  # It plays an action in another state than the one it was drawn in.
        (env := make(name, jobs=40, **options)).action_space.seed(seed)
        check_env(env)


@pytest.mark.parametrize(("name", "shape"), [(PICKER, (128, 8)), (ZONES, (64, 20))])
def test_maskable_ppo_trains_on_it_unchanged(name, shape, tmp_path):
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
    agent.save(tmp_path / "agent.zip")
    agents = Agent(agent, env), Agent(MaskablePPO.load(tmp_path / "agent.zip", env), env)
    one, other = (simulate(TRACES[name], algorithm=each).start.tolist() for each in agents)
    assert one == other


@every
@pytest.mark.filterwarnings("ignore:Your observation")
def test_a_learner_without_masks_trains_through_the_wrapper_in_the_docs(name):
    env_checker.check_env(inner := make(name))
    env = gymnasium.wrappers.TransformAction(
        inner, lambda row: row if inner.action_masks()[row] else 0, None
    )
    assert PPO("MlpPolicy", env, n_steps=32, batch_size=32, seed=0).learn(32).num_timesteps == 32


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
        env, queues = make(name, trace, scales=SCALES if name == PICKER else None, **options), []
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
    play(env, lambda _: env.action_masks().sum() - 1, start=30)
    env.reset(options={"start": 5})
    env.step(0)
    assert data_equivalence(play(env, start=10), first, exact=True)


@every
def test_a_masked_row_is_refused_and_changes_nothing(name):
    env = make(name, rows=128)

    def choose(_):
        with pytest.raises(SchedbenchError, match=r"Row \d+ is masked. Choose .* action_masks"):
            env.step(env.action_masks().sum())
        return 0

    assert data_equivalence(play(env, choose), play(env), exact=True)


@every
def test_a_batch_ignores_only_the_action_of_an_episode_that_it_replaces(name):
    envs, over = gymnasium.make_vec(name, 2, **given(name), jobs=20), np.zeros(2, bool)
    envs.reset(seed=0)
    with pytest.raises(SchedbenchError, match="Row 31 is masked in environment 1"):
        envs.step(np.array([0, 31]))
    while not over.any():
        over = envs.step(np.zeros(2, int))[2]
    assert envs.step(31 * over)[4]["_start"].tolist() == over.tolist()


@every
def test_samples_are_allowed_rows_also_in_a_copy(name):
    env, rows = make(name), []
    env.reset(seed=0)
    env = copy.deepcopy(env)
    env.action_space.seed(0)
    play(env, lambda _: rows.append(env.action_space.sample()) or rows[-1])
    check_schedule(TRACES[name], env.schedule().start)
    assert len(set(rows)) > 2


@every
def test_a_mask_that_is_kept_stays_as_it_was(name):
    env, masks = make(name), []
    play(env, lambda _: masks.append(env.action_masks()) or 0)
    assert len({mask.sum() for mask in masks}) > 1


@every
def test_make_vec_takes_the_keywords_of_make_and_truncates_as_it_does(name):
    options = given(name) | {"render_mode": None, "max_episode_steps": 3}
    ours, gymnasiums = (
        gymnasium.make_vec(name, 2, mode, disable_env_checker=True, **options)
        for mode in ("vector_entry_point", "sync")
    )
    assert data_equivalence(ours.reset(seed=[1, 2])[0], gymnasiums.reset(seed=[1, 2])[0])
    for step in range(9):
        found, expected = (envs.step(np.zeros(2, int))[:4] for envs in (ours, gymnasiums))
        assert data_equivalence(found, expected, exact=True)
        assert found[3].tolist() == [step % 4 == 2] * 2
    with pytest.raises(SchedbenchError, match="max_episode_steps must be"):
        gymnasium.make_vec(name, 2, max_episode_steps=0)


@pytest.mark.parametrize("name", [ZONES, BACKFILL])
def test_no_true_run_time_sets_the_scale(name):
    assert list(make(name).scales.values()) == [TRACES[name].estimate.max()]


@pytest.mark.parametrize(
    ("name", "trace", "protocol"),
    [
        (PICKER, "synthetic", "rlscheduler"),
        *((name, "synthetic", DEFAULT_PROTOCOL) for name in (ZONES, BACKFILL)),
        *((ZONES, load_trace("synthetic", each), each) for each in ("blind", "standard")),
    ],
)
def test_a_named_trace_is_under_the_default_protocol_and_a_given_one_under_its_own(
    name, trace, protocol
):
    play(env := make(name, trace, jobs=5))
    assert env.schedule().trace.protocol == protocol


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
