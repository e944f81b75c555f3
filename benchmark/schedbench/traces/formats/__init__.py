"""Tell a log's format from its text, and read it.

Each module here is a format, with `recognises(source)` and `read(source)`.
"""

import pkgutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from itertools import chain, islice
from pathlib import Path

from schedbench.errors import SchedbenchError
from schedbench.traces.log import Log
from schedbench.traces.source import Reading, Source
from schedbench.traces.text import read_chunks

# Any other format comes between these, since the last two take most text.
_PLACES = {"unread": -1, "table": 1, "swf": 2}


def read_log(path: Path, reading: Reading | None = None, *, whole: bool = True) -> Log:
    """Read all of a log, or only its start."""
    with opened(path, reading, whole=whole) as source:
        names = [each.name for each in pkgutil.iter_modules(__path__)]
        names = ["unread", "pbs", "table"] if source.reading.columns else names
        names.sort(key=lambda name: _PLACES.get(name, 0))
        formats = (import_module(f"{__name__}.{name}") for name in names)
        return next(each for each in formats if each.recognises(source)).read(source)


@contextmanager
def opened(path: Path, reading: Reading | None = None, *, whole: bool = True) -> Iterator[Source]:
    with closing(read_chunks(path)) as chunks:
        blank_lines = 0
        for sample in chunks:
            if sample.strip():
                break
            blank_lines += sample.count("\n")
        else:
            raise SchedbenchError(f"{path} is empty, so it has no jobs. Export or copy it again.")
        sample = "\n" * blank_lines + sample
        text = islice(chain([sample], chunks), None if whole else 1)
        yield Source(path, reading or Reading(), sample, text)
