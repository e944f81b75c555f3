import os
import subprocess
import sys

import pytest


@pytest.fixture
def answer(tmp_path):
    """Run a cached kernel whose callee is in another file."""
    package = tmp_path / "toy"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "outer.py").write_text(
        "from schedbench.jit import lean_kernel\nfrom toy.inner import inner\n"
        "@lean_kernel\ndef outer():\n    return inner()\n"
    )

    def run(constant, cache=tmp_path / "cache"):
        (package / "inner.py").write_text(
            f"from schedbench.jit import piece\n@piece\ndef inner():\n    return {constant}\n"
        )
        done = subprocess.run(
            [sys.executable, "-B", "-c", "from toy.outer import outer; print(outer())"],
            cwd=tmp_path,
            env=os.environ | {"SCHEDBENCH_CACHE_DIR": str(cache)},
            capture_output=True,
            text=True,
            check=True,
        )
        return int(done.stdout), "Compiling" in done.stderr

    return run


def test_the_cache_is_used_until_a_callee_changes_or_it_is_damaged(answer, tmp_path):
    assert answer(1) == (1, True)
    assert answer(1) == (1, False)
    assert answer(2) == (2, True)
    for file in (tmp_path / "cache").rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:40])
    assert answer(2) == (2, True)
    assert answer(2) == (2, False)


def test_a_cache_that_cannot_be_written_is_no_obstacle(answer, tmp_path):
    (tmp_path / "file").touch()
    assert answer(3, cache=tmp_path / "file" / "cache") == (3, True)
