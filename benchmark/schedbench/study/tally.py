"""The account of one run of the suites: what agreed, moved, is new or could not be checked."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from schedbench.study.case import Case, Result
from schedbench.study.gate import binding, contradictions, differences, faults
from schedbench.study.records import (
    DRIFT,
    RECORDS,
    UNRECORDED,
    read_results,
    record_of,
    with_drift,
    write_results,
)
from schedbench.study.study import Study
from schedbench.study.suites import SUITES, cases_of
from schedbench.traces.sources import DamagedTraceError, MissingTraceError

_NAMED = 10  # cases that the summary lists
_SHOWN = 20  # faults of one case


class Tally:
    def __init__(self, study: Study) -> None:
        self.study = study
        self._cases = {suite: cases_of(study, suite) for suite in SUITES}
        self._records = read_results(study.root / RECORDS)
        # Both start from the last run's, so that a partial run changes only its own cases.
        known = self._records.keys() | {(case.suite, case.id) for case in self._all_cases()}
        self._drift = {k: v for k, v in read_results(study.root / DRIFT).items() if k in known}
        earlier = read_results(study.root / UNRECORDED)
        self.unrecorded = {
            result.key: result
            for case in self._all_cases()
            if (result := record_of(case, earlier)) and not self._record(case)
        }
        self._counts: Counter[str] = Counter()
        self._judged: set[tuple[str, str]] = set()
        self._new: list[str] = []
        self._damaged: set[str] = set()
        self._passed_over: list[str] = []

    def cases(self, suite: str) -> list[Case]:
        return self._cases[suite]

    @property
    def ran(self) -> bool:
        return bool(self._counts)

    def judge(self, case: Case, result: Result) -> str | None:
        """Why the case fails, if it does."""
        record, strict = self._record(case), self.study.strict
        found = faults(case, result, record, strict)
        outside = tuple(each.name for each in contradictions(case, result))
        moved = record is not None and any(differences(binding(record.values), result.values))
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

    def note_error(self, case: Case) -> None:
        self._judged.add((case.suite, case.id))

    def passed_over(self, suites: Collection[str] | None, cases: Collection[Case]) -> bool:
        """Whether a record went unchecked: of these cases, or of these suites (None is all)."""
        asked = {record.key for case in cases if (record := self._record(case))}
        asked |= {key for key in self._records if suites is None or key[0] in suites}
        self._passed_over = ["/".join(key) for key in sorted(asked - self._judged)]
        return bool(self._passed_over)

    def current(self) -> Iterator[Result]:
        """The latest result of each case in params.yaml, recorded or not."""
        latest = with_drift(self._records, self._drift) | self.unrecorded
        return filter(None, (record_of(case, latest) for case in self._all_cases()))

    def save(self) -> None:
        write_results(self.study.root / DRIFT, self._drift.values())
        write_results(self.study.root / UNRECORDED, self.unrecorded.values())

    def summary(self) -> Iterator[str]:
        counts = self._counts
        checked, failed, missing, damaged = (
            counts[k] for k in ("checked", "failed", "missing", "damaged")
        )
        yield f"Checked {checked:,} recorded results, of which {failed:,} failed."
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
        in_use = sum(self._record(case) is not None for case in self._all_cases())
        if unused := len(self._records) - in_use:
            yield f"{unused:,} records are not in params.yaml. See `schedbench record --prune`."
        if self._passed_over:
            yield (
                f"Error: no case claimed {len(self._passed_over):,} records, and SCHEDBENCH_STRICT "
                "is set:"
            )
            yield from (f"  unclaimed: {name}" for name in self._passed_over[:_NAMED])
        yield "Reports are in reports/, and results with no record in unrecorded/."

    def _all_cases(self) -> Iterator[Case]:
        return (case for cases in self._cases.values() for case in cases)

    def _record(self, case: Case) -> Result | None:
        return record_of(case, self._records)
