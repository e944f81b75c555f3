import pandas as pd
import pytest

from schedbench.errors import SchedbenchError
from schedbench.traces.frame import trace_from_frame
from schedbench.traces.synthetic import synthetic_trace
from schedbench.traces.trace import COLUMNS
from tests.traces.samples import contents

FRAME = pd.DataFrame({"submit": [5, 0], "run": [10, 20], "width": [1, 2]}, index=["a", "b"])


def test_a_traces_own_columns_give_it_back():
    trace = synthetic_trace(100)
    frame = pd.DataFrame({name: getattr(trace, name) for name in COLUMNS})
    assert contents(trace_from_frame(frame[::-1], procs=256)) == contents(trace)


def test_dates_durations_names_and_gaps():
    frame = pd.DataFrame(
        {
            "submit": pd.to_datetime(["2025-03-01 08:01", "2025-03-01 08:00", None], utc=True),
            "run": pd.to_timedelta(["1h", "1.6s", "1s"]),
            "width": ["4", "2", "1"],
            "estimate": pd.array([7200, None, 5], "Int64"),
            "user": ["=u1", None, "u2"],
        }
    )
    trace = trace_from_frame(frame, procs=4, protocol="standard", name="mine")
    assert (trace.name, trace.job_id.tolist(), trace.submit.tolist()) == ("mine", [2, 1], [0, 60])
    assert (trace.run.tolist(), trace.estimate.tolist()) == ([2, 3600], [2, 7200])
    assert [trace.user_names.get(user) for user in trace.user] == [None, "=u1"]
    assert trace.cleaning["dropped_no_submit_time"] == 1


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME.drop(columns="run"), "one column named 'run', but has 0"),
        (FRAME[["submit", "run", "run", "width"]], "one column named 'run', but has 2"),
        (FRAME.assign(width=[1, 0.46]), "row b: width is '0.46', but must be a whole number"),
        (FRAME[:0], "has no jobs"),
        (FRAME.assign(run=[1, "long"]), "row b: run is 'long'"),
        (FRAME.assign(run=[float("inf"), 1]), "row a: run is 'inf'"),
        (FRAME.assign(run=pd.Timestamp("2025-03-01")), "run holds dates"),
    ],
)
def test_a_bad_frame_is_explained(frame, message):
    with pytest.raises(SchedbenchError, match=message):
        trace_from_frame(frame, procs=4)


def test_rows_with_one_id_are_separate_jobs():
    assert trace_from_frame(FRAME.assign(job_id=3), procs=4).job_id.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("title", "meant"),
    [
        *(
            (title, "estimate")
            for title in ("estimte", " Estimate", "estimate_s", "requested_time")
        ),
        *((title, "estimate") for title in ("walltime", "TimelimitRaw", "time_limit_minutes")),
        *((title, "user") for title in ("usr", "uesr", "USER", "user_id", "username")),
        ("JobID", "job_id"),
        ("memroy", "memory"),
    ],
)
def test_a_misspelt_column_is_refused_unless_the_right_one_is_there(title, meant):
    with pytest.raises(SchedbenchError, match=f"no column '{meant}', but has '{title}'"):
        trace_from_frame(FRAME.assign(**{title: 60}), procs=4)
    assert len(trace_from_frame(FRAME.assign(**{title: 60, meant: 60}), procs=4)) == 2


def test_unrelated_columns_are_ignored_and_named(capsys):
    titles = "energy job_name state start end wait bsld gpus used memory_limit cpu_time project"
    assert len(trace_from_frame(FRAME.assign(**dict.fromkeys(titles.split(), 1)), procs=4)) == 2
    assert "Ignored these columns: 'energy', 'job_name'" in capsys.readouterr().err


def test_a_limit_of_centuries_is_no_limit():
    trace = trace_from_frame(FRAME.assign(estimate=[3e10, float("inf")]), procs=4, protocol="blind")
    assert trace.estimate.tolist() == [20, 20]


def test_dates_across_a_change_of_summer_time_need_a_zone():
    submit = pd.to_datetime(["2025-03-30 01:50", "2025-03-30 03:10"])
    with pytest.raises(SchedbenchError, match=r"on 2025-03-30 summer time.*tz_localize"):
        trace_from_frame(FRAME.assign(submit=submit), procs=4)
    for dates, gap in ((submit.tz_localize("Europe/Berlin"), 20), (submit.shift(1, "D"), 80)):
        assert trace_from_frame(FRAME.assign(submit=dates), procs=4).submit.tolist() == [
            0,
            60 * gap,
        ]


def test_estimates_that_look_like_minutes_need_a_unit():
    trace = synthetic_trace(100)
    frame = pd.DataFrame({name: getattr(trace, name) for name in COLUMNS})
    with pytest.raises(SchedbenchError, match=r"may be in minutes.*to_timedelta"):
        trace_from_frame(frame.assign(estimate=trace.estimate // 60), procs=256)
    for estimate in (1, pd.to_timedelta(trace.estimate // 60, unit="s")):
        short = trace_from_frame(frame.assign(estimate=estimate), procs=256, protocol="blind")
        assert short.estimate.max() <= trace.estimate.max() // 60
