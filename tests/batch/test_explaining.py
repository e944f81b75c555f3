import json

import pandas as pd
import pytest

import schedbench
from schedbench import SchedbenchError, explain, trace_from_frame
from schedbench.core.explanation import EARLIER, HELD, LATER, RESERVED, RUNNING


def jobs(*rows, procs=4):
    frame = pd.DataFrame(rows, columns=["job_id", "submit", "run", "width"])
    return trace_from_frame(frame.assign(estimate=frame.run, user=frame.job_id), procs=procs)


class Dawdler:
    def decide(self, view):
        for job in view.waiting:
            if job.wait < 7:
                view.wake_at(job.submit + 7)
            elif job.width <= view.free:
                view.start(job)


def test_each_cause_by_hand():
    trace = jobs((1, 0, 100, 4), (2, 10, 50, 4), (3, 20, 500, 4), (4, 30, 70, 4))
    (job,) = explain(trace, "sjf", job=3).jobs
    assert job.why == {RUNNING: 80, EARLIER: 50, LATER: 70}
    assert (job.wait, job.baseline_wait, job.overtaken_by) == (200, 130, [(4, 4, 4, 280)])

    trace = jobs((1, 0, 100, 2), (2, 10, 50, 4), (3, 20, 500, 2))
    assert explain(trace, job=3).jobs[0].why == {RESERVED: 80, EARLIER: 50}
    assert explain(trace, job=1).jobs[0].why == {}
    assert explain(trace, algorithm=Dawdler, job=1).jobs[0].why == {HELD: 7}


def slowly(schedule, row):
    """The causes, second by second."""
    trace, start, end = schedule.trace, schedule.start, schedule.end
    frame = schedule.to_frame()
    why = {}
    for now in range(trace.submit[row], start[row]):
        running = frame[(start <= now) & (now < end)]
        rooms = {
            RUNNING: running[running.start < trace.submit[row]],
            EARLIER: running[running.index < row],
            LATER: running,
        }
        free = {cause: trace.procs - own.width.sum() for cause, own in rooms.items()}
        blocked = (trace.width[(trace.submit <= now) & (now < start)] > free[LATER]).any()
        tight = (cause for cause in free if free[cause] < trace.width[row])
        cause = next(tight, RESERVED if blocked else HELD)
        why[cause] = why.get(cause, 0) + 1
    return why


@pytest.mark.parametrize(
    "method",
    [
        {"policy": "saf"},
        {"backfill": "conservative"},
        {"backfill": "none"},
        {"estimates": "history", "backfill_order": "sjf"},
        {"policy": "learned"},
        {"algorithm": "lookahead"},
        {"algorithm": Dawdler},
    ],
)
def test_the_causes_add_up_for_every_kind_of_method(method):
    rows = [(n, 3 * (n - n % 2), 1 + n * 7 % 13, 1 + n * 5 % 8) for n in range(1, 25)]
    trace = jobs(*rows, procs=8)
    schedule, answer = schedbench.simulate(trace, **method), explain(trace, worst=24, **method)
    assert [each.wait for each in answer.jobs] == sorted(schedule.wait, reverse=True)
    assert all(sum(each.why.values()) == each.wait for each in answer.jobs)
    for each in answer.jobs[:24:8]:
        assert each.why == slowly(schedule, each.job - 1)


def test_the_command(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = pd.DataFrame({"job_id": [7, 8, 9], "submit": [0, 1, 2], "run": [100, 90, 5], "width": 4})
    log.assign(estimate=log.run, user=["ann", "bob", "cyd"]).to_csv("log.csv", index=False)
    flags = "log.csv", "--procs=4", "--policy=sjf"
    shown = cli("explain", *flags, "--job=8", "--out=why.md", "--out=why.csv")
    assert "cyd (user 3)" in shown.out
    assert "cyd" not in (tmp_path / "why.md").read_text()
    assert (tmp_path / "why-schedule.svg").stat().st_size
    assert pd.read_csv("why.csv").seconds.sum() == 104
    worst = json.loads(cli("explain", *flags, "--worst=2", "--json").out)["jobs"]
    assert [(e["job"], e["wait"], e["overtakers"]) for e in worst] == [(8, 104, 1), (9, 98, 0)]
    for flag, message in (
        ("--job=3", "has no job 3"),
        ("--worst=0", "from 1 to 100"),
        ("--split=later", "Unknown split"),
        ("--warm-start", "A warm start"),
        ("--out=log.csv", "one of the inputs"),
    ):
        assert message in cli("explain", *flags, flag).err


def test_mistakes_in_python_are_named():
    trace = jobs((8, 0, 1, 1))
    for how, message in (
        ({"job": "8_1"}, "replaced by numbers"),
        ({"jobs": [8]}, "Unknown option of explain 'jobs'"),
        ({"worst": "2"}, "worst must be a whole number"),
    ):
        with pytest.raises(SchedbenchError, match=message):
            explain(trace, **how)


def test_a_scheduler_is_named_with_its_protocols_backfill():
    trace = schedbench.load_trace("synthetic", "rlscheduler").window(0, 50)
    assert "under sjf, no backfill" in str(explain(trace, "sjf"))
