from pathlib import Path

import pytest

from schedbench import SchedbenchError
from schedbench.study.params.file import load_params
from schedbench.traces.catalogue import catalogue

ROOT = Path(__file__).parents[2]


def test_the_study_has_every_default_trace():
    listed = {trace.name for trace in load_params(ROOT / "params.yaml").traces}
    assert listed == {"synthetic", *(name for name, entry in catalogue().items() if entry.default)}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_the_same(tmp_path, encoding):
    text = (ROOT / "params.yaml").read_text("utf-8").replace("\n", "\r\n")
    (tmp_path / "params.yaml").write_bytes(text.encode(encoding))
    assert load_params(tmp_path / "params.yaml") == load_params(ROOT / "params.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("batch: {schedulers: [sfj]}", "batch.schedulers.0: unknown policy 'sfj'"),
        ("batch: {schedulers: [{backfil: none}]}", "0.backfil: there is no such setting"),
        ("batch: {schedulers: [{policy: sjf, backfill: conservative}]}", "only fcfs"),
        ("traces: [a/log.swf, b/log.swf]", "2 traces are called log"),
        ("traces: [synthetic]\ntraces: [other]", "'traces' is given twice.*line 3"),
        ("traces: [", "not valid YAML"),
        ("learning: {transfer: {train: [a], test: [a]}}", "both train and test"),
        ("learning: {held_out: {traces: [a], objective: speed}}", "Unknown objective"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "params.yaml").write_text(f"format_version: 1\n{text}")
    with pytest.raises(SchedbenchError, match=message):
        load_params(tmp_path / "params.yaml")


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "params.yaml").write_text("format_version: 2")
    with pytest.raises(SchedbenchError, match="Upgrade"):
        load_params(tmp_path / "params.yaml")
