"""A log that has been read before."""

import gzip
import os

import numpy as np
import pytest

from schedbench.traces import loading, memory
from schedbench.traces.loading import load_log
from schedbench.traces.swf_writer import write_swf
from schedbench.traces.synthetic import synthetic_trace
from schedbench.traces.text import text_sha256

HEADER = "JobID|User|Partition|Submit|Start|End|TimelimitRaw|NCPUS|State\n"
ROW = "{0}|u{1}|p{1}|2024-03-01T10:00:00|2024-03-01T10:00:00|2024-03-01T10:0{1}:30|9|1|COMPLETED\n"


@pytest.fixture
def reads(tmp_path, monkeypatch):
    found, read = [], loading.read_log
    monkeypatch.setenv("SCHEDBENCH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(loading, "read_log", lambda *given: found.append(1) or read(*given))
    return found


@pytest.fixture
def path(tmp_path):
    (tmp_path / "jobs.txt").write_text(HEADER + "".join(ROW.format(n, n % 3) for n in range(2000)))
    return tmp_path / "jobs.txt"


def content(log):
    return vars(log) | {"columns": {k: (v.dtype, v.tolist()) for k, v in log.columns.items()}}


def test_it_comes_back_whole_without_being_parsed(path, reads):
    write_swf(synthetic_trace(3000), other := path.with_suffix(".swf"))
    for each in (path, other):
        assert content(load_log(each)) == content(load_log(each))
    assert len(reads) == 2


def test_another_text_or_another_reading_is_parsed_afresh(path, reads):
    first, times = load_log(path), path.stat()
    assert load_log(path, timezone="Asia/Tokyo").epoch == first.epoch - 9 * 3600
    path.write_text(path.read_text().replace("|9|1|", "|9|2|"))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert np.array_equal(load_log(path)["allocated"], 2 * first["allocated"])


@pytest.mark.parametrize("kept", [0, 100, None])
def test_a_damaged_entry_is_passed_over(path, reads, kept):
    first, (entry,) = load_log(path), path.parent.glob("cache/parsed/**/*.val")
    data = bytearray(entry.read_bytes())
    data[len(data) // 2] ^= 1
    entry.write_bytes(data[:kept])
    assert content(load_log(path)) == content(first)
    assert len(reads) == 2


def test_the_entries_are_private_and_stay_within_their_room(path, reads, monkeypatch):
    monkeypatch.setattr(memory, "ROOM", 400_000)
    for zone in ("UTC", "Asia/Tokyo", "Asia/Seoul", "Asia/Dubai", "Asia/Manila", "Asia/Dhaka"):
        load_log(path, timezone=zone)
    folder = path.parent / "cache/parsed"
    assert sum(each.stat().st_size for each in folder.rglob("*.val")) <= 400_000
    assert folder.stat().st_mode & 0o077 == 0


def test_a_checksum_is_trusted_only_for_the_same_bytes(path, reads):
    path.write_bytes(gzip.compress(text := path.read_bytes(), 0))
    expected = text_sha256(path)
    assert [memory.text_hash(path, expected) for _ in range(2)] == [expected] * 2
    path.write_bytes(gzip.compress(text + b"\n", 0))
    assert memory.text_hash(path, expected) != expected
