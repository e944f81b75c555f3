import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from schedbench import SchedbenchError
from schedbench.storage import check_outputs, replacing, write_file


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result.csv"
    write_file(path, "old")

    def interrupted():
        with replacing(path) as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("result.csv", "old")]


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_replaced_file_keeps_its_permissions_and_is_never_more_open(tmp_path, mode):
    write_file(path := tmp_path / "users.csv", "old")
    path.chmod(mode)
    os.utime(path, (0, 0))
    with replacing(path) as scratch:
        scratch.write_text("new")
        assert stat.S_IMODE(scratch.stat().st_mode) & ~mode == 0
    assert (stat.S_IMODE(path.stat().st_mode), path.read_text()) == (mode, "new")
    assert path.stat().st_mtime > 0


def test_a_new_file_gets_the_usual_permissions(tmp_path):
    write_file(tmp_path / "ours", "")
    (tmp_path / "plain").write_text("")
    assert (tmp_path / "ours").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_killed_write_is_cleared_up_by_the_next_but_one_under_way_is_not(tmp_path):
    path = tmp_path / "a[1].csv"
    script = (
        "import os, pathlib, sys; from schedbench.storage import replacing\n"
        "with replacing(pathlib.Path(sys.argv[1])) as s: s.write_text('x'); os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", script, path])
    (abandoned,) = tmp_path.iterdir()
    with replacing(path) as under_way:
        under_way.write_text("last")
        write_file(path, "first")
        assert (abandoned.exists(), under_way.exists()) == (False, True)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "last")]


def test_an_output_that_cannot_or_must_not_be_written_is_refused(tmp_path, monkeypatch):
    (kept := tmp_path / "kept.csv").write_text("old")
    kept.chmod(0o444)
    with pytest.raises(SchedbenchError, match=r"kept\.csv is read-only"):
        check_outputs([kept], [])
    with pytest.raises(SchedbenchError, match=r"kept\.csv is not a folder"):
        check_outputs([kept / "a/b.csv"], [])
    check_outputs([tmp_path / "new/a.csv", Path(os.devnull)], [])
    monkeypatch.setattr(os, "access", lambda *_: False)  # For root, every folder is writable.
    with pytest.raises(SchedbenchError, match=r"the folder .* is read-only"):
        check_outputs([tmp_path / "new/a.csv"], [])
