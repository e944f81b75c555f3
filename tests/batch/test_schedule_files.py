from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from schedbench import SchedbenchError, load_trace, save_schedule, simulate
from schedbench.batch import schedule_figures
from schedbench.batch.allocation import allocate
from tests.traces.samples import THREE_JOBS


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def schedule():
    return simulate(load_trace("synthetic").window(100, 400), "sjf")


def test_evalys_reads_the_jobs_csv_and_finds_the_same_schedule(schedule):
    jobset = pytest.importorskip("evalys.jobset")
    save_schedule(schedule, evalys="jobs.csv")
    jobs, trace = jobset.JobSet.from_csv("jobs.csv"), schedule.trace
    assert list(pd.read_csv("jobs.csv")) == jobset.JobSet.columns
    assert jobs.MaxProcs == trace.procs
    assert jobs.df.proc_alloc.tolist() == trace.width.tolist()
    assert jobs.df.waiting_time.tolist() == schedule.wait.tolist()
    assert jobs.utilisation.area.sum() == np.sum(trace.run * trace.width)
    for time in schedule.start[::10]:
        running = jobs.df[(jobs.df.starting_time <= time) & (time < jobs.df.finish_time)]
        assert len(set().union(*running.allocated_resources)) == running.proc_alloc.sum()


def test_simulate_writes_every_file(cli, schedule):
    names = {"out": "a.csv", "swf": "a.swf.gz", "evalys": "b.csv", "gantt": "a.png"}
    options = [f"--{flag}={name}" for flag, name in (names | {"timeline": "a.pdf"}).items()]
    result = cli("simulate", "synthetic", "--start=100", "--jobs=400", "--policy=sjf", *options)
    assert result.code == 0
    assert Path("a.csv").read_text() == schedule.to_frame().to_csv(index=False, lineterminator="\n")
    assert load_trace("a.swf.gz").recorded_wait.tolist() == schedule.wait.tolist()
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")


def test_a_log_found_by_name_is_not_written_over(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("SCHEDBENCH_TRACE_DIR", str(tmp_path))
    Path("site.swf").write_text(THREE_JOBS)
    assert "one of the inputs" in cli("simulate", "site", "--swf=site.swf").err
    assert Path("site.swf").read_text() == THREE_JOBS


@pytest.mark.parametrize("kind", ["csv", "swf", "evalys", "gantt", "timeline"])
def test_python_does_not_write_over_the_log_either(kind):
    Path("site.swf").write_text(THREE_JOBS)
    Path("link.svg").symlink_to("site.swf")
    with pytest.raises(SchedbenchError, match="one of the inputs"):
        save_schedule(simulate(load_trace("site.swf").window(1)), **{kind: "link.svg"})
    assert Path("site.swf").read_text() == THREE_JOBS


def test_two_outputs_cannot_share_a_name(schedule):
    with pytest.raises(SchedbenchError, match="named for two outputs"):
        save_schedule(schedule, csv="a.csv", evalys=Path("a.csv").absolute())
    assert not list(Path().iterdir())


def test_a_bad_picture_name_leaves_no_file(schedule):
    with pytest.raises(SchedbenchError, match="must end in"):
        save_schedule(schedule, csv="a.csv", gantt="a.gif")
    assert not list(Path().iterdir())


def test_levels_agree_with_counting_each_second():
    random = np.random.default_rng(0)
    begin, amount = random.integers(0, 70, 50), random.integers(1, 9, 50)
    end = begin + random.integers(0, 30, 50)
    seconds = np.array([amount[(begin <= t) & (t < end)].sum() for t in range(100)]).reshape(10, -1)
    mean, peak = schedule_figures.levels(begin, end, amount, np.linspace(0, 100, 11))
    assert mean == pytest.approx(seconds.mean(axis=1))
    assert peak.tolist() == seconds.max(axis=1).tolist()


def test_a_large_gantt_chart_shows_the_job_at_each_pixel(schedule, monkeypatch):
    monkeypatch.setattr(schedule_figures, "MAX_RECTANGLES", 0)
    monkeypatch.setattr(schedule_figures, "PIXELS", (256, 37))
    schedule_figures.draw_gantt(schedule, figure := Figure())
    times = schedule.trace.submit[0] + (np.arange(37) + 0.5) / 37 * schedule.metrics.makespan
    expected = np.zeros((256, 37))
    for job, low, high in zip(*allocate(schedule), strict=True):
        running = (schedule.start[job] <= times) & (times < schedule.end[job])
        expected[low:high, running] = max(60, schedule.wait[job])
    assert np.array_equal(figure.axes[0].images[0].get_array().filled(0), expected)
