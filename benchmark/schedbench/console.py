"""Notes and progress bars. They go to stderr, so that stdout holds only results."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

PATIENCE = 2.0  # seconds before a piece of work gets a bar of its own

_bars: dict[object, Any] = {}  # those on show, by the key of their work
_watched: dict[object, tuple[float, str, float | None, Callable[[], float]]] = {}
_lock = threading.RLock()
_watching = threading.Event()


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


note_once = cache(note)


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Show a bar while the block runs, and yield the function that advances it."""
    bar, task = _open(key := object(), description, total)
    try:
        yield lambda amount: bar.advance(task, amount)
    finally:
        _close(key)


@contextmanager
def watching(
    description: str, total: float | None = None, done: Callable[[], float] = lambda: 1
) -> Iterator[None]:
    """Show a bar if the block lasts for some seconds, and no other bar is on show."""
    if not _watching.is_set():
        yield
        return
    _watched[key := object()] = time.monotonic(), description, total, done
    try:
        yield
    finally:
        with _lock:
            del _watched[key]
            if bar := _bars.get(key):
                bar.update(bar.task_ids[0], completed=done())
                _close(key)


@contextmanager
def watched() -> Iterator[None]:
    """Make `watching` show its bars. A command does this, and a library call stays quiet."""
    stop = threading.Event()
    threading.Thread(target=_watch, args=(stop,), daemon=True).start()
    _watching.set()
    try:
        yield
    finally:
        _watching.clear()
        stop.set()


def _watch(stop: threading.Event) -> None:
    while not stop.wait(PATIENCE / 10):
        with _lock:
            for key, (began, description, total, done) in _watched.copy().items():
                if not _bars and time.monotonic() - began > PATIENCE and done():
                    _open(key, description, total)
                if bar := _bars.get(key):
                    bar.update(bar.task_ids[0], completed=done())


def _open(key: object, description: str, total: float | None) -> tuple[Any, Any]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    bar = Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
    with _lock:
        _bars[key] = bar
        bar.start()
    return bar, bar.add_task(escape(description), total=total)


def _close(key: object) -> None:
    with _lock:
        _bars.pop(key).stop()
