"""The plugin makes a case of each entry in params.yaml, and checks it against suites/recorded/."""

from functools import cache

import pytest

from schedbench import load_trace
from schedbench.traces.sources import MissingTraceError

pytest_plugins = ["schedbench.pytest_plugin"]


@pytest.fixture(scope="session")
def log():
    """Loads a public log under a protocol, or skips the test. Strict runs fail on its records."""

    @cache
    def load(name, protocol):
        try:
            return load_trace(name, protocol)
        except MissingTraceError as error:
            return error

    def log(name, protocol):
        if isinstance(trace := load(name, protocol), MissingTraceError):
            pytest.skip(str(trace))
        return trace

    return log
