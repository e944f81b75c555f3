import json

import pytest

from tests.traces.samples import THREE_JOBS

UNPINNED, PINNED = "KIT-FH2-2016-1", "KTH-SP2-1996-2.1-cln"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SCHEDBENCH_TRACE_DIR", str(tmp_path))
    monkeypatch.setenv("SCHEDBENCH_CACHE_DIR", str(tmp_path / "cache"))
    for name in (UNPINNED, PINNED):
        (tmp_path / f"{name}.swf").write_text(THREE_JOBS)


def test_the_list_says_what_is_on_disk(cli):
    run = cli("traces")
    lines = {line.split()[0]: line for line in run.out.splitlines()}
    assert lines["synthetic"].endswith("built in")
    assert lines[UNPINNED].endswith("on disk")
    assert lines[PINNED].endswith("bad copy")
    assert lines["RICC-2010-2"].endswith("missing")
    assert "Feitelson, Tsafrir and Krakov" in run.err


def test_one_trace_in_full(cli, tmp_path):
    facts = json.loads(cli("traces", UNPINNED, "--json").out)
    assert facts[UNPINNED]["path"] == str(tmp_path / f"{UNPINNED}.swf")
    assert "Lars Malinowsky" in cli("traces", PINNED).out


def test_fetch_fails_if_a_trace_stays_missing(cli):
    assert cli("traces", "--fetch", UNPINNED, "synthetic").code == 0
    run = cli("traces", "--fetch", UNPINNED, "RICC-2010-2")
    assert run.code == 1
    assert "Could not fetch RICC-2010-2." in run.err
    assert "RICC-2010-2.swf.gz into" in run.err


def test_an_unknown_name(cli):
    run = cli("traces", "ricc")
    assert (run.code, "Did you mean RICC-2010-2?" in run.err) == (1, True)
