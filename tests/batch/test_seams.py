"""Users' predictors, backfill rules and algorithms: right, blind to the future, and explained."""

import json
import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schedbench import (
    Gap,
    Job,
    Machine,
    Multifactor,
    SchedbenchError,
    load_trace,
    save_schedule,
    simulate,
)
from schedbench.core.formulas import FORMULAS
from schedbench.traces.cleaning import clean
from schedbench.traces.log import Log
from tests.batch.made_up import trace_of, traces
from tests.batch.rewritten import Conservative, Easy, Fifo, History, easy, shadow
from tests.traces.samples import real_trace

MODELS = Path(__file__).parents[2] / "models"
POLICIES = st.sampled_from(["fcfs", "wfp3", "random", "multifactor"])
ORDERS = st.sampled_from(["priority", "fcfs", "sjf", "random", "f1"])
CORRECTIONS = st.sampled_from(["incremental", "request", "doubling"])
EITHER = st.sampled_from(["standard", "sc15"]).flatmap(traces)


def starts(trace, **options):
    return simulate(trace, **options).start.tolist()


def later(trace):
    return trace.window(len(trace) // 4)


@pytest.fixture(scope="module")
def trace():
    return load_trace("synthetic").with_load(2).window(0, 600)


@given(EITHER, POLICIES, CORRECTIONS, st.booleans())
def test_history_as_a_predictor(trace, policy, correction, warm_start):
    run = partial(simulate, later(trace), policy, correction=correction, warm_start=warm_start)
    built_in, own = run(estimates="history"), run(estimates=History)
    given = run(estimates=built_in.predictions + 0.9)
    for other in (own, given):
        assert other.start.tolist() == built_in.start.tolist()
        assert other.predictions.tolist() == built_in.predictions.tolist()


@pytest.mark.parametrize("rule", [easy, shadow])
@given(
    EITHER,
    POLICIES,
    ORDERS,
    st.sampled_from(["rerank", "commit"]),
    st.sampled_from(["requested", "history"]),
)
def test_easy_and_shadow_as_rules(rule, trace, policy, order, selection, estimates):
    options = {"policy": policy, "backfill_order": order, "selection": selection}
    run = partial(starts, trace, estimates=estimates, **options)
    assert run(backfill=rule) == run(backfill=rule.__name__)


@pytest.mark.parametrize(
    ("algorithm", "backfill"), [(Fifo, "none"), (Easy, "easy"), (Conservative, "conservative")]
)
@given(traces(), st.sampled_from(["requested", "exact", "history"]), st.booleans())
def test_built_ins_as_algorithms(algorithm, backfill, trace, estimates, warm_start):
    estimates = "exact" if (backfill, estimates) == ("conservative", "history") else estimates
    run = partial(starts, later(trace), estimates=estimates, warm_start=warm_start)
    assert run(algorithm=algorithm) == run(backfill=backfill)


@given(traces(), POLICIES, st.sampled_from([1, 3]))
def test_a_policy_as_the_backfill_order(trace, policy, reservations):
    run = partial(starts, trace, policy=policy, reservations=reservations)
    assert run(backfill_order=FORMULAS["sjf"]) == run(backfill_order="sjf")


def test_multifactor_and_a_model_as_the_backfill_order(trace):
    by_size = Multifactor(age=0, fair_share=0, job_size=10**6, favor_small=True)
    assert starts(trace, backfill_order=by_size) == starts(trace, backfill_order="smallest")
    model = MODELS / "blind/transfer/es-easy-seed0.safetensors"
    assert starts(trace, backfill_order=model) != starts(trace)
    with pytest.raises(SchedbenchError, match="Only one of the policy and the backfill order"):
        simulate(trace, "multifactor", backfill_order=model)


class Follower:
    def __init__(self, **options):
        self.options = options

    def decide(self, view):
        for job in view.rollout(**self.options).starts_now if view.waiting else ():
            view.start(job)


@settings(max_examples=40)
@given(traces(), st.sampled_from(["fcfs", "wfp3", "f1"]), st.sampled_from(["none", "easy"]))
def test_following_a_rollout_is_that_scheduler(trace, policy, backfill):
    options = {"policy": policy, "backfill": backfill}
    assert starts(trace, algorithm=Follower(**options)) == starts(trace, **options)


class Notes:
    """Methods run as copies, so what they see comes out through a file."""

    def __init__(self, file):
        self.file = file

    def add(self, *values):
        print(json.dumps(values), file=self.file, flush=True)

    def read(self):
        return list(map(json.loads, Path(self.file.name).read_text().splitlines()))


@pytest.fixture
def notes(tmp_path):
    with (tmp_path / "notes").open("w") as file:
        yield Notes(file)


def test_a_rollout_gives_the_metrics_of_the_waiting_jobs_on_their_estimates(notes):
    def decide(view):
        Fifo().decide(view)
        notes.add(view.rollout().mean_wait if len(view.waiting) == 2 else None)

    simulate(trace_of([(0, 5, 4, 100), (1, 7, 4, 30), (2, 9, 4, 50)], 4), algorithm=decide)
    assert notes.read()[2] == [(99 + 128) / 2]


def relaxed(job, gap, slack=2.0):
    return job.estimate <= slack * gap.time_left or job.width <= gap.extra


def by_everything(job, machine):
    return sum(job[:6]) % 7 + job.request % 5 + machine.free


KINDS = {
    "policy": {"policy": by_everything},
    "predictor": {"estimates": History, "backfill_order": "sjf"},
    "one-second": {"estimates": lambda job: 1, "correction": "doubling", "policy": "saf"},
    "gaussier": {"estimates": "gaussier", "backfill_order": "sjf"},
    "gaussier-corrected": {"estimates": "gaussier-corrected"},
    "rule": {"backfill": relaxed, "backfill_order": by_everything},
    "algorithm": {"algorithm": Easy, "estimates": History},
    "rollout": {"algorithm": Follower(policy="sjf")},
}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=40)
@given(traces(), st.data())
def test_no_decision_depends_on_the_run_time_of_an_unfinished_job(kind, trace, data):
    def blind(run):
        columns = {name: getattr(trace, name) for name in ("job_id", "submit", "user")}
        columns |= {"run": run, "allocated": trace.width, "requested_time": trace.estimate}
        return simulate(clean(Log("log", columns, procs=trace.procs), "blind"), **KINDS[kind])

    job, run = data.draw(st.integers(0, len(trace) - 1)), trace.run.copy()
    run[job] = data.draw(st.integers(1, 3 * int(trace.estimate[job])))
    one, other = blind(trace.run), blind(run)
    known_at = min(one.end[job], other.end[job])
    assert np.minimum(one.start, known_at).tolist() == np.minimum(other.start, known_at).tolist()


@pytest.mark.parametrize(
    ("correction", "estimates"),
    [("incremental", [10, 70, 310]), ("request", [10, 500, 500]), ("doubling", [10, 40, 500])],
)
def test_corrections(correction, estimates, notes):
    def decide(view):
        Fifo().decide(view)
        notes.add(view.running[0].estimate)

    trace = trace_of([(0, 400, 1, 500), (25, 1, 1, 1), (300, 1, 1, 1)], 2)
    trace = replace(trace, submit=[0, 25, 309 if correction == "incremental" else 330])
    schedule = simulate(trace, algorithm=decide, estimates=[10.9, -5, 99], correction=correction)
    assert [notes.read()[call][0] for call in (0, 1, 3)] == estimates
    assert schedule.predictions.tolist() == [10, 1, 1]
    assert schedule.prediction_quality == pytest.approx(
        {"prediction_accuracy": (10 / 400 + 2) / 3, "short_prediction_share": 1 / 3}
    )


@pytest.mark.parametrize(
    ("correction", "archived"),
    [
        ("incremental", 20.5476448425319),
        ("request", 17.8002471455511),
        ("doubling", 17.2518065562029),
    ],
)
def test_gaussier_gives_its_authors_archived_slowdowns(correction, archived):
    trace = real_trace("CTC-SP2-1996-3.1-cln", "sc15")
    schedule = simulate(trace, estimates="gaussier", backfill_order="sjf", correction=correction)
    assert schedule.metrics.mean_bsld == pytest.approx(archived, rel=1e-12)


def test_gaussier_with_true_run_times_as_features_has_the_references_slowdown():
    trace = real_trace("CTC-SP2-1996-3.1-cln", "sc15")
    schedule = simulate(trace, estimates="gaussier-corrected", backfill_order="sjf")
    assert schedule.metrics.mean_bsld == pytest.approx(19.68, abs=0.005)


@pytest.mark.parametrize(
    "option", [{"over_loss": "linear"}, {"under_loss": "square"}, {"loss_weight": "one"}]
)
def test_a_loss_changes_gaussier_and_has_no_meaning_elsewhere(trace, option):
    usual, other = (simulate(trace, estimates="gaussier", **each) for each in ({}, option))
    assert usual.predictions.tolist() != other.predictions.tolist()
    with pytest.raises(SchedbenchError, match="belong to gaussier"):
        simulate(trace, estimates="history", **option)


def test_the_noisy_oracle_is_seeded_and_bounded(trace):
    first, again, other = (
        simulate(trace, estimates="noisy", noise=50, seed=seed).predictions for seed in (1, 1, 2)
    )
    assert first.tolist() == again.tolist() != other.tolist()
    assert (trace.run / 1.5 - 1 <= first).all()
    assert (first <= 1.5 * trace.run).all()
    assert starts(trace, estimates="noisy", noise=0) != starts(trace)


def test_every_kind_sees_the_same_job(notes):
    base = trace_of([(100, 50, 2, 60, 7), (105, 5, 2, 9, 8), (106, 5, 1, 8, 9)], 3)
    facts = {"group": 3, "executable": 4, "memory": 5, "queue": 6}
    trace = replace(base, job_id=[11, 12, 13], **{k: [0, 0, v] for k, v in facts.items()})
    facts |= {"position": 2, "id": 13, "request": 8, "submit": 6, "wait": 0, "width": 1, "user": 9}

    def note(kind, job, *_):
        notes.add(kind, job.id, {name: getattr(job, name) for name in (*facts, "ticket")})
        return 0

    own = {kind: partial(note, kind) for kind in ("policy", "backfill", "backfill_order")}
    simulate(trace, **own, estimates=lambda job: note("estimates", job) or job.request)
    simulate(trace, algorithm=lambda v: ([note("view", j) for j in v.waiting], Fifo().decide(v)))
    seen = {(kind, job): found for kind, job, found in reversed(notes.read())}
    views = [seen[kind, 13] for kind in (*own, "estimates", "view")]
    assert views == [facts | {"ticket": views[0]["ticket"]}] * 5


def test_every_kind_is_given_whole_numbers_but_for_the_ticket(notes):
    crowded = trace_of([(0, 9, 2, 9), (1, 5, 2, 5), (2, 5, 1, 5), (20, 1, 1, 1)], 3)

    def note(kind, *things):
        for thing in things:
            names = {*Job._fields, *Machine._fields, *Gap._fields, "start", "run"}
            values = {
                name: getattr(thing, name, 0) for name in names - {"head", "running", "waiting"}
            }
            notes.add(kind, *(name for name in values if type(values[name]) is not int))
        return 0

    def decide(view):
        note("view", *view.waiting, *view.running, *view.finished)
        notes.add(
            "view", *(n for n in ("now", "procs", "free") if type(getattr(view, n)) is not int)
        )
        Fifo().decide(view)

    own = {kind: partial(note, kind) for kind in ("policy", "backfill", "backfill_order")}
    simulate(crowded, **own, estimates=lambda job: note("estimates", job))
    simulate(crowded, algorithm=decide)
    assert {tuple(each) for each in notes.read() if each[1:]} == {
        (kind, "ticket") for kind in (*own, "estimates", "view")
    }


WIDTHS = np.arange(257.0)


def test_a_width_can_index_a_table_in_compiled_code(trace, capsys):
    def rule(job, gap):
        return job.estimate <= gap.time_left or WIDTHS[job.width] <= WIDTHS[gap.extra]

    def score(job, machine):
        return WIDTHS[job.width] + 0 * WIDTHS[machine.free]

    assert starts(trace, policy=score, backfill=rule) == starts(trace, policy="smallest")
    assert "slowly" not in capsys.readouterr().err


@pytest.mark.parametrize("policy", ["saf", "f3", lambda job, machine: job.estimate * job.width])
def test_an_area_beyond_64_bits_does_not_wrap_around(policy):
    size = 10**9
    jobs = [(0, 9, size, 9), (1, 1, size, 10**10), (2, 1, size, 10**9)]
    assert starts(trace_of(jobs, size), policy=policy) == [0, 10, 9]


def test_a_held_job_starts_at_its_alarm_and_shows_no_run_time_until_it_ends(notes):
    def decide(view):
        notes.add(*(getattr(job, "run", None) for job in (*view.waiting, *view.running)))
        notes.add(*(job.run for job in view.finished))
        for job in view.waiting:
            view.start(job) if job.wait >= 30 else view.wake_at(job.submit + 29.5)

    assert starts(trace_of([(7, 5, 1, 9), (50, 6, 1, 9)], 2), algorithm=decide) == [37, 80]
    assert {run for runs in notes.read() for run in runs} == {None, 5}


def test_no_state_crosses_runs(trace):
    predictor = History()
    assert starts(trace, estimates=predictor) == starts(trace, estimates=predictor)
    assert predictor.runs == {}


def test_parameters(trace, tmp_path, capsys):
    (tmp_path / "my.py").write_text(
        "def rule(job, gap, slack=9.0, *, extra=False):\n"
        "    return job.estimate <= slack * gap.time_left or (extra and job.width <= gap.extra)"
    )
    rule, expected = f"{tmp_path}/my.py:rule", starts(trace)
    assert starts(trace, backfill=f"{rule}(slack=1, extra=True)") == expected
    assert starts(trace, backfill=f"{rule}(slack=1)", params={"extra": True}) == expected
    assert starts(trace, backfill=partial(relaxed, slack=1.0)) == expected
    assert starts(trace, backfill=relaxed) != expected
    assert "slowly" not in capsys.readouterr().err


def test_schedules_and_predictions_from_files(trace, tmp_path):
    schedule = simulate(trace, "sjf", estimates="history")
    files = {"csv": tmp_path / "a.csv", "swf": tmp_path / "a.swf.gz", "evalys": tmp_path / "b.csv"}
    save_schedule(schedule, **files)
    for file in files.values():
        assert starts(trace, starts=file) == schedule.start.tolist()
    assert starts(trace, policy="sjf", estimates=str(files["csv"])) == schedule.start.tolist()


def test_a_schedule_with_other_jobs_is_refused_unless_they_cannot_have_mattered(tmp_path):
    jobs = [(0, 10, 4, 10), (5, 10, 4, 10), (20, 5, 4, 5), (21, 5, 4, 5), (25, 1, 1, 1)]
    whole = trace_of([*jobs, (40, 1, 1, 1)], 4)
    save_schedule(simulate(whole), csv=(file := tmp_path / "all.csv"))
    assert starts(whole.window(0, 2), starts=file) == [0, 10]
    assert starts(whole.window(2, 3), starts=file) == [20, 25, 30]
    for part, culprit in ((whole.window(1), 1), (whole.window(2, 2), 5), (trace_of(jobs, 4), 6)):
        with pytest.raises(SchedbenchError, match=f"1 in all, such as job {culprit}. .*write_swf"):
            simulate(part, starts=file)


BROKEN = """
import math

def raises(job, other):
    return 1 / (job.id - 3)

def nan(job, machine):
    return math.nan if job.id == 3 else 0.0

def score(job, gap):
    return job.estimate

class Predictor:
    def predict(self, job):
        return "soon" if job.id == 2 else 1

class Observer:
    def predict(self, job):
        return 1
    def observe(self, job, run):
        raise KeyError(run)

class Greedy:
    def decide(self, view):
        for job in view.waiting:
            view.start(job)

class Cheat:
    def decide(self, view):
        for job in view.waiting:
            job.run

class Twice:
    def decide(self, view):
        for job in view.waiting[:1] * 2:
            view.start(job)

class Idle:
    def decide(self, view):
        pass

class Late:
    def decide(self, view):
        view.wake_at(view.now)

def oldest(job, machine):
    return job.submit
"""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policy": "my.py:raises"}, r"my.py:raises raised ZeroDiv.*my.py, line 5\), on job 3"),
        ({"backfill": "my.py:raises"}, r"ZeroDivisionError.*my.py, line 5\), on job 3"),
        ({"policy": "my.py:oldest", "backfill_order": "my.py:raises"}, r"^my.py:raises raised"),
        ({"policy": "my.py:raises", "backfill": "my.py:score"}, r"^my.py:raises raised"),
        ({"policy": "my.py:nan"}, r"my.py:nan \(my.py, line 7\) gave job 3 the score NaN"),
        ({"backfill_order": "my.py:nan"}, r"line 7\) gave job 3 the score NaN"),
        ({"backfill": "my.py:score"}, r"line 10\) answered neither True nor False for job 3"),
        ({"estimates": "my.py"}, r"my.py, line 14\) must predict .* not 'soon', on job 2"),
        ({"estimates": "my.py:Observer"}, r"KeyError: 5 \(my.py, line 21\), on job 3"),
        ({"estimates": "my.py:Idle"}, "needs a method called predict"),
        ({"algorithm": "my.py:Greedy"}, r"job 2 does not fit.*my.py, line 26\), at time 1"),
        ({"algorithm": "my.py:Cheat"}, r"AttributeError.*line 31\), at time 0, on job 1"),
        ({"algorithm": "my.py:Twice"}, r"job 1 cannot start, as it is not waiting.*line 36"),
        ({"algorithm": "my.py:Idle"}, r"line 39\) left 4 jobs waiting at time 20, job 1 first"),
        ({"algorithm": "my.py:Late"}, "wake_at takes a time after now"),
        ({"algorithm": "my.py:Idle", "backfill": "none"}, "backfill has no meaning beside algo"),
        ({"estimates": [1, 2, 3]}, r"has 4 jobs, but the array of estimates has shape \(3,\)"),
        ({"estimates": [1, math.nan, 3, 4]}, "Job 2 has NaN in the array of estimates"),
        ({"estimates": "short.csv"}, "Job 2 of made-up is not in short.csv"),
        ({"estimates": "grouped.csv"}, "line 2: .* plain number of seconds"),
        ({"starts": [0, 1, 2, 20]}, "no schedule of made-up. Job 2 overfills"),
        ({"estimates": History, "backfill": "conservative"}, "cannot keep its promises"),
        ({"correction": "doubling"}, "Only a prediction can be corrected"),
        ({"backfill": "easey"}, "Unknown backfill 'easey'.* or give a rule"),
        ({"policy": "my.py:nan(k=1)"}, "my.py:nan has no parameter 'k'"),
        ({"policy": "my.py:nan(1)"}, "Write parameters as in"),
        ({"params": {"k": 1}}, "No method of .* has a parameter 'k'"),
    ],
    ids=str,
)
def test_a_fault_is_named_with_its_line_and_job(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    Path("my.py").write_text(BROKEN)
    Path("short.csv").write_text("job_id;prediction\n1;5\n")
    Path("grouped.csv").write_text("Job ID;Prediction\n1;86.400\n")
    trace = trace_of([(0, 9, 3, 9), (1, 9, 3, 9), (2, 5, 1, 5), (20, 1, 1, 1)], 4)
    with pytest.raises(SchedbenchError, match=message):
        simulate(trace, **options)
