"""The batch report and `compare` tell one story."""

import json
from pathlib import Path

import pandas as pd
import pytest

from schedbench import trace_from_frame
from schedbench.batch.comparison.outcome import concentration, outcome_of
from schedbench.batch.spec import Scheduler
from schedbench.core.statistics import Interval
from schedbench.reporting.wording import interval
from schedbench.traces.log import WEEK
from schedbench.traces.swf_writer import write_swf
from schedbench.traces.synthetic import synthetic_trace

THUNDER = "LLNL-Thunder-2007-1.1-cln"
LOGS = ["a.swf", "b.swf", f"./{THUNDER}.swf"]


def test_one_comparison_has_one_interval_and_a_log_that_may_not_rank_is_left_out(
    cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(LOGS):
        write_swf(synthetic_trace(3000, seed=seed), name)
    Path("params.yaml").write_text(
        f"format_version: 2\ntraces: {LOGS}\nbatch: {{replicates: 3, schedulers: [f1]}}"
    )
    assert cli("record").code == 0
    page = Path("reports/batch.md").read_text("utf-8").replace("\xa0", " ")

    def compared(*arguments):
        result = cli("compare", *arguments, "--protocol=blind", "--only", "--policy=f1", "--json")
        answer = json.loads(result.out)
        row = next(row for row in answer["ranking"] if row["policy"] == "f1")
        return Interval(row["ratio"], row["ratio_low"], row["ratio_high"]), answer["caveats"]

    ratio, caveats = compared(*LOGS, "--replicates=3")
    assert ratio == compared(*LOGS[:2], "--replicates=3")[0] != compared(*LOGS[:2])[0]
    assert f"| f1 + easy | {interval(ratio)} |" in page
    metrics = json.loads(Path("reports/metrics.json").read_text())
    assert metrics["batch.f1 + easy.slowdown_ratio"] == pytest.approx(ratio.value, rel=1e-4)
    assert "3 schedulers on 2 real logs with 6,000 jobs" in page
    assert "no: it records no waits" in page
    assert "not combined: it records no waits" in caveats[2]


def test_a_mean_that_rests_on_one_user_or_week_and_work_put_off_are_measured():
    # The last job waits 990 s for the one before, and so starts after the last arrival.
    submit = [0, WEEK, 2 * WEEK, 2 * WEEK + 10]
    jobs = {"submit": submit, "run": [10, 10, 1000, 10], "width": 1, "user": [1, 2, 3, 4]}
    outcome = outcome_of(trace_from_frame(pd.DataFrame(jobs), procs=1), Scheduler(), 0)
    assert outcome["top_user_share"] == pytest.approx(100 / 103)
    assert outcome["top_week_share"] == pytest.approx(101 / 103)
    assert outcome["put_off_share"] == pytest.approx(10 / 1030)
    assert concentration({"fcfs": outcome}) == [
        "One user makes over half of the mean slowdown under fcfs (97%).",
        "One week makes over half of the mean slowdown under fcfs (98%).",
    ]
