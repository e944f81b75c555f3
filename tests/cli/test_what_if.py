import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from schedbench import Multifactor, load_trace, simulate, trace_from_frame
from schedbench.core.statistics import blocks_of, paired_ratio
from schedbench.traces.swf_writer import write_swf
from tests.traces.samples import SLURM_QUIRKS, THREE_JOBS

SLURM = {"reservations": "all", "depth": 500, "horizon": 86_400}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("three.swf").write_text(THREE_JOBS)


@pytest.fixture(scope="module")
def trace():
    return load_trace("synthetic").window(0, 2000)


@pytest.fixture
def ask(cli, trace):
    def ask(*options, waits=None):
        write_swf(trace, "log.swf", waits=waits)
        result = cli("what-if", "log.swf", "--json", *options)
        assert result.code == 0, result.err
        return json.loads(result.out)

    return ask


def test_the_replay_is_measured_against_the_recorded_waits(ask, cli, trace):
    waits = simulate(trace, "multifactor", **SLURM).wait
    replay = ask("--vary=age=0", waits=waits)["replay"]
    assert (replay["mean_error"], replay["close_share"]) == (0, 1)

    late = 3 * waits + 1000
    late[:500] = -1
    replay = ask("--vary=age=0", waits=late)["replay"]
    assert (replay["jobs"], replay["close_share"]) == (1500, 0)
    assert replay["mean_error"] == pytest.approx(2 * waits[500:].mean() + 1000)
    text = cli("what-if", "log.swf", "--vary=age=0").out
    assert text.index("far off") < text.index("GPUs") < text.index("age=0")


def test_a_log_with_no_waits_says_that_it_cannot_be_checked(cli):
    assert "records no waits" in cli("what-if", "three.swf").out


def test_gains_and_losses_are_the_groups_own_mean_waits(ask, trace):
    _, other = ask("--vary=PriorityWeightFairshare=0")["settings"]
    jobs = simulate(trace, Multifactor(fair_share=0), **SLURM).to_frame()
    jobs["before"] = simulate(trace, "multifactor", **SLURM).wait
    classes = {
        "by_user": jobs.user,
        "by_width": pd.cut(jobs.width, [0, 1, 4, 16, 64, 256]),
        "by_length": pd.cut(jobs.run, [0, 600, 3600, 14_400, 43_200, 10**9]),
    }
    for kind, key in classes.items():
        expected, found = jobs.groupby(key, observed=True), pd.DataFrame(other[kind])
        assert found.jobs.tolist() == expected.size().tolist()
        assert found.mean_wait.tolist() == pytest.approx(expected.wait.mean().tolist())
        assert found.base_mean_wait.tolist() == pytest.approx(expected.before.mean().tolist())
    assert [each["group"] for each in other["by_width"][:2]] == ["1", "2 to 4"]
    assert all(e["change_low"] <= e["change"] <= e["change_high"] for e in other["by_width"])


def test_luck_in_the_recorded_run_makes_few_users_gain_or_lose(ask):
    answer = ask("--vary=load=100.1%")
    users = pd.DataFrame(answer["settings"][1]["by_user"])
    moved = users.change.abs() > (0.05 * users.base_mean_wait).clip(lower=60)
    clear = users.change_low * users.change_high > 0
    assert answer["runs"] == 8
    assert clear.sum() < moved.sum() / 2


def test_a_ratios_interval_rests_on_every_run(ask, trace):
    _, other = ask("--vary=age=0")["settings"]
    traces = [load_trace("log.swf"), *map(load_trace("log.swf").shaken, range(1, 8))]
    after, before = (
        sum(np.bincount(blocks_of(trace), simulate(t, policy, **SLURM).bsld) for t in traces)
        for policy in (Multifactor(age=0), "multifactor")
    )
    _, low, high = paired_ratio(after, before)
    expected = [min(low, other["ratio"]), max(high, other["ratio"])]
    assert [other["ratio_low"], other["ratio_high"]] == pytest.approx(expected)


def test_a_smaller_machine_is_compared_with_the_base_on_the_jobs_that_fit(ask, trace):
    base, larger, smaller_base, smaller = ask("--vary=procs=50%,300")["settings"]
    jobs = simulate(trace).to_frame()[["submit", "run", "width", "estimate", "user"]]
    fit = jobs[jobs.width <= 128]
    assert (base["jobs"], larger["jobs"], larger["too_wide"]) == (2000, 2000, 0)
    assert smaller["too_wide"] == 2000 - len(fit) > 0
    for row, procs in ((smaller_base, 256), (smaller, 128)):
        expected = simulate(trace_from_frame(fit, procs=procs), "multifactor", **SLURM)
        assert (row["jobs"], row["total_wait"]) == (len(fit), expected.metrics.total_wait)
    assert smaller["ratio"] == pytest.approx(smaller["mean_bsld"] / smaller_base["mean_bsld"])


def test_load_brings_the_arrivals_closer(cli):
    settings = json.loads(cli("what-if", "three.swf", "--vary=load=500%", "--json").out)["settings"]
    # The second job needs the whole machine, which is free at 100. It arrives at 5, or at 1.
    assert [each["max_wait"] for each in settings] == [95, 99]


def test_values_combine_unless_they_are_varied_separately(ask):
    options = ("--set=depth=all", "--vary=age=0,1000", "--vary=half-life=1-12")
    names = [each["setting"] for each in ask(*options)["settings"]]
    assert names == ["base", "age=0 half_life=1-12", "half_life=1-12"]
    answer = ask(*options, "--separately", "--resume=journal")
    assert [each["setting"] for each in answer["settings"]] == ["base", "age=0", "half_life=1-12"]
    assert answer["base"]["depth"] == "all"
    assert ask(*options, "--separately", "--resume=journal") == answer


def test_bf_window_is_in_minutes_and_limits_how_far_ahead_jobs_are_reserved(ask, trace):
    Path("slurm.conf").write_text("PriorityType=priority/basic\nSchedulerParameters=bf_window=60\n")
    base, wider = ask("--slurm-conf=slurm.conf", "--vary=bf_window=43200")["settings"]
    near, far = (simulate(trace, **SLURM | {"horizon": h}).metrics.total_wait for h in (3600, None))
    assert base["total_wait"] == near != far == wider["total_wait"]


def test_basic_priority_with_no_backfill_is_plain_fcfs(ask, trace):
    Path("slurm.conf").write_text("PriorityType=priority/basic\nSchedulerType=sched/builtin\n")
    base = ask("--slurm-conf=slurm.conf", "--vary=backfill=easy")["settings"][0]
    assert base["total_wait"] == simulate(trace, "fcfs", "none").metrics.total_wait


def test_users_of_a_slurm_log_keep_their_names_as_plain_text(cli):
    log = SLURM_QUIRKS.read_text("utf-8").replace("u2", "=$\\x$*a*")
    Path("jobs.txt").write_text(log, "utf-8")
    options = "--procs=1024", "--names", "--out=a.csv", "--out=a.md"
    assert cli("what-if", "jobs.txt", *options).code == 0
    assert "'=$\\x$*a*" in set(pd.read_csv("a.csv").group)
    assert "=$\\x$*a*" in Path("a-effects.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--vary=memory=1", "NAME is one of"),
        ("--vary=load=1.2", "such as 120%"),
        ("--vary=age=-1", "whole number from 0"),
        ("--vary=age=10,000", "no comma between thousands"),
        ("--vary=max_age=999999-0", "at most"),
        ("--set=procs=4", "--procs"),
        ("--set=age=1,2", "one value"),
        ("--set=backfill=none --vary=depth=1,2", "belong to backfill"),
        ("--jobs=2 --vary=procs=1", "Give at least 2"),
        (f"--vary=age={'1,' * 40}1 --vary=depth={'1,' * 40}1", "limit of 1,000"),
        ("--slurm-conf=none.conf", "no file none.conf"),
        ("--slurm-conf=three.swf", "Give a slurm.conf"),
        ("--resume=three.swf", "one of the inputs"),
    ],
)
def test_a_mistake_is_named(cli, options, message):
    result = cli("what-if", "three.swf", *options.split())
    assert (result.code, result.out, message in result.err) == (1, "", True)


@pytest.mark.parametrize("option", ["--vary", "--set"])
def test_exact_estimates_are_called_an_oracle(ask, option):
    assert "oracle" in ask(option, "estimates=exact", "--vary=age=0")["caveats"][-1]
    assert "oracle" not in str(ask(option, "estimates=history", "--vary=age=0"))


@pytest.mark.parametrize(
    ("protocol", "told"), [("standard", "their true run times"), ("blind", "the log's longest")]
)
def test_what_the_log_lacks_is_said_before_the_answer(cli, protocol, told):
    rows = "".join(f"{10 * i},100,{width}\n" for i, width in enumerate([4, 4, 4, 12]))
    Path("bare.csv").write_text(f"submit,run,width\n{rows}")
    options = "--procs=8", f"--protocol={protocol}", "--vary=fair_share=0", "--vary=age=0,1000"
    cli("what-if", "bare.csv", *options, "--out=r.md", "--out=r.json")
    page, settings = (
        Path("r.md").read_text("utf-8"),
        json.loads(Path("r.json").read_text())["settings"],
    )
    trust = page.partition("How far to trust this")[2].partition("##")[0]
    assert "1 of 4 jobs, with 50% of the work, are wider" in trust
    assert f"All 3 jobs have no time limit, and backfill was told {told}" in trust
    assert "It has no users" in trust
    assert "Users, of" not in page
    assert [each["verdict"] for each in settings[1:]] == ["too little data", "cannot be judged"]
    assert [each["too_wide"] for each in settings] == [1, 1, 1]


@pytest.mark.parametrize(
    ("columns", "options", "reason"),
    [
        ("user", "--vary=backfill=none", "time limits"),
        ("user", "--vary=depth=1 --vary=age=0", "time limits"),
        ("estimate", "--vary=fair_share=0 --vary=age=0", "tell users apart"),
        ("estimate", "--vary=estimates=history", "tell users apart"),
        ("user estimate", "--slurm-conf=plain.conf --vary=age=5", "Without slurmdbd"),
        ("user estimate", "--start=500 --vary=warm_start=yes", "warm_start"),
    ],
)
def test_a_change_that_the_log_cannot_show_is_not_judged(cli, trace, columns, options, reason):
    simulate(trace).to_frame()[["submit", "run", "width", *columns.split()]].to_csv("log.csv")
    Path("plain.conf").write_text("SlurmctldHost=head")
    outputs = "--out=a.json", "--out=a.png"
    text = cli("what-if", "log.csv", "--procs=256", *options.split(), *outputs).out
    _, setting = json.loads(Path("a.json").read_text())["settings"]
    assert (setting["verdict"], reason in setting["reason"]) == ("cannot be judged", True)
    assert (setting["ratio"], setting["mean_wait"], setting["by_user"]) == (None, None, [])
    assert f"cannot be judged. {setting['reason']}" in " ".join(text.split())
    assert "Change in mean wait" not in text
