"""A study's names, baseline and split, and the table that it writes for a paper."""

import hashlib
from pathlib import Path

import pandas as pd
import pytest

import schedbench
from schedbench.core.statistics import Interval
from schedbench.reporting.wording import interval
from schedbench.traces.swf_writer import write_swf
from schedbench.traces.synthetic import synthetic_trace

POLICY = "def score(job, machine):\n    return job.estimate * job.width\n"
OURS = '{name: "Ours & co", policy: "my.py:score"}'


@pytest.fixture
def record(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my.py").write_text(POLICY)
    write_swf(synthetic_trace(5000, seed=1), "one.swf")

    def recorded(batch):
        text = f"format_version: 2\ntraces: [one.swf]\nbatch: {{replicates: 2, {batch}}}"
        Path("params.yaml").write_text(text)
        return cli("record", "--prune")

    return recorded


def test_the_table_has_the_figures_of_compare_and_says_what_it_was_made_from(record):
    assert record(f"schedulers: [{OURS}], baseline: wfp3, split: test").code == 0
    rows = schedbench.compare(
        {"ours": "my.py:score"}, "one.swf", baseline="wfp3", split="test", replicates=2
    ).to_frame()
    ratio = Interval(*rows.set_index("label").loc["ours", ["ratio", "low", "high"]])
    for name in ("table.md", "table.tex"):
        text = Path("reports", name).read_text().replace("\xa0", " ")
        digests = [
            hashlib.sha256(Path(f).read_bytes()).hexdigest()[:12] for f in ("my.py", "one.swf")
        ]
        for part in (r"Ours \& co", interval(ratio), "the test part", "ratio to wfp3", *digests):
            assert part in text
        assert f"schedbench {schedbench.__version__}" in text
    weeks = pd.read_csv("reports/plots/slowdown-by-week.csv")
    assert {*weeks.scheduler} == {"Ours & co", "wfp3 + easy"}
    own = rows.set_index("label").mean_bsld["ours"]
    assert weeks.slowdown[weeks.scheduler == "Ours & co"].mean() == pytest.approx(own, 0.01)


def test_a_name_or_a_baseline_changes_no_record(record):
    assert record('schedulers: ["my.py:score"]').out.startswith("4 new.")
    assert record(f'schedulers: [{OURS}], baseline: "Ours & co"').out.startswith("4 unchanged.")
    assert r"ratio to Ours \& co" in Path("reports/table.md").read_text()
    assert record('schedulers: ["my.py:score"]').code == 0
    assert "Ours" not in Path("reports/batch.md").read_text()


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ("schedulers: [{name: a, policy: f1}, {name: a, policy: f2}]", "2 schedulers are called a"),
        ("schedulers: [{name: a, policy: f1}, {name: b, policy: f1}]", "are the same scheduler"),
        ("baseline: Ours", "batch.baseline: unknown policy 'Ours'"),
        ("split: later", "batch.split"),
    ],
)
def test_mistakes_are_named(record, batch, message):
    assert message in record(batch).err


def test_a_table_that_the_user_wrote_is_kept(record):
    Path("reports").mkdir()
    Path("reports/table.tex").write_text("mine")
    assert "Kept" in record("schedulers: []").err
    assert Path("reports/table.tex").read_text() == "mine"
