import gzip
import hashlib
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import patch

import pytest

from schedbench.traces import download
from schedbench.traces.catalogue import Entry, catalogue, inputs
from schedbench.traces.loading import load_trace
from schedbench.traces.sources import MissingTraceError, fetch_trace
from tests.traces.samples import THREE_JOBS, job
from tests.traces.server import Answer, serving

TEXT = THREE_JOBS.encode()
SHA256 = hashlib.sha256(TEXT).hexdigest()
GOOD = Answer(gzip.compress(TEXT))
HTML = Answer(b"<html><body>Please use a browser.</body></html>")
OTHER_LOG = Answer(gzip.compress(TEXT + job(4).encode()))
ARCHIVE, MIRROR = "/archive/Toy-2006.swf.gz", "/mirror/Toy.swf.gz"


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """The only place where downloads are on: the catalogue gains Toy, served from loopback."""
    monkeypatch.setenv("SCHEDBENCH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("SCHEDBENCH_TRACE_DIR", f"{tmp_path / 'a'}{os.pathsep}{tmp_path / 'b'}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("SCHEDBENCH_OFFLINE")
    monkeypatch.setattr(download, "PAUSE", 0)
    (tmp_path / "b").mkdir()
    with serving() as server:
        urls = (server.url + ARCHIVE, server.url + MIRROR)
        monkeypatch.setitem(catalogue(), "Toy", Entry("Toy", False, urls, SHA256))
        yield server


def unpin():
    catalogue()["Toy"] = replace(catalogue()["Toy"], text_sha256="")


def cached_files(tmp_path):
    return sorted(path.name for path in (tmp_path / "cache").rglob("*") if path.is_file())


def test_a_papers_inputs_are_verified_and_kept_apart_though_their_urls_end_alike(server):
    models = {"one": bytes(range(256)), "two": bytes(300)}
    entries = {
        name: Entry(
            *(name, False, (f"{server.url}/{name}/variables",), hashlib.sha256(data).hexdigest()),
            saved_as=f"{name}.data",
        )
        for name, data in models.items()
    }
    with patch.dict(inputs(), entries):
        server.answers = {"/one/variables": [Answer(models["two"])]}
        with pytest.raises(MissingTraceError, match=r"(?s)as one\.data.*wrong checksum"):
            fetch_trace("one")
        server.answers = {f"/{name}/variables": [Answer(data)] for name, data in models.items()}
        paths = {name: fetch_trace(name).path for name in models}
        assert {name: path.read_bytes() for name, path in paths.items()} == models


def test_a_good_file_is_downloaded_once(server, capsys):
    server.answers = {ARCHIVE: [GOOD]}
    assert fetch_trace("Toy").text_sha256 == SHA256
    assert "100%" in capsys.readouterr().err
    trace = load_trace("Toy")
    assert (trace.name, len(trace), server.requests) == ("Toy", 3, [ARCHIVE])
    assert server.user_agent.startswith("schedbench/")


@pytest.mark.parametrize(
    "fault",
    [
        Answer(status=503),
        Answer(status=429),
        Answer(status=None),
        Answer(GOOD.body[:30], missing_bytes=50),
    ],
    ids=["server-error", "too-many-requests", "hang-up", "cut-off"],
)
def test_a_passing_fault_is_retried(server, fault):
    server.answers = {ARCHIVE: [fault, fault, GOOD]}
    assert fetch_trace("Toy").text_sha256 == SHA256
    assert server.requests == [ARCHIVE] * 3


def test_a_redirect_is_followed(server):
    server.answers = {
        ARCHIVE: [Answer(status=302, headers={"Location": "/moved"})],
        "/moved": [GOOD],
    }
    assert fetch_trace("Toy").text_sha256 == SHA256
    assert server.requests == [ARCHIVE, "/moved"]


@pytest.mark.parametrize(
    ("answer", "tries", "reason"),
    [
        (HTML, 1, "HTML page"),
        (OTHER_LOG, 1, "wrong checksum"),
        (Answer(GOOD.body[:30]), 1, "cut off or damaged"),
        (Answer(GOOD.body[:30], missing_bytes=50), 3, "was cut off"),
        (Answer(status=403), 1, "HTTP 403"),
        (Answer(status=None), 3, "cannot be reached"),
        (Answer(TEXT, headers={"Content-Length": "5, 6"}), 1, "request failed"),
        (Answer(status=302, headers={"Location": "http://["}), 1, "request failed"),
        (Answer(TEXT, headers={"Content-Encoding": "gzip"}), 1, "broke off"),
        (Answer(status=500), 3, "HTTP 500"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lasting_fault_goes_to_the_mirror_and_then_to_the_user(
    server, tmp_path, answer, tries, reason
):
    server.answers = {ARCHIVE: [answer]}
    with pytest.raises(MissingTraceError, match=reason) as failure:
        fetch_trace("Toy")
    assert f"Save {server.url}{ARCHIVE} into {tmp_path / 'a'}" in str(failure.value)
    assert server.requests == [ARCHIVE] * tries + [MIRROR]
    assert cached_files(tmp_path) == []
    server.answers[MIRROR] = [Answer(TEXT)]
    assert len(load_trace("Toy")) == 3


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize(("asked", "waited"), [(7, 7), (3600, 30), ("1 Jan 2999 00:00 GMT", 30)])
def test_a_busy_server_is_given_the_time_it_asks_for(server, monkeypatch, status, asked, waited):
    monkeypatch.setattr(time, "sleep", (pauses := []).append)
    server.answers = {ARCHIVE: [Answer(status=status, headers={"Retry-After": asked}), GOOD]}
    assert fetch_trace("Toy").text_sha256 == SHA256
    assert pauses == [waited]


def test_a_dead_host_costs_one_attempt_to_connect(server):
    with (
        patch.object(socket.socket, "connect", side_effect=TimeoutError) as connect,
        pytest.raises(MissingTraceError, match="cannot be reached"),
    ):
        fetch_trace("Toy")
    assert connect.call_count == len(catalogue()["Toy"].urls)


@pytest.mark.parametrize("status", [200, None])
def test_a_file_that_stalls_does_not_bar_its_host(server, monkeypatch, status):
    monkeypatch.setattr(download, "TIMEOUTS", (5, 0.5))
    server.answers = {ARCHIVE: [Answer(b"", status, 50, stalls=True)], MIRROR: [GOOD]}
    assert fetch_trace("Toy").text_sha256 == SHA256


@pytest.mark.parametrize(
    ("bundle", "reason"), [("", "secure connection failed .*SSL"), ("no.pem", "path: no.pem")]
)
def test_a_fault_of_tls_points_to_the_certificates(server, monkeypatch, capsys, bundle, reason):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", bundle)
    catalogue()["Toy"] = Entry("Toy", False, (server.url.replace("http", "https") + ARCHIVE,))
    with pytest.raises(MissingTraceError, match=f"{reason}.*REQUESTS_CA_BUNDLE"):
        fetch_trace("Toy")
    assert "Cannot write" not in capsys.readouterr().err


NO_LENGTH = {"Content-Length": None}
BYTE_BY_BYTE = b"".join(b"1\r\n%c\r\n" % byte for byte in TEXT) + b"0\r\n\r\n"


@pytest.mark.parametrize(
    "answer",
    [
        Answer(BYTE_BY_BYTE, headers=NO_LENGTH | {"Transfer-Encoding": "chunked"}),
        Answer(TEXT, headers={"Content-Length": f"{len(TEXT)}, {len(TEXT)}"}),
        Answer(GOOD.body, headers=NO_LENGTH),
    ],
    ids=["small-chunks", "length-twice", "compressed"],
)
def test_any_answer_that_marks_its_end_is_accepted(server, monkeypatch, answer):
    unpin()
    monkeypatch.setattr(download, "MAX_BYTES", len(TEXT))
    server.answers = {ARCHIVE: [answer]}
    assert fetch_trace("Toy").text_sha256 == SHA256


def test_plain_text_with_no_length_needs_a_checksum(server, tmp_path):
    server.answers = {ARCHIVE: [Answer(TEXT, headers=NO_LENGTH)]}
    pinned = catalogue()["Toy"]
    unpin()
    with pytest.raises(MissingTraceError, match="may have been cut off"):
        fetch_trace("Toy")
    assert cached_files(tmp_path) == []
    catalogue()["Toy"] = pinned
    assert fetch_trace("Toy").text_sha256 == SHA256


def test_an_oversized_download_is_stopped(server, monkeypatch):
    monkeypatch.setattr(download, "MAX_BYTES", 10)
    server.answers = {ARCHIVE: [GOOD]}
    with pytest.raises(MissingTraceError, match="download is past the limit"):
        fetch_trace("Toy")


def test_offline_opens_no_connection(server, monkeypatch):
    monkeypatch.setenv("SCHEDBENCH_OFFLINE", "1")
    with pytest.raises(MissingTraceError, match="SCHEDBENCH_OFFLINE is set"):
        load_trace("Toy")
    assert server.requests == []


def test_with_no_checksum_a_well_formed_file_is_accepted_and_its_hash_shown(server, capsys):
    unpin()
    server.answers = {ARCHIVE: [Answer(TEXT + b"4 5")], MIRROR: [GOOD]}
    assert fetch_trace("Toy").text_sha256 == SHA256
    assert SHA256 in capsys.readouterr().err


@pytest.mark.parametrize("pinned", [True, False])
@pytest.mark.parametrize("damage", [b"", GOOD.body[:-4], OTHER_LOG.body], ids=len)
def test_a_damaged_cache_is_fetched_again(server, pinned, damage):
    if not pinned:
        unpin()
    server.answers = {ARCHIVE: [GOOD]}
    fetch_trace("Toy").path.write_bytes(damage)
    assert len(load_trace("Toy")) == 3
    assert server.requests == [ARCHIVE] * 2


def test_only_a_log_with_a_checksum_has_a_mirror():
    assert all(each.text_sha256 for each in catalogue().values() if len(each.urls) > 1)


def test_an_unchecked_copy_from_a_withdrawn_url_is_fetched_again(server):
    unpin()
    server.answers = {MIRROR: [OTHER_LOG]}
    assert len(load_trace("Toy")) == 4
    catalogue()["Toy"] = replace(catalogue()["Toy"], urls=(server.url + ARCHIVE,))
    server.answers = {ARCHIVE: [GOOD]}
    assert len(load_trace("Toy")) == 3


def test_runs_at_once_leave_one_sound_copy(server, tmp_path):
    server.answers = {ARCHIVE: [GOOD]}
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda _: len(load_trace("Toy")), range(6))) == [3] * 6
    assert cached_files(tmp_path) == ["Toy-2006.swf.gz", "Toy-2006.swf.gz.sha256"]


def test_a_cache_that_cannot_be_written_is_named_and_done_without(server, tmp_path, capsys):
    server.answers = {ARCHIVE: [GOOD]}
    (tmp_path / "cache").write_text("a file, not a folder")
    assert fetch_trace("Toy").text_sha256 == SHA256
    assert f"Cannot write {tmp_path / 'cache'}" in capsys.readouterr().err


@pytest.mark.parametrize("file_name", ["Toy.swf", "Toy.swf.gz", "Toy-2006.swf.gz"])
def test_the_users_folders_come_before_the_cache(server, tmp_path, file_name):
    server.answers = {ARCHIVE: [GOOD]}
    fetch_trace("Toy")
    (path := tmp_path / "b" / file_name).write_bytes(TEXT)
    assert fetch_trace("Toy") == (path, SHA256)


def test_a_users_wrong_file_is_named_and_left_alone(server, tmp_path, capsys):
    (path := tmp_path / "b" / "Toy.swf.gz").write_bytes(OTHER_LOG.body)
    with pytest.raises(MissingTraceError, match=r"Toy\.swf\.gz has the wrong checksum"):
        fetch_trace("Toy")
    server.answers = {ARCHIVE: [GOOD]}
    assert len(load_trace("Toy")) == 3
    assert "left alone" in capsys.readouterr().err
    assert len(load_trace(path)) == 4


def test_any_name_is_looked_for_in_the_users_folders(tmp_path):
    (path := tmp_path / "b" / "mine.swf").write_bytes(TEXT)
    assert fetch_trace("mine") == fetch_trace(path) == (path, SHA256)


def test_a_mistyped_name_gets_a_suggestion():
    with pytest.raises(MissingTraceError, match=r"Did you mean KTH-SP2-1996-2\.1-cln\?"):
        load_trace("kth")
