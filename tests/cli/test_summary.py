import json
import sys

import pytest

from tests.traces.samples import SLURM_QUIRKS, THREE_JOBS, job, swf


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "$x^$ *a*|[b].swf").write_text(THREE_JOBS + job(4, run=0))
    return path


def test_the_figures_of_a_small_log(cli, log):
    summary = json.loads(cli("summary", log, "--protocol=standard", "--json").out)
    assert (summary["jobs"], summary["procs"], summary["users"]) == (3, 8, 2)
    assert summary["load"] == (200 + 56 + 50) / (8 * 5)
    assert summary["exact_estimate_share"] == 1 / 3
    assert summary["distributions"]["run"] == {
        "min": 7, "p25": 7, "median": 50, "p75": 100, "p95": 100, "max": 100, "mean": 157 / 3,
    }  # fmt: skip
    assert summary["distributions"]["accuracy"]["median"] == 50 / 60
    assert "recorded_wait" not in summary["distributions"]
    assert summary["cleaning"]["dropped_no_run_time"] == 1


def test_a_files_name_stays_plain_text(cli, log, tmp_path):
    run = cli("summary", log, "--figure", tmp_path / "summary.svg")
    assert run.out.startswith("# \\$x^\\$ \\*a\\*\\|\\[b\\]\n")
    assert "| dropped: no run time | 1 |" in run.out
    assert "$x^$ *a*|[b]: 3 jobs" in (tmp_path / "summary.svg").read_text()


def test_a_terminal_gets_aligned_tables(cli, log, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    out = cli("summary", log).out
    assert "$x^$ *a*|[b]" in out
    assert "| :-- |" not in out


def test_one_job_with_no_estimate_can_be_drawn(cli, tmp_path):
    (path := tmp_path / "a.swf").write_text(swf(job(1, run=-1)))
    run = cli("summary", path, "--protocol", "rlscheduler", "--figure", tmp_path / "a.png")
    assert "| offered load | 0.12 |" in run.out
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_filters_come_before_the_window(cli):
    options = "--procs", 2048, "--since", "2025-03-01T08:05", "--start", 1, "--json"
    run = cli("summary", SLURM_QUIRKS, *options, "--jobs", 1)
    assert json.loads(run.out)["distributions"]["width"]["max"] == 1024
    assert "outside the dates (1)" in run.err
    run = cli("summary", SLURM_QUIRKS, *options, "--jobs", 4)
    assert (run.code, "which has 4 jobs" in run.err) == (1, True)
