"""The forecasting policy: what it may know, its guard, and its training."""

from dataclasses import replace

import numpy as np
import pytest
import safetensors
from hypothesis import given
from hypothesis import strategies as st

from schedbench import SchedbenchError, check_schedule, load_trace, simulate
from schedbench.batch.assembly import jobs_of
from schedbench.batch.features.forecast import forecaster, habits, view, yardstick
from schedbench.batch.scorer import model_of
from schedbench.batch.spec import Scheduler
from schedbench.kernels.jit import kernel
from schedbench.learning.forecast import fitting
from schedbench.learning.forecast import train as training
from schedbench.learning.forecast.learner import ForecastSettings, layers_of
from schedbench.learning.task import held_out_task
from schedbench.nets.model_file import load_model, save_model
from tests.batch.made_up import trace_of, traces

DAY = 86_400
BRIEF = ForecastSettings(fitting_steps=300, generations=2, population=8, window_jobs=200)


def with_weights(refusal=-1, guard=1000, **score):
    genome = [*(score.get(name, 0) for name in view.NAMES), refusal, *np.zeros(view.FEATURES)]
    layers = layers_of(np.array(genome, float))
    return replace(model_of("learned"), layers=layers, scales={"guard": guard})


def outputs_of(layers, inputs):
    for layer in layers[:-1]:
        inputs = np.maximum(inputs @ layer.weight.T + layer.bias, 0)
    return inputs @ layers[-1].weight.T + layers[-1].bias


@pytest.mark.parametrize(
    "rules",
    [{}, {"estimates": "history"}, {"reservations": 3}, {"selection": "commit"}, {"trial": 5}],
    ids=str,
)
@given(data=st.data())
def test_the_run_time_of_an_unfinished_job_changes_no_earlier_start(rules, data):
    trace = data.draw(traces("blind"))
    job = data.draw(st.integers(0, len(trace) - 1))
    run = trace.run.copy()
    run[job] = data.draw(st.integers(1, trace.estimate[job]))
    both = [simulate(each, "learned", **rules) for each in (trace, replace(trace, run=run))]
    check_schedule(trace, both[0].start, both[0].killed)
    revealed = min(each.end[job] for each in both)
    before, after = (
        sorted((row, start) for row, start, _ in np.transpose(each.runs) if start < revealed)
        for each in both
    )
    assert before == after


def test_later_jobs_change_no_earlier_start():
    trace = load_trace("synthetic", "blind").window(0, 4000)
    fewer, cut = replace(trace.window(0, 3000), _source=None), trace.submit[3000]
    before, after = (simulate(each, "learned").start[:3000] for each in (fewer, trace))
    assert np.array_equal(np.minimum(before, cut), np.minimum(after, cut))


@kernel
def _longest_wait(imagined, jobs):
    for job in range(len(jobs.run)):
        yardstick.believe(imagined, job, jobs.run[job])
    return yardstick.longest_wait(imagined, jobs, len(jobs.run), 2**36)


@given(traces("blind"))
def test_given_true_run_times_the_yardstick_is_the_longest_wait_of_fcfs(trace):
    found = _longest_wait(yardstick.blank(len(trace), trace.nodes), jobs_of(trace, Scheduler()))
    assert found == simulate(trace).metrics.max_wait


def test_the_guard_stops_a_network_from_starving_a_job():
    # Narrow jobs overlap for ten days, so the machine is never empty unless it is drained.
    narrow = [(time, 3000, 1, 3000, 1) for time in range(0, 10 * DAY, 1000)]
    trace = trace_of(sorted([*narrow, (5000, 100, 8, 100, 2)]), 8, "blind")
    free, guarded = (
        simulate(trace, with_weights(guard=guard, fits=1)).metrics.max_wait for guard in (1000, 2)
    )
    assert free > 9 * DAY
    assert view.LEAST_YARDSTICK < guarded < 2 * view.LEAST_YARDSTICK


@pytest.mark.parametrize("rules", [{}, {"reservations": 2}], ids=str)
def test_a_network_may_decline_a_backfill(rules):
    trace = trace_of([(0, 100, 2, 100), (1, 10, 4, 10), (2, 10, 1, 10)], 4, "blind")
    starts = [simulate(trace, with_weights(n, share=1), **rules).start[2] for n in (-1, 1)]
    assert starts == [2, 110]


@pytest.mark.parametrize(("trial", "starts"), [(None, [0, 0, DAY]), (60, [0, DAY, 1000])])
def test_with_trials_a_long_job_leaves_the_last_processors_idle(trial, starts):
    jobs = [(0, DAY, 90, DAY, 1), (0, DAY, 10, DAY, 2), (1000, 30, 2, DAY, 3)]
    model = with_weights(share=1)
    assert simulate(trace_of(jobs, 100, "blind"), model, trial=trial).start.tolist() == starts


@pytest.mark.parametrize(("arrival", "starts"), [(1, [100, 100 + DAY]), (100, [130, 100])])
def test_a_long_job_waits_for_trials_unless_it_had_the_reservation(arrival, starts):
    jobs = [(0, 100, 4, 100, 1), (arrival, DAY, 3, DAY, 2), (arrival, 30, 2, DAY, 3)]
    schedule = simulate(trace_of(jobs, 4, "blind"), with_weights(share=1), trial=60)
    assert schedule.start[1:].tolist() == starts


@kernel
def _forward(network):
    forecaster.forward(network)


def test_the_engine_evaluates_the_forecaster_as_numpy_does():
    layers = model_of("learned").forecaster
    network, inputs = forecaster.pack(layers), np.random.default_rng(0).normal(size=habits.FEATURES)
    network.units[: habits.FEATURES] = inputs
    _forward(network)
    assert network.units[-3:] == pytest.approx(outputs_of(layers, inputs), abs=1e-4)


def test_a_forecaster_learns_whose_jobs_fail_at_once():
    users = np.random.default_rng(0).integers(20, size=3000)
    jobs = [(100 * n, 5 if user % 2 else 2048, 1, 4096, user) for n, user in enumerate(users)]
    trace = trace_of(jobs, 64, "blind")
    layers = fitting.fit([trace], (16,), 500, seed=0)
    # Another log, in which it is the others who fail.
    other = replace(trace, run=np.where(trace.run == 5, 2048, 5))
    forecasts = 2 ** outputs_of(layers, fitting.examples(other)[0])[1000:3000]
    failing = other.run[1000:] == 5
    assert np.median(forecasts[failing, forecaster.URGENCY]) == pytest.approx(1, rel=0.2)
    assert np.median(forecasts[~failing, forecaster.URGENCY]) < 0.03
    assert np.median(forecasts[~failing, forecaster.USED]) == pytest.approx(0.5, rel=0.2)


def test_training_meets_no_test_job_and_its_file_holds_both_networks(tmp_path, monkeypatch):
    log, latest, run = load_trace("synthetic", "blind").window(0, 3000), [], training.run
    for module in (training, fitting):
        monkeypatch.setattr(module, "run", lambda t, c: latest.append(t.job_id.max()) or run(t, c))

    model = training.train_forecast(held_out_task([log], Scheduler(), "mean_bsld", 0), BRIEF)

    assert max(latest) == log.part("validation").job_id.max()
    save_model(model, path := tmp_path / "model.safetensors")
    assert np.array_equal(simulate(log, path).start, simulate(log, model).start)
    assert load_model(path).digest == model.digest != replace(model, forecaster=()).digest
    with safetensors.safe_open(path, "numpy") as file:
        assert '"format_version": 3' in file.metadata()["schedbench"]
    with pytest.raises(SchedbenchError, match="does not match its features"):
        simulate(log, replace(model, forecaster=()))


def test_a_reshaped_window_keeps_its_load():
    jobs = load_trace("synthetic", "blind").window(0, 2000)
    serial = training.reshaped(jobs, 0, 4)
    assert serial.width.max() == 1
    assert serial.load == pytest.approx(jobs.load, rel=0.03)
