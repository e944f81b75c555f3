from pathlib import Path

import pytest

from schedbench import SchedbenchError
from schedbench.study.study import Study
from schedbench.traces.catalogue import catalogue

ROOT = Path(__file__).parents[2]


def test_the_study_has_every_default_trace():
    listed = {trace.name for trace in Study(ROOT).params.traces}
    assert listed == {"synthetic", *(name for name, entry in catalogue().items() if entry.default)}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_the_same(tmp_path, encoding):
    text = (ROOT / "params.yaml").read_text("utf-8").replace("\n", "\r\n")
    (tmp_path / "params.yaml").write_bytes(text.encode(encoding))
    assert dict(Study(tmp_path).params) == dict(Study(ROOT).params)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("batch: {schedulers: [sfj]}", "batch.schedulers.0: unknown policy 'sfj'"),
        ("batch: {schedulers: [{backfil: none}]}", "0.backfil: there is no such setting"),
        ("batch: {schedulers: [{policy: sjf, backfill: conservative}]}", "only fcfs"),
        ("traces: [a/log.swf, b/log.swf]", "2 traces are called log"),
        ("traces: [synthetic]\ntraces: [other]", 'duplicate key "traces".*line 3'),
        ("traces: [", "not valid YAML"),
        ("learning: {transfer: {train: [a], test: [a]}}", "both train and test"),
        ("learning: {held_out: {traces: [a], objective: speed}}", "Unknown objective"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "params.yaml").write_text(f"format_version: 2\n{text}")
    with pytest.raises(SchedbenchError, match=message):
        Study(tmp_path)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "params.yaml").write_text("format_version: 3")
    with pytest.raises(SchedbenchError, match="Upgrade"):
        Study(tmp_path)


@pytest.mark.filterwarnings("error")
def test_values_mean_what_they_did_in_the_first_release(tmp_path):
    (tmp_path / "params.yaml").write_text(
        "format_version: 1\ntraces: [{name: N, path: a.swf, partition: y}]\n"
        "batch: {schedulers: [{warm_start: yes, starvation_limit: 48:00:00}]}\n"
        "learning: {quality_band: 1e-3}"
    )
    params = Study(tmp_path).params
    (trace,), scheduler = params.traces, params.batch.schedulers[0].scheduler
    assert (trace.name, trace.partition, params.learning.quality_band) == ("N", "y", 0.001)
    assert (scheduler.warm_start, scheduler.starvation_limit) == (True, 172_800)


def test_nothing_set_means_blind_and_replicates(tmp_path):
    (tmp_path / "params.yaml").write_text(
        "format_version: 2\nbatch: {}\ndispatch: {}\nlearning: {held_out: {traces: [synthetic]}}"
    )
    cases = Study(tmp_path).cases
    runs = [case.config for case in cases["batch"][1:] + cases["learning"]]
    assert {(config["protocol"], config["replicates"]) for config in runs} == {("blind", 8)}
    assert all(case.config["exact_fit"] for case in cases["dispatch"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("version", [1, 2])
def test_a_method_is_given_the_numbers_and_switches_that_were_meant(tmp_path, version):
    """DVC writes 0.00001 as 1e-05, and people write a switch as `no`."""
    (tmp_path / "my.py").write_text("def score(job, machine, patience=0.1, wide=True): return 0")
    (tmp_path / "params.yaml").write_text(
        f"format_version: {version}\n"
        "batch: {schedulers: [{policy: my.py, params: {patience: 1e-05, wide: no}}]}"
    )
    _, scheduler = Study(tmp_path).cases["batch"][-1].inputs()
    assert scheduler.policy.params == {"patience": 0.00001, "wide": False}
