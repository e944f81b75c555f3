"""The account of a run of the suites: what agreed, moved, is new or could not be checked."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from schedbench.study.case import WEIGHTS, Case, Result, Results
from schedbench.study.gate import contradictions, departures, faults
from schedbench.study.records import (
    DRIFT,
    RECORDS,
    UNRECORDED,
    latest_results,
    read_results,
    record_of,
    write_results,
)
from schedbench.study.report import write_reports
from schedbench.study.study import Study
from schedbench.traces.sources import DamagedTraceError, MissingTraceError

_NAMED = 10  # cases that the summary lists
_SHOWN = 20  # faults of one case


class Ledger:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.records = read_results(study.root / RECORDS)
        self._measured: set[tuple[str, str]] = set()
        self._drift: Results = {}
        self._new: Results = {}
        self._counts: Counter[str] = Counter()
        self._claimed: set[tuple[str, str]] = set()  # records whose case has had its turn
        self._damaged: set[str] = set()
        self._retrained: set[str] = set()  # models' files
        self._unclaimed: list[str] = []

    @property
    def ran(self) -> bool:
        return bool(self._counts)

    @property
    def _is_a_trial(self) -> bool:
        """Whether this is `dvc exp run`, whose purpose is to differ from the records."""
        return "DVC_EXP_BASELINE_REV" in os.environ and not self.study.strict

    def judge(self, case: Case, result: Result, rel: float) -> str | None:
        """Why the case fails, if it does."""
        record, strict = self.claim(case), self.study.strict
        other_weights = record and record.values.get(WEIGHTS) != result.values.get(WEIGHTS)
        model = case.model if other_weights else None
        retrained = bool(model and not strict and self.study.has_just_trained(model))
        found = faults(case, result, record, retrained, rel)
        outside = tuple(each.name for each in contradictions(case, result))
        self._measured.add(result.key)
        if outside or (record and departures(record, result, rel)):
            self._drift[result.key] = replace(result, contradicts=outside)
        if record is None:
            self._new[result.key] = result
        if model and retrained:
            self._retrained.add(os.path.relpath(model.resolve(), self.study.root.resolve()))
        self._counts.update(checked=bool(record), failed=bool(record and found))
        shown = "".join(f"\n  {fault}" for fault in found[:_SHOWN])
        if outside:
            return f"{case.id} contradicts a value from outside this project:{shown}"
        if found and record and self._is_a_trial:
            return None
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
        record, damaged = self.claim(case), isinstance(error, DamagedTraceError)
        self._counts["damaged" if damaged else "missing"] += record is not None
        if damaged:
            self._damaged.add(str(error))
        return not (damaged or (self.study.strict and (record or case.needs_record)))

    def claim(self, case: Case) -> Result | None:
        """The case's record, which from now on is not one that the run passed over."""
        if record := record_of(case, self.records):
            self._claimed.add(record.key)
        return record

    def passed_over(self, suites: Collection[str] | None, cases: Collection[Case]) -> bool:
        """Whether a record went unchecked: of these cases, or of these suites (None is all)."""
        asked = {(case.suite, case.id) for case in cases} & self.records.keys()
        asked |= {key for key in self.records if suites is None or key[0] in suites}
        if self._is_a_trial:  # It may replace settings, and so leave their records unused.
            asked &= {r.key for c in self.study.every_case if (r := record_of(c, self.records))}
        self._unclaimed = ["/".join(key) for key in sorted(asked - self._claimed)]
        return bool(self._unclaimed)

    def save(self, whole: bool) -> None:
        """Add this run's results to the last run's, and write the reports.

        Unless the run was `whole`, only the figures that it moved are drawn again.
        """
        root, cases = self.study.root, self.study.every_case
        with self.study.in_turn():
            earlier = read_results(root / UNRECORDED)
            drawn = None if whole or earlier else latest_results(root)
            records = read_results(root / RECORDS)
            kept = (records.keys() | {(case.suite, case.id) for case in cases}) - self._measured
            drift = {k: v for k, v in read_results(root / DRIFT).items() if k in kept}
            write_results(root / DRIFT, (drift | self._drift).values())
            earlier |= self._new
            lacking = (case for case in cases if not record_of(case, records))
            new = {result.key: result for case in lacking if (result := record_of(case, earlier))}
            write_results(root / UNRECORDED, new.values())
            write_reports(self.study, drawn)

    def summary(self) -> Iterator[str]:
        checked, failed, missing, damaged = (
            self._counts[k] for k in ("checked", "failed", "missing", "damaged")
        )
        outcome = "differ in this experiment" if self._is_a_trial else "failed"
        yield f"Checked {checked:,} recorded results, of which {failed:,} {outcome}."
        if missing or not damaged:
            yield f"Could not check {missing:,} recorded results" + (
                ": their traces are missing (see `schedbench traces`)." if missing else "."
            )
        if damaged:
            yield f"Could not check {damaged:,} recorded results: their traces are damaged."
        yield from sorted(self._damaged)
        if self._retrained:
            yield (
                "These models were just trained here, and their weights differ from the recorded "
                "ones, so they were held only to their quality bands. Before you commit, restore "
                "them from git or accept them with `schedbench record`:"
            )
            yield from (f"  retrained: {file}" for file in sorted(self._retrained))
        if self._new:
            yield f"New cases: {len(self._new):,}. Accept them with `schedbench record`:"
            yield from (f"  new: {name}" for _, name in [*self._new][:_NAMED])
        if self._unclaimed:
            yield (
                f"Error: no case claimed {len(self._unclaimed):,} records, so nothing checks them. "
                "Restore their settings in params.yaml or their test in suites/, or drop them with "
                "`schedbench record --prune`:"
            )
            yield from (f"  unclaimed: {name}" for name in self._unclaimed[:_NAMED])
        yield "Reports are in reports/."
