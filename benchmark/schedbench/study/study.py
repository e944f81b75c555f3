"""A study: a folder with a params.yaml, the traces that it names and the cases that it asks for."""

import csv
import hashlib
import json
import os
import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from schedbench.console import note
from schedbench.errors import SchedbenchError, check_choice
from schedbench.host import switched_on
from schedbench.nets.model_file import Model, save_model
from schedbench.storage import in_turn, write_file
from schedbench.study.case import Case, Result
from schedbench.study.experiment import experiments
from schedbench.study.git import head_of
from schedbench.study.params import TraceEntry, load_params
from schedbench.study.records import RECORDS, file_stem, read_results
from schedbench.traces.catalogue import catalogue, inputs
from schedbench.traces.loading import load_log, load_trace
from schedbench.traces.log import Log
from schedbench.traces.protocols import DEFAULT_PROTOCOL
from schedbench.traces.sources import DamagedTraceError, MissingTraceError, fetch_trace
from schedbench.traces.trace import Trace

MANIFEST, EXPECTED = "data/traces.json", "suites/expected"
T = TypeVar("T")


class Study:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.params = load_params(
            root / "params.yaml", {e.section: e.params for e in experiments()}
        )
        self._sections = [(each, getattr(self.params, each.section)) for each in experiments()]
        self._loaded: dict[tuple[str, ...], Any] = {}
        self._lock = threading.Lock()

    @property
    def strict(self) -> bool:
        """Whether every case must have a record and its trace, as in CI."""
        return switched_on("SCHEDBENCH_STRICT")

    @cached_property
    def cases(self) -> dict[str, list[Case]]:
        """The cases of each suite. A case that params.yaml asks for twice is given once."""
        suites = {}
        for experiment, section in self._sections:
            for suite, cases_of in experiment.suites.items():
                cases: dict[str, Case] = {}
                for case in cases_of(self, section) if section else ():
                    case = replace(case, needs_record=self.is_pinned(case.config.get("trace", "")))
                    if cases.setdefault(case.id, case).config != case.config:
                        raise SchedbenchError(f"Two different {suite} cases are called {case.id}.")
                suites[suite] = list(cases.values())
        return suites

    @property
    def every_case(self) -> list[Case]:
        return [case for cases in self.cases.values() for case in cases]

    @property
    def trace_names(self) -> list[str]:
        """The traces listed under `traces`, and then any others that an experiment names."""
        more = [
            name for each, section in self._sections if section for name in each.traces(section)
        ]
        return list(dict.fromkeys([*(trace.name for trace in self.params.traces), *more]))

    def run_stage(self, name: str, *arguments: str) -> None:
        stages = {"fetch": _fetch} | {k: v for e in experiments() for k, v in e.stages.items()}
        check_choice("stage", name, stages)
        stages[name](self, *arguments)

    def in_turn(self) -> AbstractContextManager[None]:
        """A lock for reading and rewriting results, which two runs must not do at once."""
        return in_turn(self.root / "data/lock")

    def save_trained(self, model: Model, file: Path) -> None:
        """Save what a training stage has made, and note that it was made here."""
        save_model(model, file)
        write_file(*self._receipt(file))

    def has_just_trained(self, file: Path) -> bool:
        """Whether a training stage wrote exactly this file, here and since the last commit."""
        receipt, text = self._receipt(file)
        return receipt.is_file() and receipt.read_text("ascii", "replace") == text

    def _receipt(self, file: Path) -> tuple[Path, str]:
        name = file_stem(os.path.relpath(file.resolve(), self.root.resolve()))
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        return self.root / "data/trained" / name, f"{digest} {head_of(self.root)}\n"

    def expected(self, file: str) -> list[dict[str, str]]:
        """The rows of a table of values that came from outside this project."""
        if not (path := self.root / EXPECTED / file).is_file():
            raise SchedbenchError(f"params.yaml asks for results that need {path}. Restore it.")
        return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))

    def expected_if_any(self, file: str) -> list[dict[str, str]]:
        """The rows of a table of outside values that a study need not have."""
        return self.expected(file) if (self.root / EXPECTED / file).exists() else []

    def is_pinned(self, name: str) -> bool:
        """Copies of a public log with no checksum may differ, so no record can be asked of it."""
        source = self.source(name)
        return source not in catalogue() or bool(catalogue()[source].text_sha256)

    def entry(self, name: str) -> TraceEntry:
        return next((t for t in self.params.traces if t.name == name), TraceEntry(name=name))

    def source(self, name: str) -> str:
        name = self.entry(name).of or name
        path = self.entry(name).path
        return name if path is None else str(self.root / Path(path).expanduser())

    def trace(self, name: str, protocol: str = DEFAULT_PROTOCOL) -> Trace:
        """Loaded once, whichever thread asks. Raises MissingTraceError if it cannot be had."""
        return self._once(self._load, name, protocol)

    def part(self, name: str, protocol: str, split: str) -> Trace:
        """A part of a log. It is always the same object, so that cases share its replicates."""
        trace = self.trace(name, protocol)
        return (
            trace
            if split == "all"
            else self._once(lambda *_: trace.part(split), name, protocol, split)
        )

    def log(self, name: str) -> Log:
        """A trace's log as its file has it, before any cleaning."""
        return self._once(load_log, self.source(name))

    def _once(self, load: Callable[..., T], *key: str) -> T:
        with self._lock:
            if key not in self._loaded:
                try:
                    self._loaded[key] = load(*key)
                except SchedbenchError as error:
                    self._loaded[key] = error
        if isinstance(loaded := self._loaded[key], SchedbenchError):
            raise loaded.with_traceback(None)
        return loaded

    def _load(self, name: str, protocol: str) -> Trace:
        options = self.entry(name).options
        if original := options.pop("of", None):
            options = self.entry(original).options | options
            if "of" in options:
                raise SchedbenchError(f"{name} is a variant of {original}, which is one itself.")
        changes = {"resample": Trace.resampled, "shake": Trace.shaken, "load": Trace.with_load}
        asked = [(change, options.pop(key)) for key, change in changes.items() if key in options]
        trace = load_trace(self.source(name), protocol, **options)
        for change, value in asked:
            trace = change(trace, value)
        return trace


def _files_of(cases: Iterable[Case | Result]) -> set[str]:
    """Any text in a config may name a trace, or another file that is fetched."""
    return {text for case in cases for text in case.config.values() if isinstance(text, str)}


def _fetch(study: Study) -> None:
    """Get every trace of the study, and say once which are missing or damaged."""
    more = sorted(_files_of(study.every_case) & inputs().keys())
    hashes: dict[str, str | None] = dict.fromkeys(study.trace_names + more)
    recorded, damaged = _files_of(read_results(study.root / RECORDS).values()), []
    # A strict run has no use for a public log that has neither a checksum nor records.
    for name in (n for n in hashes if not study.strict or study.is_pinned(n) or n in recorded):
        try:
            hashes[name] = fetch_trace(study.source(name)).text_sha256
        except MissingTraceError as error:
            note(str(error))
            if isinstance(error, DamagedTraceError):
                damaged.append(name)
    write_file(study.root / MANIFEST, json.dumps(hashes, indent=2) + "\n")
    lacking = [name for name, digest in hashes.items() if digest is None]
    note(f"{len(hashes) - len(lacking)} of {len(hashes)} traces are here.")
    if damaged:
        raise SchedbenchError(f"These traces are damaged: {', '.join(damaged)}. Replace them.")
    if study.strict and (needed := [name for name in lacking if name in recorded]):
        raise SchedbenchError(
            "SCHEDBENCH_STRICT is set, and these missing traces have records: "
            f"{', '.join(needed)}. Supply them, or unset it."
        )
