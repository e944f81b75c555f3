import json
import subprocess
from dataclasses import replace

import pytest

from schedbench.study.case import Result
from schedbench.study.records import DRIFT, RECORDS, write_results
from schedbench.study.review import review_results


def result(name, config=None, suite="batch", **values):
    return Result(suite, "log", name, config or {}, values)


def keyed(*results):
    return {each.key: each for each in results}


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


def section(text, title):
    return text.split(f"### {title}")[1].split("###")[0]


def test_each_kind_of_change_has_its_section():
    before = keyed(
        result("same", mean_bsld=1.0),
        result("slower", jobs=5, mean_bsld=10.0, mean_wait=4.0, max_wait=1000),
        result("fuller", utilization=0.5),
        result("shuffled", mean_bsld=2.0, starts="aaa"),
        result("learned", mean_reward=2.0, weights="a"),
        result("tuned", {"steps": 1}, mean_bsld=4.0),
        result("old", mean_bsld=1.0),
    )
    after = keyed(
        result("same", mean_bsld=1.0, a_new_metric=3),
        result("slower", jobs=6, mean_bsld=12.5, mean_wait=5.0, max_wait=400),
        result("fuller", utilization=0.50002),
        result("shuffled", mean_bsld=2.0, starts="bbb"),
        result("learned", mean_reward=1.5, weights="b"),
        result("tuned", {"steps": 2}, mean_bsld=3.0),
        result("fresh", mean_bsld=1.0),
    )
    text = review_results(before, after, "main")
    counts = "1 worse, 1 better, 1 changed, 1 retrained, 1 reconfigured, 1 new, 1 gone"
    assert f"**{counts}**; 1 unchanged." in text
    for title, row in {
        "Worse": "slower | mean_bsld | 10.0 | 12.5 | +25% | 1 better, 1 worse (max_wait -60%) |",
        "Better": "fuller | utilization | 0.50000 | 0.50002 | +0.0040% |",
        "Changed": "shuffled | starts | aaa | bbb |",
        "Retrained": "learned | mean_reward | 2.00 | 1.50 | -25%, worse |",
        "Measured with other": "tuned (steps) | mean_bsld | 4.00 | 3.00 | -25%, better |",
        "New": "- batch/fresh",
        "Gone": "- batch/old",
    }.items():
        assert row in section(text, title)


def test_moves_from_zero_and_vanished_values():
    before = keyed(result("a", mean_wait=0.0), result("b", mean_cost=3))
    text = review_results(before, keyed(result("a", mean_wait=2.0), result("b")), "main")
    assert "a | mean_wait | 0 | 2.00 |" in section(text, "Worse")
    assert "b | mean_cost | 3 |" in section(text, "Changed")


def test_a_huge_change_fits_a_comment_with_the_largest_moves_first():
    def results(factor):
        names = [f"{'|' * 300}{index}" for index in range(500)]
        return keyed(
            *(result(f"w{n}", mean_bsld=1.0 + factor * i) for i, n in enumerate(names)),
            *(result(f"b{n}", mean_bsld=2.0 - factor) for n in names),
            *(result(f"c{n}", starts=n * (1 + factor)) for n in names),
            *(result(f"r{n}", weights=n * (1 + factor)) for n in names),
            *(result(f"s{n}", {n: factor}, **{n: n * factor}) for n in names),
            *(result(f"{factor}{n}") for n in names),
        )

    text = review_results(results(0), results(1), "main")
    assert len(text) < 50_000
    assert "499 | mean_bsld | 1.00 | 500 |" in section(text, "Worse").splitlines()[4]
    assert "Not shown: 484 in batch." in section(text, "Worse")


def test_names_stay_text():
    text = review_results({}, keyed(result("<b>@team|*x*")), "a_*b")
    assert r"- batch/\<b\>\@team\|\*x\*" in text
    assert r"against a\_\*b" in text


def test_the_last_run_is_compared_with_a_ref(study, cli):
    record = result("sjf", mean_bsld=10.0)
    write_results(study / RECORDS, [record])
    first = cli("review")
    assert "That commit has no records." in first.out
    assert "**1 new**" in first.out
    commit()
    assert "Nothing moved in 1 results." in cli("review").out

    write_results(study / DRIFT, [replace(record, values={"mean_bsld": 9.0})])
    moved = cli("review", "main")
    assert moved.code == 0
    assert "| batch/sjf | mean_bsld | 10.0 | 9.00 | -10% |" in section(moved.out, "Better")
    assert "1 of them differ from their records." in moved.out
    commit()
    assert "Nothing moved" in cli("review").out
    assert "**1 better**" in cli("review", "HEAD~1").out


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
