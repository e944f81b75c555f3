import json
import subprocess
from pathlib import Path

import pytest

from schedbench.study.case import Result
from schedbench.study.records import DRIFT, RECORDS, read_results, write_results
from schedbench.study.review import Review
from schedbench.traces.swf_writer import write_swf
from schedbench.traces.synthetic import synthetic_trace

POLICY = """
import math
def score(job, machine, half_life=24.0):
    return math.log(job.estimate * job.width) - job.wait / 3600 / half_life
"""
PARAMS = "format_version: 2\ntraces: [one.swf]\nbatch: {replicates: 4, schedulers: [%s]}"
MINE = "{policy: 'mine.py:score', params: {half_life: %s}}"


def result(name, config=None, **values):
    return Result("placement", "log", name, config or {}, values)


def reviewed(before, after, ref="main"):
    return Review(
        *({each.key: each for each in side} for side in (before, after)), ref
    ).to_markdown()


def git(*arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def commit():
    git("add", ".")
    git("commit", "--no-gpg-sign", "-m", "Record")


@pytest.fixture
def study(tmp_path, monkeypatch):
    """In a subfolder of its repository, whose first commit has no records."""
    root = tmp_path / "étude [1]"
    root.mkdir()
    (root / "params.yaml").write_text("format_version: 1\n")
    monkeypatch.chdir(root)
    git("init", "-b", "main", tmp_path)
    commit()
    return root


@pytest.fixture
def change(study, cli):
    """Commit a study of a policy, and give a function that edits it and returns the review."""
    write_swf(synthetic_trace(12_000, seed=3), "one.swf")
    Path("mine.py").write_text(POLICY)
    Path("params.yaml").write_text(PARAMS % (MINE % 24))
    assert cli("record").code == 0
    commit()

    def edited(schedulers=MINE % 24, policy=POLICY):
        Path("mine.py").write_text(policy)
        Path("params.yaml").write_text(PARAMS % schedulers)
        assert cli("record").code == 0
        return json.loads(cli("review", "main", "--json").out)["schedulers"]

    return edited


def test_an_edit_of_the_code_gets_one_verdict(change, cli):
    assert change() == []
    assert "Nothing moved in 4 results." in cli("review").out
    assert {row["verdict"] for row in change(policy=POLICY.replace("3600", "3620"))} == {
        "no clear difference"
    }

    (row,) = change(policy=POLICY.replace(" - job.wait", " - 0 * job.wait"))
    assert row["after"]["longest_wait"] > 2 * row["before"]["longest_wait"]
    assert row["after"]["slowdown"] < row["before"]["slowdown"]
    assert row["verdict"] == "mixed"
    text, metrics = cli("review").out, json.loads(Path("reports/metrics.json").read_text())
    quoted = metrics["batch.mine.py:score + easy.slowdown_ratio"]
    assert row["after"]["slowdown"] == pytest.approx(quoted, 1e-4)
    assert "| mine.py:score + easy, half life 24 | **mixed** |" in text.splitlines()[6]
    assert not any(word in text for word in ("bsld", "outcome", "max_wait", "samples"))

    (row,) = change(policy=POLICY.replace("return ", "return -").replace("- job", "- 0 * job"))
    assert row["verdict"] == "worse"


def test_a_scheduler_is_followed_across_its_parameters_and_its_name(change, cli):
    (row,) = change(MINE % 1)
    assert row["before"]["slowdown"] < row["after"]["slowdown"]
    assert "half_life 24 → 1" in cli("review").out

    assert change("{name: Ours, " + (MINE % 24)[1:]) == []
    assert "half life 24 is now called Ours." in cli("review").out
    (row,) = change("{name: Ours, backfill: none, " + (MINE % 24)[1:])
    assert (row["name"], row["verdict"], bool(row["before"])) == ("Ours", "worse", True)


def test_new_and_removed_schedulers(change, cli):
    (row,) = change("{backfill: none}")
    assert (row["name"], row["before"], row["verdict"]) == ("fcfs, no backfill", None, "worse")
    assert "No longer run: mine.py:score" in cli("review").out


def test_a_change_that_was_not_measured_is_not_called_nothing(change, cli):
    Path("mine.py").write_text(POLICY.replace("3600", "60"))
    assert "edited after their results were recorded: mine.py." in cli("review").out
    Path("params.yaml").write_text(PARAMS % (MINE % 6))
    assert "params.yaml asks for 1 result that this review lacks" in (text := cli("review").out)
    assert "No longer run" not in text


def test_what_was_measured_of_an_edit_is_void_once_it_is_undone(change, study, cli):
    change(policy=(edit := POLICY.replace("3600", "60")))
    measured = read_results(study / RECORDS)
    git("checkout", ".")
    write_results(study / DRIFT, measured.values())
    assert cli("review").out.splitlines()[2:] == ["Nothing moved in 4 results."]
    Path("mine.py").write_text(edit)
    assert "**" in (text := cli("review").out)
    assert "edited after" not in text


@pytest.mark.parametrize(
    ("old", "new", "note", "verdicts"),
    [
        ("[one.swf]", "[one.swf, two.swf]", "now rest on 2 logs, and rested on 1", set()),
        ("batch: {", "batch: {baseline: saf, ", "The baseline is now saf + easy", set()),
        ("replicates: 4", "replicates: 3", "went from 4 to 3", {"no clear difference"}),
    ],
)
def test_a_change_of_the_study_itself_is_named(change, cli, old, new, note, verdicts):
    write_swf(synthetic_trace(1000), "two.swf")
    Path("params.yaml").write_text((PARAMS % (MINE % 24)).replace(old, new))
    assert cli("record", "--prune").code == 0
    review = json.loads(cli("review", "--json").out)
    assert {each["verdict"] for each in review["schedulers"]} == verdicts
    assert note in review["caveats"][0]


def test_other_results_get_no_verdict_and_plain_names():
    before = [
        result("same", mean_bsld=1.0),
        result("slower", mean_bsld=10.0, max_wait=1000, mean_wait=0.0),
        result("fuller", utilization=0.5),
        result("shuffled", starts="aaa"),
        result("learned", {"steps": 1}, mean_reward=2.0, weights="a"),
        result("old"),
    ]
    after = [
        result("same", mean_bsld=1.0, a_new_metric=3),
        result("slower", mean_bsld=12.5, max_wait=400, mean_wait=2.0),
        result("fuller", utilization=0.50002),
        result("shuffled", starts="bbb"),
        result("learned", {"steps": 2}, mean_reward=1.5, weights="b"),
        result("fresh"),
    ]
    text = reviewed(before, after)
    for line in (
        "slower | mean wait 0 → 2.00; longest wait 1,000 → 400; slowdown 10.0 → 12.5 |",
        "fuller | utilization 0.50000 → 0.50002 |",
        "shuffled | details only",
        "learned | measured with another steps; the model has other weights; mean reward 2.00",
        "new (1)\n\n- placement/fresh",
        "gone (1)\n\n- placement/old",
    ):
        assert line in text
    assert "same" not in text


def test_a_huge_change_fits_a_comment_with_the_largest_moves_first():
    def results(factor):
        names = [f"{'|' * 300}{index}" for index in range(500)]
        return [
            *(result(f"w{n}", mean_bsld=1.0 + factor * i) for i, n in enumerate(names)),
            *(result(f"s{n}", {n: factor}, **{n: n * factor}) for n in names),
            *(result(f"{factor}{n}") for n in names),
        ]

    text = reviewed(results(0), results(1))
    assert len(text) < 25_000
    assert "499 | slowdown 1.00 → 500 |" in text.splitlines()[6]
    assert "Not shown: 984 in placement." in text


def test_names_stay_text():
    text = reviewed([], [result("<b>@team|*x*")], "a_*b")
    assert r"- placement/\<b\>\@team\|\*x\*" in text
    assert r"against a\_\*b" in text
    assert "That commit has no records." in text


def test_mistakes_are_named(study, cli, tmp_path_factory, monkeypatch):
    assert "git knows no commit 'mian'" in cli("review", "mian").err
    assert "git knows no commit '--all'" in cli("review", "--", "--all").err
    monkeypatch.chdir(study.parent)
    assert "Run this in a study's folder" in cli("review").err
    monkeypatch.chdir(elsewhere := tmp_path_factory.mktemp("no-git"))
    (elsewhere / "params.yaml").write_text("format_version: 1\n")
    assert "a study that is kept in git" in cli("review").err


def test_timings_are_shown_and_never_fail(study, cli):
    for file, seconds in {"old": {"a": 1, "b": 1, "c": 9}, "new": {"a": 1, "b": 99}}.items():
        benchmarks = [
            {"group": "batch", "name": name, "stats": {"median": each}}
            for name, each in seconds.items()
        ]
        (study / file).write_text(json.dumps({"benchmarks": benchmarks}))
    runs = [cli("review", "--timings", old, "new") for old in ("old", "none", "params.yaml")]
    assert [run.code for run in runs] == [0, 0, 0]
    assert "| all of batch (2) | 2.00 | 100 | 50.00 |\n| b | 1.00 | 99.0 | 99.00 |" in runs[0].out
    assert "Not compared. none: No such file" in runs[1].out
    assert "params.yaml: not pytest-benchmark's JSON" in runs[2].out
