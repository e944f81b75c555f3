"""What earlier releases stored still opens whole."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from schedbench import compare, load_trace
from schedbench.study.case import Result
from schedbench.study.migrations import result_from_version_1
from schedbench.study.records import RECORDS, read_results
from schedbench.study.study import Study

V1 = Path(__file__).with_name("v1")


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(V1, tmp_path / "v1"))


def stored(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*.json")}


def run_suites():
    command = [sys.executable, "-m", "pytest", "suites/", "--benchmark-only", "-q"]
    strict = os.environ | {"SCHEDBENCH_STRICT": "1"}
    done = subprocess.run(command, env=strict, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(("folder", "count"), [("study", 33), ("later-study", 19)])
def test_a_study_passes_its_own_suites_in_strict_mode_untouched(cli, monkeypatch, folder, count):
    """That is params.yaml, the records, the models of every learner and the test file."""
    monkeypatch.chdir(folder)
    before, passed = stored("suites"), f"Checked {count} recorded results, of which 0 failed."
    assert passed in run_suites()
    assert stored("suites") == before
    assert "policies.py:score" in Path("reports/batch.md").read_text("utf-8")
    assert "differ from their records" not in Path("reports/README.md").read_text("utf-8")

    assert cli("record", "-k", "least-load").out.startswith("1 unchanged.")
    assert passed in run_suites()  # Now the files are of format 2, with most cases as they were.
    assert cli("record").out.startswith(f"{count} unchanged.")
    assert not any(record.excused for record in read_results(Path(RECORDS)).values())


def test_a_study_that_names_no_protocol_is_still_under_standard():
    params = Study(Path("study")).params
    sections = (params.batch, params.learning.held_out, params.learning.transfer)
    assert {(each.protocol, each.replicates) for each in sections} == {("standard", 0)}
    assert not params.dispatch.exact_fit


def test_a_model_still_says_how_many_jobs_it_saw():
    trace = load_trace("log.swf.gz")
    result = compare({"old": "study/models/transfer/es-easy-seed0.safetensors"}, trace, split="all")
    assert f"trained on {len(trace.part('train')):,} of these" in repr(result)


def test_the_reference_summaries_are_still_the_stages_own(cli, monkeypatch):
    monkeypatch.chdir("study")
    before = stored("references")
    assert [cli("stage", name).code for name in ("fetch", "reference")] == [0, 0]
    assert stored("references") == before


def test_a_journal_is_added_to_and_loses_nothing(cli):
    before = Path("compare.journal").read_text()
    result = cli("compare", "log.swf.gz", "--resume=compare.journal")
    after = Path("compare.journal").read_text()
    assert (result.code, after.startswith(before), len(after) > len(before)) == (0, True, True)


def test_a_record_that_counted_a_title_as_a_dropped_job_is_put_right():
    cleaning = {"dropped_above_header": 1, "dropped_step": 4}
    values = {"jobs": 9, "exact_estimates": 0, "cleaning": cleaning, "caveats": {"dropped_jobs": 5}}
    old = Result("batch", "log", "log/workload", {"trace": "log", "protocol": "blind"}, values)
    assert result_from_version_1(old).values["caveats"] == {"dropped_jobs": 4}
