"""`schedbench bench` and the leaderboard's records, on made-up logs under the real names."""

import json
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from schedbench import compare
from schedbench.analysis import bench
from schedbench.batch.scorer import model_of
from schedbench.cli import bench as command
from schedbench.nets.model_file import save_model
from schedbench.reporting.bench import wait_ratio
from schedbench.study import study
from schedbench.study.records import RECORDS, read_results
from schedbench.traces.sources import MissingTraceError
from schedbench.traces.synthetic import synthetic_trace

ROOT = Path(__file__).parents[2]
RANKS = ("| 1", "| 2", "| 3")
PARAMS = """
format_version: 1
leaderboard:
  entries:
    - {name: short first, policy: sjf, credit: somebody's *paper*}
    - {policy: sjf, estimates: exact}
"""


@cache
def made_up(name, protocol="blind"):
    jobs = synthetic_trace(1500, seed=(*bench.LOGS, "synthetic").index(name)).with_load(1.5)
    return replace(jobs, name=name, protocol=protocol)


@pytest.fixture(autouse=True)
def logs(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(bench, "HINDSIGHT", bench.HINDSIGHT[::30])
    for module in (command, study):
        monkeypatch.setattr(module, "load_trace", made_up)


def scored(cli, *options):
    done = cli("bench", "--json", *options)
    assert done.code == 0, done.err
    return json.loads(done.out)


def test_the_score_is_what_compare_gives_under_the_same_rules(cli):
    found = scored(cli, "--policy", "saf")
    archive = [*map(made_up, bench.ARCHIVE)]
    ranking = compare({"saf": "saf"}, archive, split="test", replicates=8)
    overall, by_log = ranking.to_frame(), ranking.to_frame(by_trace=True).set_index("label")
    own = overall[overall.label == "saf"].iloc[0]
    assert [found[key] for key in ("score", "low", "high")] == pytest.approx(
        [own.ratio, own.low, own.high]
    )
    waits = by_log.set_index("trace", append=True).max_wait
    for log in bench.ARCHIVE:
        assert found["logs"][log]["max_wait_ratio"] == pytest.approx(
            waits["saf", log] / waits["fcfs", log]
        )
    worst = max(each["max_wait_ratio"] for each in found["logs"].values())
    assert (list(found["logs"]), found["starvation_free"]) == (list(bench.LOGS), worst <= 2)


def test_starvation_free_entries_rank_first(cli, monkeypatch):
    entries = [("a", True, 0.9), ("b", True, 1.1), ("c", False, 0.1)]
    keys = ("name", "starvation_free", "score")
    recorded = [dict(zip(keys, each, strict=True)) for each in entries]
    monkeypatch.setattr(bench, "recorded_entries", lambda: recorded)
    assert scored(cli)["rank"] == 2
    assert "would rank 2 among the 3" in cli("bench").out


def test_with_logs_missing_it_scores_the_rest_and_gives_no_rank(cli, monkeypatch):
    def load(name, protocol):
        if name in bench.LOGS[1:]:
            raise MissingTraceError(f"{name} is not available.")
        return made_up(name)

    monkeypatch.setattr(command, "load_trace", load)
    found = scored(cli, "--policy", "sjf")
    assert (found["rank"], found["missing"]) == (None, list(bench.LOGS[1:]))
    assert found["score"] == pytest.approx(found["logs"][bench.LOGS[0]]["ratio"])


@pytest.mark.parametrize(
    ("jobs", "reason"),
    [
        ({bench.FAMILIAR[0]: 1050}, None),
        ({bench.FAMILIAR[0]: 1051}, f"it learned from the last 30% of {bench.FAMILIAR[0]}"),
        ({bench.UNSEEN[0]: 10}, f"it learned from {bench.UNSEEN[0]}"),
    ],
)
def test_a_model_that_saw_too_much_has_no_rank(cli, jobs, reason):
    save_model(replace(model_of("learned"), training={"jobs": jobs}), "m.safetensors")
    found = scored(cli, "--policy", "m.safetensors")
    assert (found["unranked_because"], found["rank"] is None) == (reason, bool(reason))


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
    assert f"| {rank + 1} | mine | new |" in cli("review").out
    assert entries[rank]["score"] == pytest.approx(scored(cli, "--policy", "saf")["score"], 1e-4)


def test_an_edited_record_is_not_confirmed(cli):
    Path("params.yaml").write_text(PARAMS)
    assert cli("record", "-k", bench.LOGS[0]).code == 0
    records = read_results(Path(RECORDS))
    for case in study.Study(Path()).cases["leaderboard"][1:4:2]:
        values = records["leaderboard", case.id].values
        halved = {
            "mean_bsld": values["mean_bsld"] / 2,
            "weeks": [each / 2 for each in values["weeks"]],
            "replicates": [[first / 2, *rest] for first, *rest in values["replicates"]],
        }
        assert case.confirm(values, *case.inputs())
        for edit in [halved, {"max_wait": 1.0}, *({key: halved[key]} for key in halved)]:
            assert not case.confirm(values | edit, *case.inputs())


def test_the_readme_leads_with_the_top_rows():
    page = (ROOT / "reports/leaderboard.md").read_text().splitlines()
    rows = [line for line in (ROOT / "README.md").read_text().splitlines() if line[:3] in RANKS]
    cells = [line.strip("| ").split(" | ") for line in page if line[:4] in {f"{r} " for r in RANKS}]
    assert rows == [f"| {' | '.join(each[n] for n in (0, 1, 2, 5, 8))} |" for each in cells]
    assert len(rows) == len(RANKS)
