import pytest

from schedbench.traces.loading import load_trace
from schedbench.traces.protocols import PROTOCOLS
from tests.traces.samples import SLURM_QUIRKS, THREE_JOBS, contents, job, swf


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_converted_log_reads_like_its_source(cli, tmp_path, protocol):
    run = cli("convert", SLURM_QUIRKS, "--procs", 2048, "--out", out := tmp_path / "site.swf")
    assert "Wrote 5 jobs" in run.err
    assert "job step (2), never started (2), still running (1)" in run.err
    options = {"partition": "main", "since": "2025-03-01T08:05"}
    assert contents(load_trace(out, protocol, **options)) == contents(
        load_trace(SLURM_QUIRKS, protocol, procs=2048, **options)
    )


def test_no_name_or_uid_gets_through(cli, tmp_path):
    out = tmp_path / "out.swf"
    cli("convert", SLURM_QUIRKS, "--procs", 2048, "--out", out)
    assert not [word for word in ("u1", "a1", "uniq", "1003") if word in out.read_text()]
    (source := tmp_path / "uids.swf").write_text(
        swf(job(1, user=5012), job(2, user=-1), job(3, user=1003), job(4, user=5012))
    )
    cli("convert", source, "--out", out)
    assert load_trace(out).user.tolist() == [1, -1, 2, 1]


def test_filters_apply(cli, tmp_path):
    out = tmp_path / "out.swf"
    cli("convert", SLURM_QUIRKS, "--procs", 2048, "--until", "2025-03-01T08:15", "--out", out)
    assert len(load_trace(out)) == 2


def test_nothing_is_written_without_a_machine_size(cli, tmp_path):
    run = cli("convert", SLURM_QUIRKS, "--out", tmp_path / "out.swf")
    assert (run.code, "--procs" in run.err, list(tmp_path.iterdir())) == (1, True, [])


def test_the_source_is_never_overwritten(cli, tmp_path):
    (source := tmp_path / "a.swf").write_text(THREE_JOBS)
    run = cli("convert", source, "--out", source)
    assert (run.code, source.read_text()) == (1, THREE_JOBS)


def test_dependencies_are_kept_and_said_to_be_ignored(cli, tmp_path):
    source, out = tmp_path / "a.swf", tmp_path / "b.swf"
    source.write_text(swf(job(1), job(2, 5).removesuffix("-1 -1") + "1 30"))
    cli("convert", source, "--out", out)
    assert [line.split()[16:] for line in out.read_text().splitlines()[-2:]] == [
        ["-1", "-1"],
        ["1", "30"],
    ]
    assert "preceding job for 1 of its jobs" in cli("summary", out).err
    source.write_text(swf(job(1).removesuffix("-1 -1") + "0 0"))
    assert "preceding" not in cli("summary", source).err
