import bz2
import gzip
import lzma

import pytest

from schedbench.errors import SchedbenchError
from schedbench.traces import log, text
from schedbench.traces.formats import swf as swf_format
from schedbench.traces.loading import load_trace
from tests.traces.samples import SLURM_QUIRKS, THREE_JOBS, contents, job, swf
from tests.traces.writing import WRITERS, Job

COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress]
SAVED_AS = {
    "crlf": lambda log: log.replace("\n", "\r\n").encode(),
    "some-crlf": lambda log: log.replace("\n", "\r\n", 2).encode(),
    "cr": lambda log: log.replace("\n", "\r").encode(),
    "blank-lines": lambda log: ("\n" + log.replace("\n", "\n \n")).encode(),
    "no-last-newline": lambda log: log.rstrip().encode(),
    "bom": lambda log: log.encode("utf-8-sig"),
    "utf-16": lambda log: log.encode("utf-16"),
    "utf-16-le": lambda log: log.encode("utf-16-le"),
    "utf-16-be": lambda log: log.encode("utf-16-be"),
    "latin-1": lambda log: log.encode("latin-1"),
    "gzip": lambda log: gzip.compress(log.encode()),
    "bzip2": lambda log: bz2.compress(log.encode()),
    "xz-utf-16": lambda log: lzma.compress(log.encode("utf-16")),
}
LOGS = {
    "swf": "; Note: Umeå, größe\n" + THREE_JOBS,
    "sacct": SLURM_QUIRKS.read_text("utf-8").replace("u1", "jörg"),
}


@pytest.mark.parametrize("block_size", [512, text.BLOCK_SIZE])
@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("kind", LOGS)
def test_a_log_reads_the_same_however_it_was_saved(load, monkeypatch, kind, saved_as, block_size):
    expected = load(LOGS[kind], procs=2048)
    monkeypatch.setattr(text, "BLOCK_SIZE", block_size)
    trace = load(SAVED_AS[saved_as](LOGS[kind]), procs=2048)
    assert contents(trace) == contents(expected)
    assert (trace.user_names, trace.cleaning) == (expected.user_names, expected.cleaning)


def test_latin_1_that_first_shows_late_in_the_file(load, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_SIZE", 64)
    assert len(load((THREE_JOBS + "; Umeå\n").encode("latin-1"))) == 3


def test_line_numbers_run_on_across_blocks(load, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_SIZE", 64)
    with pytest.raises(SchedbenchError, match="line 305:"):
        load(THREE_JOBS + "\n" * 300 + "1 2 3\n")


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_a_broken_archive_is_refused(load, compress):
    whole = compress(THREE_JOBS.encode())
    for broken in (whole[:-5], whole[:20] + bytes(10) + whole[30:]):
        with pytest.raises(SchedbenchError, match=r"log\.swf is cut off or damaged"):
            load(broken)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("\n<!DOCTYPE html>\n<html>No robots</html>", "line 2: this is an HTML page"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00\xa1", "Unpack it first"),
        ("JobID    User\n-----    ----\n", "no column Submit"),
        ("sacct: error: Problem talking to the database", "printed no jobs, only .*database"),
        ('{"a": 1}', "JSON is read only from sacct and Batsim"),
        ('{"jobs": [{"job_id": 1', "not whole JSON"),
        ("a,b,c\n1,2,3", "is a table. Say which column is submit and"),
        (b"PAR1\0\0", "not a whole Parquet file"),
        ("101|u1|main\n", "--noheader"),
        (THREE_JOBS + "1" * 3_000_000, "line 5: longer than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_other_files_are_named_for_what_they_are(load, content, message):
    with pytest.raises(SchedbenchError, match=message):
        load(content)


def test_a_folder_is_not_a_log(tmp_path):
    with pytest.raises(SchedbenchError, match="Cannot read"):
        load_trace(tmp_path)


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("module", "limit", "reached"),
    [
        (text, "MAX_BYTES", 4000),
        (text, "MAX_LINES", 101),
        (log, "MAX_JOBS", 50),
        (swf_format, "MAX_COMMENTS", 51),
    ],
)
def test_each_limit_holds_exactly(load, monkeypatch, compress, module, limit, reached):
    content = swf(*(f"{job(i)}\n; comment" for i in range(10, 60))).encode().ljust(4000)
    monkeypatch.setattr(module, limit, reached)
    assert len(load(compress(content))) == 50
    monkeypatch.setattr(module, limit, reached - 1)
    with pytest.raises(SchedbenchError, match=f"past the limit of {reached - 1:,}"):
        load(compress(content))


def test_text_that_is_mostly_punctuation_is_not_taken_for_utf_16(load):
    content = WRITERS["sacct'^|^'"]([Job(1, 10**9, 0, 1, 1, 100, "bo", "a b")])
    assert load(content, procs=1).user_names == {1: "bo"}
