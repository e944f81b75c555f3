"""`schedbench.compare`, and the variants of a trace that it runs on."""

import json
from dataclasses import replace

import numpy as np
import pytest

import schedbench
from schedbench import SchedbenchError, compare, simulate
from schedbench.batch.methods import learned_from
from schedbench.batch.scorer import model_of
from schedbench.batch.spec import Scheduler
from schedbench.nets.model_file import save_model
from schedbench.traces.log import WEEK
from schedbench.traces.synthetic import synthetic_trace
from tests.batch.rewritten import Easy, History

PLUS = {"estimates": "history", "backfill_order": "sjf"}


@pytest.fixture(scope="module")
def logs():
    return {f"log_{seed}": synthetic_trace(2000, load=0.9, seed=seed) for seed in (1, 2)}


def test_rows_are_whole_configurations_on_the_part_and_the_loads_asked_for(logs, tmp_path):
    methods = {
        "mine & co": PLUS | {"estimates": History},
        "EASY++": PLUS,
        "plain": {"algorithm": Easy},
    }
    options = {"baseline": "EASY++", "split": "test", "replicates": 2, "loads": [1, 1.2]}
    result = compare(methods, logs, **options, resume=tmp_path / "journal")

    rows = result.to_frame(by_trace=True).set_index(["label", "trace", "load"])
    jobs = logs["log_2"].part("test").with_load(1.2)
    expected = np.mean([simulate(jobs.shaken(seed)).metrics.mean_bsld for seed in range(2)])
    assert rows.mean_bsld["plain", "log_2", 1.2] == pytest.approx(expected)
    overall = result.to_frame().set_index(["label", "load"])
    assert overall.loc["mine & co", 1][["ratio", "low", "high"]].tolist() == [1, 1, 1]
    assert overall.verdict["EASY++", 1.2] == "baseline"
    assert 0 < overall.short_prediction_share["EASY++", 1] < 1

    result.save(*(tmp_path / name for name in ("t.tex", "f.pdf", "d.json")))
    table = (tmp_path / "t.tex").read_text()
    assert (table.count("begin{tabular}"), table.count(r"mine \& co")) == (1, 2)
    assert r"load & method & log\_1 & log\_2 & all" in table
    assert json.loads((tmp_path / "d.json").read_text())["other_loads"][0]["load"] == 1.2
    assert repr(compare(methods, logs, **options, resume=tmp_path / "journal")) == repr(result)


def test_predictions_follow_their_jobs_into_parts_and_replicates(logs):
    trace = logs["log_1"]
    by_id = dict(zip(trace.job_id.tolist(), (trace.run // 2).tolist(), strict=True))
    methods = {
        "array": {"estimates": trace.run // 2},
        "by id": {"estimates": lambda job: by_id[job.id]},
    }
    frame = compare(methods, trace, baseline="by id", split="test", replicates=3).to_frame()
    assert frame.ratio.tolist() == [1, 1]


def test_another_simulators_schedule_is_a_row(logs):
    trace = logs["log_1"]
    methods = {"theirs": {"starts": simulate(trace, "sjf").start}}
    assert compare(methods, trace, baseline="sjf").to_frame().ratio.tolist() == [1, 1]
    for options, message in (
        ({"replicates": 2}, "no replicates"),
        ({"split": "test"}, "holds jobs that may have delayed these 600"),
        ({"traces": logs}, "of one trace"),
    ):
        with pytest.raises(SchedbenchError, match=message):
            compare(methods, **{"traces": trace} | options)


@pytest.mark.parametrize(
    ("methods", "options", "message"),
    [
        ({"a": {"polcy": "sjf"}}, {}, "Unknown option of a 'polcy'"),
        ({"a": "sjf"}, {"split": "held-out"}, "Unknown split"),
        ({"a": "sjf"}, {"loads": [120]}, "A load is a factor"),
        ({"a": "sjf"}, {"protocol": "standard"}, "all under one protocol"),
        (["sjf"], {}, "methods by label"),
    ],
)
def test_a_mistake_is_named(logs, methods, options, message):
    with pytest.raises(SchedbenchError, match=message):
        compare(methods, logs, **options)


def test_a_load_scales_the_arrivals(logs):
    assert logs["log_1"].with_load(1.25).load == pytest.approx(1.25 * logs["log_1"].load)


def test_resampling_moves_whole_weeks_of_one_user():
    def weeks(trace, origin):
        found = {}
        for user, time, run in zip(trace.user, trace.submit - origin, trace.run, strict=True):
            found.setdefault((user, time // WEEK), []).append((time % WEEK, run))
        return {(user, *jobs) for (user, _), jobs in found.items()}

    trace = schedbench.load_trace("synthetic").window(0, 5000)
    first, again, other = (trace.resampled(seed) for seed in (1, 1, 2))
    assert weeks(first, trace.submit[0]) < weeks(trace, trace.submit[0])
    assert first.submit.tolist() == again.submit.tolist() != other.submit.tolist()
    assert len(first) == pytest.approx(len(trace), rel=0.2)
    assert (np.diff(first.submit) >= 0).all()


def test_with_nothing_set_no_run_time_is_told_and_no_single_run_decides(cli, tmp_path, capsys):
    frame = simulate(synthetic_trace(1500, load=0.9)).to_frame()[["submit", "run", "width"]]
    frame.to_csv(log := tmp_path / "no-limits.csv", index=False)
    result = compare({"sjf": "sjf"}, schedbench.load_trace(log, procs=256))
    assert result.to_frame().ratio.tolist() == [1, 1]
    assert "nothing to go on" in " ".join(repr(result).split())

    simulate(schedbench.load_trace(log, procs=256), "sjf")
    assert "nothing to go on" in capsys.readouterr().err

    answer = json.loads(cli("compare", log, "--procs=256", "--only", "--policy=sjf", "--json").out)
    assert (answer["rules"]["protocol"], answer["replicates"]) == ("blind", 8)
    assert [row["ratio"] for row in answer["ranking"]] == [1, 1]
    assert "--estimates exact" in answer["caveats"][0]


def test_no_input_is_written_over(logs, tmp_path):
    frame = simulate(logs["log_1"]).to_frame()
    frame[["job_id", "submit", "run", "width", "estimate"]].to_csv(
        log := tmp_path / "log.csv", index=False
    )
    frame[["job_id", "run"]].set_axis(["job_id", "prediction"], axis=1).to_csv(
        guesses := tmp_path / "log.csv-guesses.csv", index=False
    )
    (link := tmp_path / "link.csv").symlink_to(log)
    before = log.read_bytes(), guesses.read_bytes()
    trace = schedbench.load_trace(log, procs=256).window(0, 200)
    result = compare({"mine": {"estimates": tmp_path / "{trace}-guesses.csv"}}, trace)
    schedule = simulate(trace, estimates=guesses)
    for path in (log, guesses, link):
        with pytest.raises(SchedbenchError, match="is one of the inputs"):
            result.save(tmp_path / "other.json", path)
        with pytest.raises(SchedbenchError, match="is one of the inputs"):
            schedbench.save_schedule(schedule, csv=path)
    assert (log.read_bytes(), guesses.read_bytes()) == before
    assert not (tmp_path / "other.json").exists()


def trained_on(*parts, path, **rules):
    training = learned_from(parts, Scheduler(**rules))
    save_model(replace(model_of("learned"), training=training), path)
    return path


def test_a_model_is_judged_only_on_jobs_that_it_never_saw(logs, tmp_path):
    trace, other = logs.values()
    model = {
        "sjf": "sjf",
        "mine": trained_on(trace.window(0, 1400), path=tmp_path / "m.safetensors"),
    }

    def judged(trace, **options):
        rows = compare(model, trace, replicates=1, **options).to_frame().set_index("label")
        return rows.jobs["mine"], "no fair test" not in rows.verdict.tolist()

    assert judged(trace) == judged(replace(trace, name="renamed")) == (600, True)
    assert judged(other) == (2000, True)  # It has the same name and the same ids.
    assert (
        judged(trace, split="all") == judged(trace, split="all", baseline="mine") == (2000, False)
    )
    assert judged(trace.window(0, 1000)) == (1000, False)


def test_a_model_runs_under_the_rules_of_its_training_unless_others_are_given(cli, tmp_path):
    rules = {"backfill": "shadow", "estimates": "history", "starvation_limit": 600}
    trace = schedbench.load_trace("synthetic").window(0, 300)
    path = trained_on(synthetic_trace(50, seed=9), path=tmp_path / "m.safetensors", **rules)
    own, other = (
        simulate(trace, "learned", **rules | more).metrics.mean_bsld
        for more in ({}, {"estimates": "requested"})
    )
    assert len({own, other, simulate(trace, "learned").metrics.mean_bsld}) == 3

    command = ("simulate", "synthetic", "--jobs=300", "--policy", path, "--json")
    assert json.loads(cli(*command).out)["mean_bsld"] == own
    assert json.loads(cli(*command, "--estimates=requested").out)["mean_bsld"] == other
    rows = compare({"mine": path}, trace, replicates=0).to_frame().set_index("label")
    assert rows.mean_bsld["mine"] == own == simulate(trace, path).metrics.mean_bsld


def test_an_oracle_is_never_among_a_models_own_rules(logs):
    rules = Scheduler(backfill="none", estimates="noisy", noise=5, seed=3)
    assert learned_from([logs["log_1"]], rules)["rules"] == {"backfill": "none"}
