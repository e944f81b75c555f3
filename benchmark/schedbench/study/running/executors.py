"""Where work runs: on this machine's threads, or on a dask.distributed cluster."""

import operator
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from schedbench.host import usable_cores


class Workers(NamedTuple):
    """Give `threads` a job that reads or writes files here, and does its computing by `call`."""

    threads: Executor
    call: Callable[..., Any]  # call(function, *arguments) waits for the answer


@contextmanager
def open_workers(scheduler: str | None = None) -> Iterator[Workers]:
    """The cluster at `scheduler` or SCHEDBENCH_SCHEDULER; failing both, a thread for each core."""
    with ExitStack() as stack:
        if address := cluster_address(scheduler):
            from schedbench.study.running.cluster import Cluster

            cluster = Cluster(address)
            workers = Workers(ThreadPoolExecutor(cluster.calls_at_once), cluster.call)
            stack.callback(workers.threads.shutdown)
            stack.callback(cluster.close)  # This frees the threads that still wait for answers.
            stack.callback(workers.threads.shutdown, wait=False, cancel_futures=True)
        else:
            workers = Workers(ThreadPoolExecutor(usable_cores()), operator.call)
            stack.callback(workers.threads.shutdown, cancel_futures=True)
        yield workers


def cluster_address(scheduler: str | None) -> str | None:
    return scheduler or os.environ.get("SCHEDBENCH_SCHEDULER")
