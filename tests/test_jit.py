import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import schedbench
from schedbench.kernels.jit import imported_sources

KERNEL = "from schedbench.kernels.jit import kernel\n{}\n@kernel\ndef outer():\n    return {}\n"
CALLEE = "from schedbench.kernels.jit import piece\n@piece\ndef inner():\n    return {}\n"


@pytest.fixture
def toy(tmp_path):
    """Write files into a package, and then run a program that uses it."""

    def run(files, program="from toy.sub.outer import outer; print(outer())", **variables):
        for name, text in ({"__init__.py": "", "sub/__init__.py": ""} | files).items():
            (tmp_path / "toy" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "toy" / name).write_text(text)
        done = subprocess.run(
            [sys.executable, "-B", "-c", program],
            cwd=tmp_path,
            env=os.environ | {"SCHEDBENCH_CACHE_DIR": str(tmp_path / "cache")} | variables,
            capture_output=True,
            text=True,
            check=True,
        )
        return done.stdout.strip(), "Compiling" in done.stderr

    return run


def with_callee(constant):
    outer = KERNEL.format("from toy.inner import inner", "inner()")
    return {"sub/outer.py": outer, "inner.py": CALLEE.format(constant)}


def test_the_cache_is_used_until_a_callee_changes(toy):
    answers = [toy(with_callee(constant)) for constant in (1, 1, 2)]
    assert answers == [("1", True), ("1", False), ("2", True)]


def test_a_constant_of_a_package_reaches_the_kernel_that_reads_it(toy):
    outer = KERNEL.format("from .. import N", "N")
    answers = [toy({"sub/outer.py": outer, "__init__.py": f"N = {n}"})[0] for n in (1, 2)]
    assert answers == ["1", "2"]


def test_a_file_that_is_edited_while_a_program_runs_does_not_get_its_old_code(toy):
    files = with_callee(1) | {"first.py": KERNEL.format("from toy.inner import inner", "0")}
    program = (
        "import toy.first, pathlib\n"
        f"pathlib.Path('toy/inner.py').write_text({CALLEE.format(2)!r})\n"
        "from toy.sub.outer import outer; print(outer())"
    )
    assert [toy(files, program)[0], toy(with_callee(2))[0]] == ["1", "2"]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("from toy import N", "near"),
        ("from toy import far", "near far"),
        ("import toy", "near"),
        ("import os, toy.far as f", "near far"),
        ("import toy.deep.leaf", "near deep/__init__ deep/leaf deep/twig"),
        ("from toy.deep import *", "deep/__init__ deep/twig"),
        (
            "from ..deep import (  # (two)\n    M,\n    leaf,\n)",
            "deep/__init__ deep/leaf deep/twig",
        ),
        ("from .. import \\\n    far", "near far"),
        ("from . import beside", "sub/beside"),
        ("from .beside import N", "sub/beside"),
        ("def late():\n\tfrom ..far import N", "far"),
        ("import os; from toy.far import N", "far"),
        ("if True: from toy.far import N", "far"),
        ("from toys.far import N\nfrom numba import far", ""),
    ],
)
def test_every_way_to_import_is_followed(tmp_path, statement, expected):
    files = dict.fromkeys(["near", "far", "other", "sub/__init__", "sub/beside"], "")
    files |= {"deep/__init__": "from .twig import M", "deep/leaf": "", "deep/twig": ""}
    files |= {"__init__": "from .near import N", "sub/outer": statement}
    package = tmp_path / "toy"
    for name, text in files.items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / f"{name}.py").write_text(text)
    names = {"__init__", "sub/__init__", "sub/outer", *expected.split()}
    found = imported_sources(package / "sub/outer.py", package)
    assert found == {package / f"{name}.py" for name in names}


DAMAGE = {
    "cut short": lambda data: data[:40],
    "a block of zeros": lambda data: data[:256] + bytes(len(data[256:768])) + data[768:],
    "one bit": lambda data: data.replace((1234567).to_bytes(4, "little"), b"\x86\xd6\x12\0"),
}


@pytest.mark.parametrize(
    ("suffix", "damage"), [*(("nbc", name) for name in DAMAGE), ("nbi", "cut short")]
)
def test_damaged_code_is_compiled_again(toy, tmp_path, suffix, damage):
    toy(files := with_callee(1234567))
    (file,) = tmp_path.glob(f"cache/kernels/*/outer*.{suffix}")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [toy(files), toy(files)] == [("1234567", True), ("1234567", False)]


TWO = KERNEL.format("@kernel\ndef twice(a):\n    return a + a", "1")
CALL = "from toy.sub.outer import *; print({})"
GENERIC = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}


@pytest.mark.parametrize(
    ("source", "call", "variables", "copied"),
    [
        (TWO, "outer()", {}, "*.nbc"),
        (TWO, "twice(0.25)", {}, "*.nbc"),
        (TWO, "twice(4)", GENERIC, "*"),
        (TWO.replace("a + a", "a * a"), "twice(4)", {}, "*"),
    ],
    ids=["kernel", "signature", "CPU", "source"],
)
def test_the_files_of_another_build_are_a_miss(toy, tmp_path, source, call, variables, copied):
    toy({"sub/outer.py": TWO}, CALL.format("twice(4)"))
    own = set(tmp_path.glob("cache/kernels/*/*"))
    toy({"sub/outer.py": source}, CALL.format(call), **variables)
    others = {file.suffix: file for file in set(tmp_path.glob("cache/kernels/*/*")) - own}
    for file in (each for each in own if each.match(copied)):
        file.write_bytes(others[file.suffix].read_bytes())
    assert toy({"sub/outer.py": TWO}, CALL.format("twice(4)")) == ("8", True)


def test_a_cache_that_cannot_be_written_is_no_obstacle(toy, tmp_path):
    (tmp_path / "cache").touch()
    assert toy(with_callee(3)) == ("3", True)


def test_editing_a_log_reader_recompiles_no_engine():
    package = Path(schedbench.__file__).parent
    folders = ("kernels", "core", "nets", "batch", "slurm", "placement", "dispatch")
    files = [file for folder in folders for file in (package / folder).rglob("*.py")]
    engines = [f for f in files if re.search(r"^@(lean_)?kernel", f.read_text(), re.MULTILINE)]
    sources = {each for engine in engines for each in imported_sources(engine, package)}
    assert {package / "batch/pool/loops.py", package / "slurm/engine/loop.py"} <= {*engines}
    assert not [each for each in sources if each.is_relative_to(package / "traces/formats")]
