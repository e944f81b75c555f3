import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest

from schedbench.errors import SchedbenchError
from schedbench.traces import swf_writer
from schedbench.traces.loading import load_trace
from schedbench.traces.swf_writer import write_swf
from schedbench.traces.synthetic import synthetic_trace
from tests.traces.samples import THREE_JOBS, contents


@pytest.mark.parametrize("name", ["a.swf", "a.swf.gz", "a.swf.bz2", "a.swf.xz"])
def test_a_written_trace_reads_back(tmp_path, monkeypatch, name):
    monkeypatch.setattr(swf_writer, "ROWS_AT_ONCE", 7)
    trace = synthetic_trace(50)
    write_swf(trace, tmp_path / name)
    assert contents(load_trace(tmp_path / name)) == contents(trace)


def test_simulated_waits_are_written_and_labelled(load, tmp_path):
    write_swf(load(THREE_JOBS), path := tmp_path / "a.swf.gz", waits=np.array([0, 95, 102]))
    assert load_trace(path).recorded_wait.tolist() == [0, 95, 102]
    assert b"Waits are simulated" in gzip.decompress(path.read_bytes())
    with pytest.raises(SchedbenchError, match="each of the 3 jobs"):
        write_swf(load(THREE_JOBS), path, waits=np.array([0]))


def test_nodes_survive(load, tmp_path):
    write_swf(load("; MaxNodes: 2\n" + THREE_JOBS, "rlscheduler"), tmp_path / "a.swf")
    assert load_trace(tmp_path / "a.swf", "rlscheduler").nodes == 2


def test_an_interrupted_write_leaves_the_old_file(load, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    trace = load(THREE_JOBS)
    (path := tmp_path / "a.swf").write_text("old")
    monkeypatch.setattr(np, "column_stack", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_swf(trace, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


COPIES = {
    "whole": lambda trace: trace,
    "window": lambda trace: trace.window(1, 9).window(2, 3),
    "part": lambda trace: trace.part("test"),
    "loaded": lambda trace: trace.with_load(2),
    "shaken": lambda trace: trace.window(1).shaken(1),
    "resampled": lambda trace: trace.resampled(1),
    "pickled": lambda trace: pickle.loads(pickle.dumps(trace)),
}


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("name", ["../log.swf", "symbolic.swf", "hard.swf"])
def test_the_log_is_not_written_over(tmp_path, monkeypatch, copy, name):
    monkeypatch.chdir(tmp_path)
    write_swf(synthetic_trace(20), log := tmp_path / "log.swf")
    before, trace = log.read_bytes(), COPIES[copy](load_trace("log.swf"))
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    Path("symbolic.swf").symlink_to(log)
    Path("hard.swf").hardlink_to(log)
    with pytest.raises(SchedbenchError, match="one of the inputs"):
        write_swf(trace, name)
    write_swf(trace, "log.swf")  # Here that name is another file.
    assert log.read_bytes() == before


def test_where_a_log_lies_is_no_part_of_its_fingerprint(load, tmp_path):
    (tmp_path / "log.swf").write_text(THREE_JOBS)
    one, other = load(THREE_JOBS), load_trace(tmp_path / "log.swf")
    assert one._files != other._files
    assert one.window(1)._fingerprint == other.window(1)._fingerprint
