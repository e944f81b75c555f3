"""The package as users install it: outside the checkout, and with no extras."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from schedbench import __version__

pytestmark = pytest.mark.wheel
CHECKOUT = Path(__file__).parents[1]
COMPARE = ("compare", "synthetic", "--jobs", "500")
IDENTITY = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")


def run(*command, cwd, check=True):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, since building leaves files behind."""
    copy = tmp_path_factory.mktemp("source")
    leftovers = shutil.ignore_patterns("__pycache__", "*.egg-info")
    shutil.copytree(CHECKOUT / "benchmark", copy / "benchmark", symlinks=True, ignore=leftovers)
    for link in (CHECKOUT / "benchmark/schedbench/shipped").iterdir():
        target = copy / link.resolve().relative_to(CHECKOUT.resolve())
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(link, target)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, copy)
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run("git", *IDENTITY, *arguments, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source):
    run(sys.executable, "-m", "build", "--no-isolation", cwd=source)  # by way of the sdist
    return next(source.glob("dist/*.whl"))


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, source, tmp_path_factory):
    """Runs a program of a fresh venv that has the package and what it declares, and no more."""
    home = tmp_path_factory.mktemp(request.param)
    venv.create(home, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    what = (
        request.getfixturevalue("wheel") if request.param == "wheel" else f"git+{source.as_uri()}"
    )
    borrow(["setuptools"], site)
    pip = (sys.executable, "-m", "pip", "--python", home / "bin/python", "install", "--no-index")
    run(*pip, "--no-deps", "--no-build-isolation", what, cwd=home)
    borrow(metadata.Distribution.at(next(site.glob("schedbench-*"))).requires, site)
    return lambda name, *arguments, **how: run(home / "bin" / name, *arguments, cwd=home, **how)


def borrow(requirements, site):
    """Link this environment's copies of the required packages, to save downloading them."""
    for requirement in map(Requirement, requirements or ()):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            package = metadata.distribution(requirement.name)
            assert requirement.specifier.contains(package.version, prereleases=True)
            for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
                if not (site / top).exists():
                    (site / top).symlink_to(package.locate_file(top))
            borrow(package.requires, site)


def test_the_wheel_has_every_file_and_the_licence(source, wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    tracked = run("git", "ls-files", cwd=source / "benchmark").stdout.splitlines()
    assert {name for name in names if ".dist-info/" not in name} == set(tracked)
    assert {"schedbench/py.typed", f"schedbench-{__version__}.dist-info/licenses/LICENSE"} <= names


def test_it_stands_alone(installed):
    assert installed("schedbench", "--version").stdout == f"schedbench {__version__}\n"
    where = "import schedbench, sys; print(schedbench.__file__.startswith(sys.prefix))"
    assert installed("python", "-c", where).stdout == "True\n"
    for heavy in ("torch", "dvc", "matplotlib", "distributed"):
        assert "No module" in installed("python", "-c", f"import {heavy}", check=False).stderr


def test_the_plain_commands_need_no_extra(installed, cli):
    simulate = ("simulate", "synthetic", "--policy", "f1", "--jobs", "500", "--json")
    assert json.loads(installed("schedbench", *simulate).stdout) == json.loads(cli(*simulate).out)
    learned = ("simulate", "synthetic", "--policy", "learned", "--jobs", "500", "--json")
    assert installed("schedbench", *learned).stdout == cli(*learned).out
    entries = (
        "from schedbench.batch.bench.rules import recorded_entries as of;"
        "print(len(of('bench-v1')) > len(of('trials-v1')) > 1)"
    )
    assert installed("python", "-c", entries).stdout == "True\n"
    assert "sjf" in installed("schedbench", *COMPARE).stdout
    assert "SDSC-SP2" in installed("schedbench", "traces").stdout
    assert "'study' extra" in installed("schedbench", "init", "study").stderr


@pytest.mark.parametrize(
    ("extra", "arguments"),
    [
        ("plot", ("summary", "synthetic", "--figure", "trace.png")),
        ("learn", ("train", "synthetic", "--out", "model.safetensors")),
        ("cluster", (*COMPARE, "--dask", "tcp://127.0.0.1:1")),
    ],
)
def test_a_command_that_needs_an_extra_says_which(installed, extra, arguments):
    done = installed("schedbench", *arguments, check=False)
    assert done.returncode == 1
    assert f"the '{extra}' extra" in done.stderr
    assert "Traceback" not in done.stderr
