"""Calling one function on many tasks: in parallel, and without redoing what is finished."""

import operator
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import as_completed
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from schedbench.batch.config import Config
from schedbench.batch.scorer import load_policy
from schedbench.console import note, progress
from schedbench.plugins.files import Digests, files_read
from schedbench.plugins.fingerprint import fingerprint, release
from schedbench.study.running.executors import cluster_address, open_workers
from schedbench.study.running.journal import Journal
from schedbench.traces.trace import Trace

T = TypeVar("T")


def sweep(
    function: Callable[..., T],
    tasks: Iterable[Sequence[Any]],
    *,
    scheduler: str | None = None,
    resume: str | os.PathLike[str] | None = None,
    description: str = "Simulating",
    in_turn: bool = False,
) -> list[T]:
    """`[function(*task) for task in tasks]`, with a progress bar.

    Args:
        function: It must read no file, since it may run on another machine.
        scheduler: The address of a dask.distributed scheduler. By default SCHEDBENCH_SCHEDULER,
            and without that, this machine's threads.
        resume: A journal that keeps each answer as it arrives, and gives back those it has. Answers
            must then be numbers, text, arrays, and lists, tuples and dictionaries of them.
        in_turn: With no cluster, run one task after another, where Ctrl-C can stop it. This is for
            long tasks that have threads and a progress bar of their own.
    """
    loaded = [_with_policies_loaded(task) for task in tasks]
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
    if in_turn and not cluster_address(scheduler):
        for index in pending:
            work(operator.call, index)
    elif pending:
        with open_workers(scheduler) as workers, progress(description, len(pending)) as advance:
            futures = [workers.threads.submit(work, workers.call, index) for index in pending]
            for future in as_completed(futures):
                future.result()
                advance(1)
    return [answers[index] for index in range(len(loaded))]


def _noting_files(function: Callable[..., T], *task: Any) -> tuple[T, Digests]:
    with files_read() as files:
        return function(*task), files


def _with_policies_loaded(task: Sequence[Any]) -> tuple[Any, ...]:
    """A file's name neither travels to a worker nor shows that the policy in it has changed."""
    protocol = next((item.protocol for item in task if isinstance(item, Trace)), "standard")
    return tuple(
        replace(item, policy=load_policy(item.policy, protocol))
        if isinstance(item, Config)
        else item
        for item in task
    )
