"""A study: a folder with a params.yaml, and the traces that it names."""

import threading
from pathlib import Path

from schedbench.errors import SchedbenchError
from schedbench.host import switched_on
from schedbench.study.params.batch import TraceEntry
from schedbench.study.params.file import load_params
from schedbench.traces.catalogue import catalogue
from schedbench.traces.loading import load_trace
from schedbench.traces.trace import Trace


class Study:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.params = load_params(root / "params.yaml")
        self._loaded: dict[tuple[str, str], Trace | SchedbenchError] = {}
        self._lock = threading.Lock()

    @property
    def strict(self) -> bool:
        """Whether every case must have a record, and every record be checked exactly."""
        return switched_on("SCHEDBENCH_STRICT")

    @property
    def trace_names(self) -> list[str]:
        """Those listed under `traces`, and then any others that are learned from or tested on."""
        learned = self.params.learning.trace_names if self.params.learning else []
        return list(dict.fromkeys([*(trace.name for trace in self.params.traces), *learned]))

    def is_pinned(self, name: str) -> bool:
        """Copies of a public log with no checksum may differ, so no record can be asked of it."""
        return name not in catalogue() or bool(
            self.entry(name).path or catalogue()[name].text_sha256
        )

    def entry(self, name: str) -> TraceEntry:
        return next((t for t in self.params.traces if t.name == name), TraceEntry(name=name))

    def source(self, name: str) -> str:
        path = self.entry(name).path
        return name if path is None else str(self.root / Path(path).expanduser())

    def trace(self, name: str, protocol: str = "standard") -> Trace:
        """Loaded once, whichever thread asks. Raises MissingTraceError if it cannot be had."""
        with self._lock:
            if (name, protocol) not in self._loaded:
                try:
                    trace = load_trace(self.source(name), protocol, **self.entry(name).options)
                    self._loaded[name, protocol] = trace
                except SchedbenchError as error:
                    self._loaded[name, protocol] = error
        if isinstance(loaded := self._loaded[name, protocol], SchedbenchError):
            raise loaded.with_traceback(None)
        return loaded
