"""Measuring cases, and the account of them: what agreed, moved, is new or could not be checked."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from schedbench.console import note_once, progress
from schedbench.errors import SchedbenchError
from schedbench.parallel.sweep import Workers, open_workers
from schedbench.study.case import Case, Result, Results
from schedbench.study.gate import binding, contradictions, differences, faults
from schedbench.study.records import (
    DRIFT,
    RECORDS,
    UNRECORDED,
    read_results,
    record_of,
    result_of,
    with_drift,
    write_results,
)
from schedbench.study.study import Study
from schedbench.traces.sources import DamagedTraceError, MissingTraceError

_NAMED = 10  # cases that the summary lists
_SHOWN = 20  # faults of one case


class Measurement(NamedTuple):
    result: Result
    seconds: float  # CPU time of the thread that measured it
    sampled: bool  # whether its record was only confirmed


@contextmanager
def measuring(cases: Iterable[Case], records: Results) -> Iterator[dict[Case, Future[Measurement]]]:
    """Start on all the cases, in order. A missing trace comes back as its case's exception.

    A case that can confirm its entry in `records` is not measured whole.
    """
    with open_workers() as workers:
        yield {
            case: workers.threads.submit(_measure, case, record_of(case, records), workers)
            for case in cases
        }


def _measure(case: Case, record: Result | None, workers: Workers) -> Measurement:
    inputs = case.inputs()
    if record and case.confirm:
        holds, seconds = workers.call(_timed, case.confirm, record.values, *inputs)
        if holds:
            return Measurement(result_of(case, record.values), seconds, True)
    values, seconds = workers.call(_timed, case.measure, *inputs)
    return Measurement(result_of(case, values), seconds, False)


def _timed(work: Callable[..., Any], *inputs: Any) -> tuple[Any, float]:
    began = time.thread_time()
    return work(*inputs), time.thread_time() - began


class Ledger:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.records = read_results(study.root / RECORDS)
        # Both start from the last run's, so that a partial run changes only its own cases.
        known = self.records.keys() | {(case.suite, case.id) for case in self.study.every_case}
        self._drift = {k: v for k, v in read_results(study.root / DRIFT).items() if k in known}
        earlier = read_results(study.root / UNRECORDED)
        self.unrecorded = {
            result.key: result
            for case in self.study.every_case
            if (result := record_of(case, earlier)) and not self._record(case)
        }
        self._counts: Counter[str] = Counter()
        self._judged: set[tuple[str, str]] = set()
        self._new: list[str] = []
        self._damaged: set[str] = set()
        self._passed_over: list[str] = []

    @property
    def ran(self) -> bool:
        return bool(self._counts)

    def judge(self, case: Case, result: Result, rel: float) -> str | None:
        """Why the case fails, if it does."""
        record, strict = self._record(case), self.study.strict
        found = faults(case, result, record, strict, rel)
        outside = tuple(each.name for each in contradictions(case, result))
        moved = record is not None and any(
            differences(binding(record.values), result.values, rel=rel)
        )
        self._drift.pop(result.key, None)
        if moved or outside:
            self._drift[result.key] = replace(result, contradicts=outside)
        if record is None:
            self.unrecorded[result.key] = result
            self._new.append(case.id)
            self._counts.update(new=1)
        else:
            self._judged.add(record.key)
            self._counts.update(checked=1, failed=bool(found), retrained=moved and not found)
        shown = "".join(f"\n  {fault}" for fault in found[:_SHOWN])
        if outside:
            return f"{case.id} contradicts a value from outside this project:{shown}"
        if found and record:
            return f"{case.id} has changed:{shown}\nIf that is intended, run `schedbench record`."
        if found:
            return f"{case.id} has a model from another training. Run `dvc repro`.{shown}"
        if strict and record is None and case.needs_record:
            return (
                f"{case.id} has no record, and SCHEDBENCH_STRICT is set. Run `schedbench record`."
            )
        return None

    def excuse(self, case: Case, error: MissingTraceError) -> bool:
        """A case's trace is not to be had. Returns whether the run may pass without the case."""
        record, kind = self._record(case), "missing"
        if isinstance(error, DamagedTraceError):
            self._damaged.add(str(error))
            kind = "damaged"
        self._counts[kind] += record is not None
        self._judged |= {record.key} if record else set()
        return not (self.study.strict and (record or case.needs_record))

    def note_sampled(self) -> None:
        self._counts.update(sampled=1)

    def note_error(self, case: Case) -> None:
        self._judged.add((case.suite, case.id))

    def passed_over(self, suites: Collection[str] | None, cases: Collection[Case]) -> bool:
        """Whether a record went unchecked: of these cases, or of these suites (None is all)."""
        asked = {record.key for case in cases if (record := self._record(case))}
        asked |= {key for key in self.records if suites is None or key[0] in suites}
        self._passed_over = ["/".join(key) for key in sorted(asked - self._judged)]
        return bool(self._passed_over)

    def current(self) -> Iterator[Result]:
        """The latest result of each case in params.yaml, recorded or not."""
        latest = with_drift(self.records, self._drift) | self.unrecorded
        return filter(None, (record_of(case, latest) for case in self.study.every_case))

    def save(self) -> None:
        write_results(self.study.root / DRIFT, self._drift.values())
        write_results(self.study.root / UNRECORDED, self.unrecorded.values())

    def summary(self) -> Iterator[str]:
        counts = self._counts
        checked, failed, missing, damaged = (
            counts[k] for k in ("checked", "failed", "missing", "damaged")
        )
        yield f"Checked {checked:,} recorded results, of which {failed:,} failed."
        if counts["sampled"]:
            yield f"{counts['sampled']:,} were checked by one replicate; --thorough plays them all."
        if missing or not damaged:
            yield f"Could not check {missing:,} recorded results" + (
                ": their traces are missing (see `schedbench traces`)." if missing else "."
            )
        if damaged:
            yield f"Could not check {damaged:,} recorded results: their traces are damaged."
        yield from sorted(self._damaged)
        if counts["retrained"]:
            yield f"{counts['retrained']:,} have new weights, and are within their quality bands."
        if self._new:
            yield f"{len(self._new):,} cases are new. Accept them with `schedbench record`:"
            yield from (f"  new: {name}" for name in self._new[:_NAMED])
        in_use = sum(self._record(case) is not None for case in self.study.every_case)
        if unused := len(self.records) - in_use:
            yield f"{unused:,} records are not in params.yaml. See `schedbench record --prune`."
        if self._passed_over:
            yield (
                f"Error: no case claimed {len(self._passed_over):,} records, and SCHEDBENCH_STRICT "
                "is set:"
            )
            yield from (f"  unclaimed: {name}" for name in self._passed_over[:_NAMED])
        yield "Reports are in reports/, and results with no record in unrecorded/."

    def _record(self, case: Case) -> Result | None:
        return record_of(case, self.records)


def record(
    study: Study, match: str = "", prune: bool = False, thorough: bool = False
) -> Counter[str]:
    """Measure and record the cases whose SUITE/ID contains `match`, and count what became of them.

    Nothing else writes to suites/recorded/.
    """
    every_case = study.every_case
    cases = [case for case in every_case if match.lower() in f"{case.suite}/{case.id}".lower()]
    if not cases:
        raise SchedbenchError(f"No case of params.yaml matches {match!r}.")
    records, drift = read_results(study.root / RECORDS), read_results(study.root / DRIFT)
    outcomes: Counter[str] = Counter()
    trusted = {} if thorough else records
    with measuring(cases, trusted) as futures, progress("Measuring", len(cases)) as advance:
        for case, future in futures.items():
            advance(1)
            try:
                result, old = future.result().result, record_of(case, records)
            except DamagedTraceError as error:
                note_once(str(error))
                outcomes["left alone as their trace is damaged"] += 1
                continue
            except MissingTraceError:
                outcomes["left alone for want of a trace"] += 1
                continue
            if found := contradictions(case, result):
                raise SchedbenchError(
                    f"Nothing was recorded: {case.id} contradicts an outside value. {found[0]}."
                )
            same = old and not any(differences(binding(old.values), result.values))
            if not same and (found := faults(case, result, None)):
                raise SchedbenchError(
                    f"Nothing was recorded: {case.id} has a model from another training "
                    f"({found[0]}). Run `dvc repro`."
                )
            outcomes["new" if old is None else "unchanged" if same else "changed"] += 1
            if (
                not old
                or old.band != result.band
                or not same
                or any(differences(result.values, old.values))
            ):
                records[result.key] = result
            drift.pop(result.key, None)
    if prune:
        kept = {kept.key: kept for case in every_case if (kept := record_of(case, records))}
        outcomes["dropped"], records = len(records) - len(kept), kept
    write_results(study.root / RECORDS, records.values())
    write_results(study.root / DRIFT, (drift[key] for key in drift.keys() & records.keys()))
    return outcomes
