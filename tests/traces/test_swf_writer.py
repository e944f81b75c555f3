import gzip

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
