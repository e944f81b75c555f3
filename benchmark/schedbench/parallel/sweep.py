"""Calling one function on many tasks: on threads or a dask cluster, and never twice."""

import operator
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from schedbench.console import note, progress
from schedbench.host import usable_cores
from schedbench.parallel.journal import Journal
from schedbench.plugins.files import Digests, files_read
from schedbench.plugins.fingerprint import fingerprint, release

T = TypeVar("T")


def sweep(
    function: Callable[..., T],
    tasks: Iterable[Sequence[Any]],
    *,
    dask: str | None = None,
    resume: str | os.PathLike[str] | None = None,
    description: str = "Simulating",
    in_turn: bool = False,
) -> list[T]:
    """`[function(*task) for task in tasks]`, with a progress bar.

    Args:
        function: It must read no file, since it may run on another machine. So a task holds a
            policy that is loaded, and never a file's name.
        dask: The address of a dask.distributed scheduler. By default SCHEDBENCH_SCHEDULER,
            and without that, this machine's threads.
        resume: A journal that keeps each answer as it arrives, and gives back those it has. Answers
            must then be numbers, text, arrays, and lists, tuples and dictionaries of them.
        in_turn: With no cluster, run one task after another, where Ctrl-C can stop it. This is for
            long tasks that have threads and a progress bar of their own.
    """
    loaded = [tuple(task) for task in tasks]
    journal = None if resume is None else Journal(Path(resume))
    keys = [fingerprint((release(), function, task)) for task in loaded] if journal else []
    known = journal.answers if journal else {}
    answers = {index: known[key] for index, key in enumerate(keys) if key in known}
    if answers:
        note(f"Resuming: {len(answers):,} of {len(loaded):,} cases are already in {resume}.")

    def work(call: Callable[..., Any], index: int) -> None:
        answers[index], files = call(_noting_files, function, *loaded[index])
        if journal:
            journal.add(keys[index], answers[index], files)

    pending = [index for index in range(len(loaded)) if index not in answers]
    if in_turn and not cluster_address(dask):
        for index in pending:
            work(operator.call, index)
    elif pending:
        with open_workers(dask) as workers, progress(description, len(pending)) as advance:
            futures = [workers.threads.submit(work, workers.call, index) for index in pending]
            for future in as_completed(futures):
                future.result()
                advance(1)
    return [answers[index] for index in range(len(loaded))]


def _noting_files(function: Callable[..., T], *task: Any) -> tuple[T, Digests]:
    with files_read() as files:
        return function(*task), files


class Workers(NamedTuple):
    """Give `threads` a job that reads or writes files here, and does its computing by `call`."""

    threads: Executor
    call: Callable[..., Any]  # call(function, *arguments) waits for the answer


@contextmanager
def open_workers(dask: str | None = None, spare: int = 1) -> Iterator[Workers]:
    """The cluster at `dask` or SCHEDBENCH_SCHEDULER; failing both, a thread for each core."""
    with ExitStack() as stack:
        if address := cluster_address(dask):
            from schedbench.parallel.cluster import Cluster

            cluster = Cluster(address)
            workers = Workers(ThreadPoolExecutor(cluster.calls_at_once), cluster.call)
            stack.callback(workers.threads.shutdown)
            stack.callback(cluster.close)  # This frees the threads that still wait for answers.
            stack.callback(workers.threads.shutdown, wait=False, cancel_futures=True)
        else:
            # Users' Python methods run one at a time, so a spare thread keeps every core busy.
            workers = Workers(ThreadPoolExecutor(usable_cores() + spare), operator.call)
            stack.callback(workers.threads.shutdown, cancel_futures=True)
        yield workers


def cluster_address(dask: str | None) -> str | None:
    return dask or os.environ.get("SCHEDBENCH_SCHEDULER")
