"""Turns a study's cases into pytest-benchmark tests, and its results into reports.

A study's suites/conftest.py loads this plugin. A test marked `suite("name")` is run once for each
of that suite's cases. Cases are measured ahead on all cores, and each test collects its own.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import pytest

from schedbench.errors import SchedbenchError, check_choice
from schedbench.storage import WriteError
from schedbench.study.case import Case, Values
from schedbench.study.gate import FLOAT_TOLERANCE
from schedbench.study.ledger import Ledger
from schedbench.study.measuring import Measurement, measuring
from schedbench.study.records import result_of
from schedbench.study.study import Study
from schedbench.traces.sources import MissingTraceError

_LEDGER = pytest.StashKey[Ledger]()
_PARTIAL, _FINISHED = pytest.StashKey[bool](), pytest.StashKey[bool]()
_FIGURES = pytest.StashKey[list[str]]()


class _CaseClock:
    """The benchmark's timer. It counts the CPU time that cases took, not the wait for them."""

    __name__ = "case_cpu_time"
    seconds = 0.0

    def __call__(self) -> float:
        return self.seconds


_clock = _CaseClock()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--speed", action="store_true", help="Also run the heavy speed benchmarks.")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    # Cases are measured on all cores anyway, and only one process can tell what went unchecked.
    if hasattr(config, "workerinput"):
        raise pytest.UsageError("Name the folder suites/ when you run it with pytest-xdist.")
    config.option.dist, config.option.tx = "no", []
    config.addinivalue_line("markers", "suite(name): run once for each case of that suite")
    config.addinivalue_line("markers", "speed: a heavy benchmark, run only with --speed")
    if timings := config.getoption("benchmark_json", None):
        Path(timings).parent.mkdir(parents=True, exist_ok=True)  # pytest-benchmark does not.


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if marker := metafunc.definition.get_closest_marker("suite"):
        try:
            if _LEDGER not in metafunc.config.stash:
                metafunc.config.stash[_LEDGER] = Ledger(Study(_root_of(metafunc.definition.path)))
            suites = metafunc.config.stash[_LEDGER].study.cases
            check_choice("suite", marker.args[0], suites)
        except SchedbenchError as error:
            raise pytest.Collector.CollectError(str(error)) from None
        timed = pytest.mark.benchmark(timer=_clock, group=marker.args[0])
        metafunc.parametrize(
            "case", [pytest.param(c, id=c.id, marks=timed) for c in suites[marker.args[0]]]
        )


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    for item in items:
        if item.path.parent.name == "suites" and "benchmark" not in getattr(
            item, "fixturenames", ()
        ):
            raise pytest.UsageError(
                f"{item.nodeid} does not use the benchmark fixture, so --benchmark-only would skip "
                "it without a word. Use the fixture, or move the test to tests/."
            )
    if not config.getoption("--speed"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("speed")])
        items[:] = [item for item in items if not item.get_closest_marker("speed")]


@pytest.fixture(scope="session")
def _measurements(request: pytest.FixtureRequest) -> Iterator[dict[Case, Future[Measurement]]]:
    with measuring(_cases_of(request.session.items)) as futures:
        yield futures


@pytest.fixture
def measure(
    request: pytest.FixtureRequest, _measurements: dict[Case, Future[Measurement]]
) -> Callable[[Case], Values]:
    """The values of a case: `case.measure(*case.inputs())`, which is already under way."""
    ledger = request.config.stash[_LEDGER]

    def collect(case: Case) -> Values:
        error = _measurements[case].exception()
        # It notices neither a skip nor a fail, and would then crash on a timing with no rounds.
        request.getfixturevalue("benchmark").has_error = bool(error)
        if isinstance(error, MissingTraceError) and ledger.excuse(case, error):
            pytest.skip(str(error))
        if error:
            ledger.claim(case)
        if isinstance(error, SchedbenchError):
            pytest.fail(str(error), pytrace=False)
        measurement = _measurements[case].result()
        _clock.seconds += measurement.seconds
        return measurement.result.values

    return collect


@pytest.fixture
def measured(
    benchmark: Any, request: pytest.FixtureRequest, _measurements: dict[Case, Future[Measurement]]
) -> Callable[[str, str], Values]:
    """The values of the case with a suite and an id, for a plain test that shares its run."""

    def values_of(suite: str, case_id: str) -> Values:
        case = next(c for c in request.config.stash[_LEDGER].study.cases[suite] if c.id == case_id)
        try:
            ahead = _measurements.get(case)
            values = ahead.result().result.values if ahead else case.measure(*case.inputs())
        except MissingTraceError as error:
            pytest.skip(str(error))
        return benchmark.pedantic(lambda: values)

    return values_of


@pytest.fixture
def assert_recorded(
    benchmark: Any, measure: Callable[[Case], Values], request: pytest.FixtureRequest
) -> Callable[..., None]:
    """Fail unless a case agrees with its record and any outside values. Floats may differ by
    `rel`, and all else must be equal. Without `values`, it measures the case itself."""

    def check(case: Case, values: Values | None = None, *, rel: float = FLOAT_TOLERANCE) -> None:
        values = benchmark.pedantic(measure, (case,)) if values is None else values
        if failure := request.config.stash[_LEDGER].judge(case, result_of(case, values), rel):
            pytest.fail(failure, pytrace=False)

    return check


def pytest_deselected(items: Sequence[pytest.Item]) -> None:
    for item in items:
        if _cases_of([item]):
            item.config.stash[_PARTIAL] = True


def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    ledger, config = session.config.stash.get(_LEDGER, None), session.config
    if ledger is None or config.option.collectonly or exitstatus == pytest.ExitCode.INTERRUPTED:
        return
    suites = _whole_suites(session)
    if not (session.shouldfail or session.shouldstop):
        if ledger.passed_over(suites, _cases_of(session.items)):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
            name, why = "suites::records", "Some records are checked by no test. See below."
            failure = pytest.TestReport(name, ("suites", None, name), {}, "failed", why, "call")
            config.hook.pytest_runtest_logreport(report=failure)  # so that the last line says so
        config.stash[_FINISHED] = True
    if ledger.ran:
        try:
            ledger.save(whole=suites is None)
        except WriteError as error:
            pytest.exit(str(error), pytest.ExitCode.TESTS_FAILED)
        config.stash[_FINISHED] = True


def _whole_suites(session: pytest.Session) -> set[str] | None:
    """The suites that were asked for whole. None is all, even one whose test is gone."""
    config = session.config
    if (
        config.option.keyword
        or _PARTIAL in config.stash
        or any("::" in a and "[" in a for a in config.args)
    ):
        return set()
    if any(Path(argument).is_dir() for argument in config.args):
        return None
    return {marker.args[0] for item in session.items for marker in item.iter_markers("suite")}


def _cases_of(items: Sequence[pytest.Item]) -> list[Case]:
    parameters = (getattr(item, "callspec", None) for item in items)
    cases = [each.params.get("case") for each in parameters if each]
    return [case for case in cases if isinstance(case, Case)]


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    ledger = config.stash.get(_LEDGER, None)
    if ledger and _FINISHED in config.stash:
        terminalreporter.section("schedbench")
        for line in ledger.summary():
            terminalreporter.line(line)
    if figures := config.stash.get(_FIGURES, []):
        terminalreporter.section("speed")
        terminalreporter.line("\n".join(figures))


def pytest_runtest_teardown(item: pytest.Item) -> None:
    if item.get_closest_marker("speed"):
        figures = getattr(getattr(item, "funcargs", {}).get("benchmark"), "extra_info", {})
        item.config.stash.setdefault(_FIGURES, []).append(f"{item.name}: {figures}")


def _root_of(test_file: Path) -> Path:
    return next(
        (p for p in test_file.parents if (p / "params.yaml").is_file()), test_file.parents[1]
    )
