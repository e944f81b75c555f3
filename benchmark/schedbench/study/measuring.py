"""Measuring many cases at once, on all cores or on a cluster."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

from schedbench.parallel.sweep import Workers, cluster_address, open_workers
from schedbench.study.case import Case, Result, Values
from schedbench.study.records import result_of


class Measurement(NamedTuple):
    result: Result
    seconds: float  # CPU time of the thread that measured it


@contextmanager
def measuring(cases: Iterable[Case]) -> Iterator[dict[Case, Future[Measurement]]]:
    """Start on all the cases, in order. A missing trace comes back as its case's exception."""
    with open_workers(spare=0) as workers:
        # Python runs one method at a time, so such cases would leave the other threads waiting.
        own = workers.threads if cluster_address(None) else ThreadPoolExecutor(1)
        try:
            yield {
                case: (own if case.in_python else workers.threads).submit(_measure, case, workers)
                for case in cases
            }
        finally:
            own.shutdown(wait=False, cancel_futures=True)


def _measure(case: Case, workers: Workers) -> Measurement:
    values, seconds = workers.call(_timed, case.measure, *case.inputs())
    return Measurement(result_of(case, values), seconds)


def _timed(work: Callable[..., Values], *inputs: Any) -> tuple[Values, float]:
    began = time.thread_time()
    return work(*inputs), time.thread_time() - began
