"""`schedbench bench` and the leaderboard's records, on made-up logs under the real names."""

import json
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

import schedbench
from schedbench import compare
from schedbench.batch.bench import rules, scoring
from schedbench.batch.bench.report import wait_ratio
from schedbench.batch.methods import learned_from
from schedbench.batch.scorer import model_of
from schedbench.nets import model_file
from schedbench.nets.model_file import save_model
from schedbench.study import study
from schedbench.study.gate import faults
from schedbench.study.records import RECORDS, read_results, result_of
from schedbench.study.report import write_reports
from schedbench.traces.sources import MissingTraceError
from schedbench.traces.synthetic import synthetic_trace

ROOT = Path(__file__).parents[2]
PARAMS = """
format_version: 2
leaderboard:
  entries:
    - {name: short first, policy: sjf, credit: somebody's *paper*}
    - {policy: sjf, estimates: exact}
"""


@cache
def made_up(name, protocol="blind"):
    jobs = synthetic_trace(1500, seed=(*rules.LOGS, "synthetic").index(name)).with_load(1.5)
    return replace(jobs, name=name, protocol=protocol, _source=None)


@pytest.fixture(autouse=True)
def logs(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(rules, "HINDSIGHT", rules.HINDSIGHT[::30])
    for module in (rules, scoring, study):
        monkeypatch.setattr(module, "load_trace", made_up)


def scored(cli, *options):
    done = cli("bench", "--json", *options)
    assert done.code == 0, done.err
    return json.loads(done.out)


def test_the_score_is_what_compare_gives_under_the_same_rules(cli):
    found = scored(cli, "--policy", "saf")
    archive = [*map(made_up, rules.ARCHIVE)]
    ranking = compare({"saf": "saf"}, archive, split="test", replicates=8)
    overall, by_log = ranking.to_frame(), ranking.to_frame(by_trace=True).set_index("label")
    own = overall[overall.label == "saf"].iloc[0]
    assert [found[key] for key in ("score", "low", "high")] == pytest.approx(
        [own.ratio, own.low, own.high]
    )
    waits = by_log.set_index("trace", append=True).max_wait
    for log in rules.ARCHIVE:
        assert found["logs"][log]["max_wait_ratio"] == pytest.approx(
            waits["saf", log] / waits["fcfs", log]
        )
    worst = max(each["max_wait_ratio"] for each in found["logs"].values())
    assert (list(found["logs"]), found["starvation_free"]) == (list(rules.LOGS), worst <= 2)


def test_starvation_free_entries_rank_first(cli, monkeypatch):
    entries = [("a", True, 0.9), ("b", True, 1.1), ("c", False, 0.1)]
    keys = ("name", "starvation_free", "score")
    recorded = [dict(zip(keys, each, strict=True)) for each in entries]
    monkeypatch.setattr(rules, "recorded_entries", lambda track: recorded)
    assert scored(cli)["rank"] == 2
    assert "would rank 2 among the 3" in cli("bench").out


def test_with_logs_missing_it_scores_the_rest_and_gives_no_rank(cli, monkeypatch):
    def load(name, protocol):
        if name in rules.LOGS[1:]:
            raise MissingTraceError(f"{name} is not available.")
        return made_up(name)

    monkeypatch.setattr(scoring, "load_trace", load)
    found = scored(cli, "--policy", "sjf")
    assert (found["rank"], found["missing"]) == (None, list(rules.LOGS[1:]))
    assert found["score"] == pytest.approx(found["logs"][rules.LOGS[0]]["ratio"])


KNOWN, OTHER = rules.FAMILIAR[0], rules.UNSEEN[0]
TOO_LATE, UNSURE = "it learned from the last 30% of", "its model does not show that it kept to"


def later_jobs(log):
    """As `--since` gives them: a log of its own, which begins among the test jobs."""
    return replace(log.part("test"), _source=None, _offset=0)


@pytest.mark.parametrize(
    ("jobs", "reason"),
    [
        (lambda: made_up(KNOWN).window(0, 1050), ""),
        (lambda: made_up(KNOWN).window(0, 1050).with_load(1.2), ""),
        (lambda: made_up(KNOWN).window(0, 1051), TOO_LATE),
        (lambda: later_jobs(made_up(KNOWN)).part("train"), TOO_LATE),
        (lambda: made_up(KNOWN).part("test").resampled(0), UNSURE),
        (lambda: replace(made_up("synthetic"), name=KNOWN).part("train"), UNSURE),
        (lambda: made_up(OTHER).window(0, 10), f"it learned from {OTHER}"),
    ],
)
def test_a_model_that_saw_too_much_has_no_rank(cli, jobs, reason):
    training = learned_from([jobs()], rules.BASELINE)
    save_model(replace(model_of("learned"), training=training), "m.safetensors")
    found = scored(cli, "--policy", "m.safetensors")
    assert (found["rank"] is None) == bool(reason)
    assert (found["unranked_because"] or "").startswith(reason)


@pytest.mark.parametrize(("count", "ranks"), [(900, True), (270, False), (1051, False), (0, False)])
def test_an_older_model_ranks_only_if_its_count_is_that_of_the_training_part(
    cli, monkeypatch, count, ranks
):
    training = {"jobs": {KNOWN: count}} if count else {}
    with monkeypatch.context() as earlier:
        earlier.setattr(model_file, "FORMAT_VERSION", 2)
        save_model(replace(model_of("learned"), training=training), "m.safetensors")
    assert (scored(cli, "--policy", "m.safetensors")["rank"] is not None) == ranks


def test_a_predictor_that_has_memorised_the_jobs_has_no_rank(cli):
    logs = [*map(made_up, rules.LOGS)]
    table = {
        (int(i), int(t)): int(r)
        for log in logs
        for i, t, r in zip(log.job_id, log.estimate, log.run, strict=True)
    }
    Path("my.py").write_text(
        f"TABLE = {table}\n"
        "def recall(job): return TABLE.get((job.id, job.request), job.request)\n"
        "def half(job): return job.request / 2\n"
        "def picky(job): return job.request if job.id > 1000 or job.position == 0 else 1 / 0\n"
    )
    recalled, honest, picky = (
        scored(cli, "--estimates", f"my.py:{name}") for name in ("recall", "half", "picky")
    )
    assert "that the past cannot tell it" in recalled["unranked_because"]
    assert recalled["prediction_accuracy"] > honest["prediction_accuracy"] > 0
    assert (recalled["rank"], honest["unranked_because"]) == (None, None)
    assert ("fails on other jobs" in picky["unranked_because"], picky["outside_score"]) == (
        True,
        None,
    )


def test_the_outside_score_is_that_of_the_unseen_logs_earlier_jobs(cli):
    earlier = [made_up(name).window(0, 1050) for name in rules.UNSEEN]
    ratios = compare({"saf": "saf"}, earlier, replicates=0).to_frame().set_index("label").ratio
    assert scored(cli, "--policy", "saf")["outside_score"] == pytest.approx(ratios["saf"])


def test_tuning_on_jobs_that_an_entry_may_not_learn_from_is_pointed_out():
    assert rules.barred([made_up(KNOWN)]) == ""
    assert f"jobs of {KNOWN} are barred" in rules.barred([later_jobs(made_up(KNOWN))])
    assert f"jobs of {OTHER} are barred" in rules.barred([made_up(KNOWN), made_up(OTHER)])


def test_each_file_holds_what_its_name_says(cli):
    assert cli("bench", "--out=b.png", "--out=b.md", "--out=b.tex").code == 0
    assert Path("b.png").read_bytes().startswith(b"\x89PNG")
    assert "(b-logs.svg)" in Path("b.md").read_text()
    assert "\\caption{}" not in Path("b.tex").read_text()


def test_true_run_times_get_no_rank_however_they_come(cli):
    assert scored(cli, "--estimates", "noisy")["unranked_because"] == "it is told true run times"
    assert "worked out beforehand" in cli("bench", "--estimates", "truth.csv").err


def test_a_wait_just_past_the_limit_is_never_shown_as_the_limit():
    assert [*map(wait_ratio, (1.999, 2.0, 2.004, 20.0))] == ["2.0", "2.0", "2.004", "20"]


def test_a_newcomer_is_recorded_and_the_review_shows_where_it_lands(cli):
    Path("params.yaml").write_text(PARAMS)
    assert cli("record").code == 0
    page = Path("reports/leaderboard.md").read_text()
    assert all(text in page for text in (r"\*paper\*", "told true run times", "in hindsight"))
    git = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm first"
    subprocess.run(git, shell=True, check=True)

    Path("my.py").write_text("def score(job, machine):\n    return job.estimate * job.width\n")
    Path("params.yaml").write_text(PARAMS + "    - {name: mine, policy: 'my.py:score'}\n")
    assert cli("record").out.startswith("48 unchanged, 12 new")

    entries = json.loads(Path("reports/leaderboard.json").read_text())["entries"]
    rank = [each["name"] for each in entries].index("mine")
    text = cli("review").out
    assert f"Among the {len(entries)} ranked entries" in text
    assert f"| mine | {rank + 1} |" in text
    assert "| mine (new, leaderboard) |" in text
    assert entries[rank]["score"] == pytest.approx(scored(cli, "--policy", "saf")["score"], 1e-4)


def test_an_edit_of_any_replicate_or_of_the_weeks_fails(cli):
    Path("params.yaml").write_text(PARAMS)
    assert cli("record", "-k", rules.LOGS[0]).code == 0
    records = read_results(Path(RECORDS))
    for case in study.Study(Path()).cases["leaderboard"][1:4:2]:
        record = records["leaderboard", case.id]
        measured, values = result_of(case, case.measure(*case.inputs())), record.values
        edits = [{"weeks": values["weeks"][::-1]}]
        for seed, (slowdown, *rest) in enumerate(values["replicates"]):
            (replicates := [*values["replicates"]])[seed] = [slowdown / 2, *rest]
            edits.append({"replicates": replicates})
        assert not faults(case, measured, record)
        assert all(faults(case, measured, replace(record, values=values | each)) for each in edits)


def test_the_readme_quotes_the_top_rows(tmp_path):
    shutil.copytree(ROOT / "suites/recorded/leaderboard", tmp_path / RECORDS / "leaderboard")
    readme = (ROOT / "README.md").read_text("utf-8")
    (tmp_path / "README.md").write_text(readme.replace("| 1 | ", "| 1 | edited "), "utf-8")
    section = (ROOT / "params.yaml").read_text("utf-8").partition("\nbatch:")[0]
    (tmp_path / "params.yaml").write_text(section, "utf-8")
    write_reports(study.Study(tmp_path))
    assert "| 3 | " in (tmp_path / "README.md").read_text("utf-8") == readme


def test_the_python_call_gives_what_the_command_gives(cli):
    result = schedbench.bench(lambda job, machine: job.estimate, name="mine")
    printed = json.loads(cli("bench", "--policy=sjf", "--json").out)
    assert (result.score, result.rank) == (printed["score"], printed["rank"])
    assert result.to_frame().log.tolist() == [*printed["logs"]]
    assert "mine on bench-v1" in repr(result)


TRIALS = "trials:\n  entries:\n    - {name: short first, policy: sjf, trial: 60}\n"


def test_entries_with_trials_are_ranked_apart_against_the_same_baseline(cli):
    Path("params.yaml").write_text(PARAMS + TRIALS)
    assert cli("record").code == 0
    plain, tried = (
        json.loads(Path(f"reports/{page}.json").read_text()) for page in ("leaderboard", "trials")
    )
    assert [len(each["entries"]) for each in (plain, tried)] == [2, 1]
    found = scored(cli, "--policy", "sjf", "--trial", "60")
    assert found["benchmark"] == tried["benchmark"] == "trials-v1"
    assert found["entries"] == len(rules.recorded_entries("trials-v1"))
    assert tried["entries"][0]["score"] == pytest.approx(found["score"], 1e-4)
    archive = [*map(made_up, rules.ARCHIVE)]
    row = {"own": {"policy": "sjf", "trial": 60}}
    ratios = compare(row, archive, split="test").to_frame().set_index("label").ratio
    assert found["score"] == pytest.approx(ratios["own"])
    page = Path("reports/trials.md").read_text()
    assert f"waste over {found['wasted_share']:.2%}" in page
    assert "What trials gain" in page


def test_other_trials_than_the_tracks_have_no_rank(cli):
    assert "its trials last 600 s" in scored(cli, "--trial", "600")["unranked_because"]


@pytest.mark.parametrize(
    "more", ["    - {policy: saf, trial: 60}\n", TRIALS.replace(", trial: 60", "")]
)
def test_an_entry_on_the_wrong_track_is_refused(cli, more):
    Path("params.yaml").write_text(PARAMS + more)
    assert "is on the wrong track" in cli("record").err
