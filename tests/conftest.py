import os
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from schedbench.cli.main import main

os.environ["SCHEDBENCH_OFFLINE"] = "1"
os.environ.pop("SCHEDBENCH_STRICT", None)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def outside_xdist(monkeypatch):
    """Or else pytest-benchmark turns itself off in the studies that tests run."""
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)


class Run(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run `schedbench ARGUMENTS` in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Run(stop.value.code, *capsys.readouterr())

    return run
